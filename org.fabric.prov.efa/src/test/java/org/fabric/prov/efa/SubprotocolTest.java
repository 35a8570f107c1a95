package org.fabric.prov.efa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.prov.efa.wire.PacketType.ATOMRSP;
import static org.fabric.prov.efa.wire.PacketType.COMPARE_RTA;
import static org.fabric.prov.efa.wire.PacketType.EOR;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.fabric.api.AtomicOp;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.MemoryRegion;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.verbs.Slab;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each subprotocol by itself, on a wire that reorders and turns packets away: between two of our endpoints, and between
 * two that take each other for libfabric.
 */
@ParameterizedClass(name = "seed {0}, extension {1}")
@CsvSource({"1, true", "2, true", "3, false"})
class SubprotocolTest {
    private static final int LONG_READ = 1 << 20;

    @RegisterExtension
    final Cluster cluster = new Cluster();

    @Parameter(0)
    long seed;

    @Parameter(1)
    boolean extended;

    private Node initiator;
    private Node target;

    @BeforeEach
    void makeTheWireRough() {
        cluster.beRough(seed);
        cluster.wire.stripsExtension = !extended;
    }

    @ParameterizedTest
    @CsvSource({
        "0, false, false, eager, EAGER_RTM",
        "8832, false, false, eager, EAGER_RTM",
        "8832, false, true, eager, DC_EAGER_RTM",
        "8833, false, false, medium, MEDIUM_RTM",
        "65536, false, true, medium, DC_MEDIUM_RTM",
        "65537, true, false, longcts, LONGCTS_RTM",
        "1200000, false, false, longcts, LONGCTS_RTM",
        "1200000, false, true, longcts, DC_LONGCTS_RTM",
        "1048576, true, false, longread, LONGREAD_RTM"
    })
    void messageArrivesWhetherOrNotItIsExpected(
            int length, boolean rdma, boolean delivery, String subprotocol, PacketType request) {
        open(rdma);
        TransmitFlags flags = delivery ? TransmitFlags.DELIVERY_COMPLETE : TransmitFlags.NONE;
        byte[] first = cluster.bytes(length);
        byte[] second = cluster.bytes(length);
        Outcome expected = target.receive(1, length);
        Outcome firstSend = initiator.send(initiator.peer(target), 1, initiator.buffer(first), length, flags);
        Outcome secondSend = initiator.send(initiator.peer(target), 2, initiator.buffer(second), length, flags);
        cluster.runUntil("the second message", () -> target.count("unexpected.messages") == 1);

        cluster.await(target.receive(2, length)).delivered(second);
        cluster.await(expected).delivered(first);
        cluster.await(firstSend).succeeded();
        cluster.await(secondSend).succeeded();
        assertThat(initiator.count("efa.sent." + subprotocol)).isEqualTo(2);
        assertThat(target.count("efa.received." + subprotocol)).isEqualTo(2);
        assertThat(cluster.wire.delivered).contains(request);
    }

    @Test
    void longReadIntoTheHeapIsDeclinedAndGoesByLongCts() {
        open(true);
        byte[] bytes = cluster.bytes(LONG_READ);
        Outcome receive = target.receive(null, 1, 0, target.heapBuffer(new byte[LONG_READ]), LONG_READ);

        cluster.await(initiator.send(target, 1, bytes)).succeeded();

        cluster.await(receive).delivered(bytes);
        assertThat(initiator.count("efa.nacks.received")).isOne();
        assertThat(target.count("efa.received.longcts")).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shortReceiveGetsTheStartOfALongMessage(boolean rdma) {
        open(rdma);
        cluster.exchange(initiator, target);
        cluster.runFor(Duration.ofMillis(10));
        byte[] bytes = cluster.bytes(LONG_READ);
        Outcome receive = target.receive(1, 20_000);

        cluster.await(initiator.send(target, 1, bytes)).succeeded();

        cluster.await(receive).failed(ErrorCode.TRUNCATED, "a receive of 20000");
        assertThat(receive.bytes()).isEqualTo(Arrays.copyOf(bytes, 20_000));
        // Without RDMA, only the extension can spare the sender the rest.
        assertThat(cluster.wire.delivered.contains(EOR)).isEqualTo(rdma || extended);
    }

    @ParameterizedTest
    @CsvSource({"8, false", "8832, false", "8833, false", "700000, false", "8928, true", "8929, true", "700000, true"})
    void writeAndReadMoveTheirBytes(int length, boolean rdma) {
        open(rdma);
        MemoryRegion region = target.expose(new byte[length]);
        byte[] bytes = cluster.bytes(length);

        cluster.await(initiator.write(
                        target, initiator.buffer(bytes), length, region.remote(), TransmitFlags.DELIVERY_COMPLETE, 0))
                .succeeded();
        cluster.await(initiator.read(target, initiator.buffer(new byte[length]), length, region.remote()))
                .delivered(bytes);

        String path = rdma ? "device" : "emulated";
        assertThat(initiator.count("efa.write." + path)).isOne();
        assertThat(initiator.count("efa.read." + path)).isOne();
    }

    @Test
    void writeWithRemoteDataIsEmulatedAndReportedOnce() {
        open(true);
        MemoryRegion region = target.expose(new byte[100_000]);
        byte[] bytes = cluster.bytes(100_000);

        Outcome write = initiator.write(
                target, initiator.buffer(bytes), 100_000, region.remote(), TransmitFlags.REMOTE_DATA, -7);

        cluster.await(write).succeeded();
        cluster.runFor(Duration.ofMillis(10));
        assertThat(target.remoteData).containsExactly(-7L);
        cluster.await(initiator.read(target, initiator.buffer(new byte[100_000]), 100_000, region.remote()))
                .delivered(bytes);
    }

    @Test
    void atomicsApplyInOrder() {
        open(false);
        RemoteRegion region = target.expose(new byte[8]).remote();
        Peer peer = initiator.peer(target);
        List<Outcome> fetches = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            Span ten = initiator.longOf(10);
            initiator.start(
                    "add",
                    ten.buffer(),
                    op -> initiator.endpoint.atomic(
                            peer, AtomicOp.SUM, Datatype.UINT64, ten, region, 0, TransmitFlags.NONE, op));
            fetches.add(initiator.fetchAndAdd(target, 1, region));
        }
        Span before = initiator.longOf(0);
        Outcome swap = initiator.start(
                "swap",
                before.buffer(),
                op -> initiator.endpoint.compareAtomic(
                        peer,
                        CompareOp.SWAP_IF_EQUAL,
                        Datatype.UINT64,
                        initiator.longOf(5),
                        initiator.longOf(1100),
                        before,
                        region,
                        0,
                        TransmitFlags.NONE,
                        op));
        Outcome last = initiator.fetchAndAdd(target, 0, region);

        for (int i = 0; i < fetches.size(); i++) {
            assertThat(valueOf(fetches.get(i))).isEqualTo(11L * i + 10);
        }
        assertThat(valueOf(swap)).isEqualTo(1100);
        assertThat(valueOf(last)).isEqualTo(5);
        assertThat(target.count("efa.reordered")).isPositive();
        assertThat(cluster.wire.delivered).contains(COMPARE_RTA, ATOMRSP);
    }

    /** Only libfabric sends runts, so a bare queue pair plays its part. */
    @Test
    void runtIsPutTogetherAndTheRestIsRead() {
        open(true);
        int runt = 5 * 8000;
        byte[] bytes = cluster.bytes(LONG_READ);
        RemoteRegion source = initiator.expose(bytes).remote();
        Outcome receive = target.receive(7, LONG_READ);
        cluster.wire.notReadyRate = 0;
        try (FakeQueuePair libfabric = initiator.adapter.openReliable(32, 32)) {
            for (int offset = 0; offset < runt; offset += 8000) {
                Packet header = new Packet()
                        .reset(PacketType.RUNTREAD_RTM)
                        .from(libfabric.address(), false)
                        .withTag(true, 7)
                        .set(Field.LENGTH, LONG_READ)
                        .set(Field.OFFSET, offset)
                        .set(Field.RUNT_LENGTH, runt);
                header.sources().add(source.base(), LONG_READ, source.key());
                ByteBuffer packet = ByteBuffer.allocate(header.headerSize() + 8000);
                packet.put(header.write(packet, 0), bytes, offset, 8000);
                cluster.wire.send(libfabric, offset, target.queuePair().address(), packet);
            }
            try (Slab answers = initiator.adapter.openPool(1, 8928)) {
                libfabric.receive(0, answers, 0);
                libfabric.receive(1, answers, 0);
                cluster.await(receive).delivered(bytes);
                cluster.runUntil("the end of the read", () -> cluster.wire.delivered.contains(EOR));
            }
        }
        assertThat(target.count("efa.runts")).isOne();
    }

    private void open(boolean rdma) {
        cluster.rdma = rdma;
        initiator = cluster.open();
        target = cluster.open();
    }

    private long valueOf(Outcome atomic) {
        cluster.await(atomic).succeeded();
        return atomic.buffer.getLong(0);
    }
}
