package org.fabric.prov.verbs.rxm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.prov.verbs.rxm.MessageProtocolTest.noise;

import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.MemoryRegion;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.verbs.sim.SimHost;
import org.fabric.prov.verbs.sim.SimNetwork;
import org.fabric.prov.verbs.sim.SimOperation;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The protocols of reads, writes and atomics, step by step between two simulated hosts. */
class RmaProtocolTest {
    private static final int ONE_PIECE = 100_000;
    private static final int SEVERAL_PIECES = 2 * SimNetwork.MAX_REQUEST_BYTES + 1;

    private final SimNetwork network = new SimNetwork(1);
    private final SimHost target = network.addHost();
    private final SimHost initiator = network.addHost();

    @AfterEach
    void close() {
        network.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {8, ONE_PIECE})
    void deviceServesAnAccessWhileTheTargetIsPaused(int length) {
        RemoteRegion region = target.expose(target.direct(new byte[length])).remote();
        initiator.connectTo(target);
        target.paused = true;
        Buffer copy = initiator.direct(new byte[length]);

        initiator.write(target, initiator.direct(noise(length)), region).succeeds();
        initiator.read(target, copy, region).succeeds();

        assertThat(SimHost.content(copy)).isEqualTo(noise(length));
        assertThat(initiator.count("write.device") + initiator.count("read.device"))
                .isEqualTo(2);
    }

    @Test
    void writeOfSeveralPiecesThatEndsBeyondItsRegionChangesNothing() {
        Buffer memory = target.direct(new byte[SEVERAL_PIECES - 100]);
        RemoteRegion real = target.expose(memory).remote();
        RemoteRegion overstated = new RemoteRegion(real.base(), real.key(), SEVERAL_PIECES);

        SimOperation write = initiator.write(target, initiator.direct(noise(SEVERAL_PIECES)), overstated);

        write.fails(ErrorCode.ACCESS_DENIED, "the range is outside the region");
        assertThat(SimHost.content(memory)).isEqualTo(new byte[SEVERAL_PIECES - 100]);
        assertThat(initiator.count("lanes.lost")).isZero();
    }

    @Test
    void badKeyGetsItsExactErrorAndTheWriteBehindItIsMadeOnce() {
        Buffer memory = target.direct(new byte[ONE_PIECE]);
        RemoteRegion good = target.expose(memory).remote();
        initiator.connectTo(target);

        SimOperation refused = initiator.write(target, initiator.blank(8), new RemoteRegion(good.base(), 7, 8));
        SimOperation behind = initiator.write(target, initiator.direct(noise(ONE_PIECE)), good);

        refused.fails(ErrorCode.KEY_REJECTED, "no open region has that key");
        behind.succeeds();
        assertThat(SimHost.content(memory)).isEqualTo(noise(ONE_PIECE));
        initiator.write(target, initiator.blank(8), good).succeeds();
        assertThat(initiator.count("write.device"))
                .as("writes on the next queue pair")
                .isEqualTo(1);
    }

    @Test
    void writeThatWasMadeAndNeverAcknowledgedFailsAndIsNotRepeated() {
        Buffer flag = target.direct(new byte[8]);
        RemoteRegion region = target.expose(flag).remote();
        initiator.connectTo(target);
        initiator.adapter.acknowledgementsStall = true;
        SimOperation write = initiator.write(target, initiator.heap(noise(8)), region);
        network.runUntil(() -> flag.getLong(0) != 0);
        flag.putLong(0, 0);

        initiator.adapter.breakPair(false);
        initiator.adapter.acknowledgementsStall = false;

        write.fails(ErrorCode.IO_ERROR, "was not repeated");
        assertThat(flag.getLong(0)).isZero();
    }

    @Test
    void writeBehindAnUnfinishedReadHasNotBeenMadeAndSoIsRepeated() {
        Buffer flag = target.direct(new byte[8]);
        RemoteRegion region = target.expose(flag).remote();
        initiator.connectTo(target);
        initiator.adapter.acknowledgementsStall = true;
        SimOperation read = initiator.read(target, initiator.blank(8), region);
        SimOperation write = initiator.write(target, initiator.heap(noise(8)), region);
        network.settle();
        assertThat(flag.getLong(0)).isZero();

        initiator.adapter.breakPair(false);
        initiator.adapter.acknowledgementsStall = false;

        read.succeeds();
        write.succeeds();
        assertThat(SimHost.content(flag)).isEqualTo(noise(8));
    }

    @Test
    void regionThatClosesUnderAStreamEndsTheReadWithItsKeyRejected() {
        MemoryRegion region = target.expose(target.direct(new byte[4 * SEVERAL_PIECES]));
        initiator.connectTo(target);
        target.adapter.maxPairs = 1;
        target.adapter.breakPair(false);
        network.settle();
        Buffer copy = initiator.heap(noise(4 * SEVERAL_PIECES));
        SimOperation read = initiator.read(target, copy, region.remote());
        network.runUntil(() -> copy.getLong(0) == 0);

        region.close();

        read.fails(ErrorCode.KEY_REJECTED, "");
        assertThat(initiator.count("read.emulated")).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void atomicIsAppliedOnceOrRefusedWithoutHarm(boolean libfabric) {
        network.hidesExtension = libfabric;
        Buffer counter = target.direct(new byte[8]);
        counter.putLong(0, 5);
        RemoteRegion good = target.expose(counter).remote();
        initiator.connectTo(target);
        Buffer values = initiator.blank(24);

        swap(values, 5, 6, new RemoteRegion(good.base(), 7, 8))
                .fails(libfabric ? ErrorCode.ACCESS_DENIED : ErrorCode.KEY_REJECTED, "key");
        swap(values, 5, 6, good).succeeds();
        assertThat(values.getLong(16)).isEqualTo(5);
        swap(values, 5, 7, good).succeeds();

        assertThat(values.getLong(16)).isEqualTo(6);
        assertThat(counter.getLong(0)).isEqualTo(6);
    }

    @Test
    void libfabricTakesOnlyFourBytesOfRemoteData() {
        network.hidesExtension = true;
        RemoteRegion region = target.expose(target.direct(new byte[8])).remote();
        initiator.connectTo(target);

        writeWithData(region, 1L << 32).fails(ErrorCode.INVALID_ARGUMENT, "4 bytes of remote data");
        writeWithData(region, 0xffff_ffffL).succeeds();

        network.settle();
        assertThat(target.remoteWrites).containsExactly(0xffff_ffffL);
    }

    @Test
    void badKeyEndsTheLinkToLibfabricAndEveryOperationOnItIsTold() {
        network.hidesExtension = true;
        RemoteRegion good = target.expose(target.direct(new byte[8])).remote();
        initiator.connectTo(target);

        SimOperation refused = initiator.write(target, initiator.blank(8), new RemoteRegion(good.base(), 7, 8));
        SimOperation behind = initiator.send(target, 1, initiator.blank(8));

        refused.fails(ErrorCode.ACCESS_DENIED, "IBV_WC_REM_ACCESS_ERR");
        behind.fails(ErrorCode.PEER_GONE, "IBV_WC_REM_ACCESS_ERR");
    }

    private SimOperation swap(Buffer values, long expected, long replacement, RemoteRegion region) {
        values.putLong(0, replacement);
        values.putLong(8, expected);
        return initiator.start(
                "a swap",
                context -> initiator.endpoint.compareAtomic(
                        initiator.peer(target),
                        CompareOp.SWAP_IF_EQUAL,
                        Datatype.INT64,
                        values.span(0, 8),
                        values.span(8, 8),
                        values.span(16, 8),
                        region,
                        0,
                        TransmitFlags.NONE,
                        context));
    }

    private SimOperation writeWithData(RemoteRegion region, long data) {
        return initiator.start(
                "a write",
                context -> initiator.endpoint.write(
                        initiator.peer(target),
                        initiator.blank(8),
                        0,
                        8,
                        region,
                        0,
                        TransmitFlags.REMOTE_DATA,
                        data,
                        context));
    }
}
