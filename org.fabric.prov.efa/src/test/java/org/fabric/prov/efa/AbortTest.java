package org.fabric.prov.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.MemoryRegion;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Transfers that one end refuses or withdraws, while packets overtake each other. The link outlives them. */
class AbortTest {
    private static final int LONG_CTS = 70_000;
    private static final int LONG_READ = 1 << 20;

    @RegisterExtension
    final Cluster cluster = new Cluster();

    private Node initiator;
    private Node target;

    @ParameterizedTest
    @CsvSource({"8, false", "700000, false", "8, true", "700000, true"})
    void refusedAccessNamesItsCauseAndChangesNothing(int length, boolean rdma) {
        open(1, rdma);
        byte[] bytes = cluster.bytes(length);
        RemoteRegion region = target.expose(bytes).remote();
        RemoteRegion wrongKey = new RemoteRegion(region.base(), region.key() + 100, length);
        RemoteRegion beyond = new RemoteRegion(region.base() + 1, region.key(), length);
        Buffer zeros = initiator.buffer(new byte[length]);

        cluster.await(initiator.write(target, zeros, length, wrongKey, TransmitFlags.NONE, 0))
                .failed(ErrorCode.KEY_REJECTED, "no open region has that key");
        cluster.await(initiator.write(target, zeros, length, beyond, TransmitFlags.NONE, 0))
                .failed(ErrorCode.ACCESS_DENIED, "outside the region");
        cluster.await(initiator.read(target, zeros, length, wrongKey))
                .failed(ErrorCode.KEY_REJECTED, "no open region has that key");
        cluster.await(initiator.fetchAndAdd(target, 1, wrongKey))
                .failed(ErrorCode.KEY_REJECTED, "no open region has that key");

        cluster.await(initiator.read(target, zeros, length, region)).delivered(bytes);
    }

    /** Each ABORT names its message only by the sender's id. */
    @Test
    void manyWaitingMessagesAreWithdrawnInAnyOrder() {
        open(1, false);
        byte[] bytes = cluster.bytes(LONG_CTS);
        List<Outcome> sends = new ArrayList<>();
        for (int tag = 0; tag < 300; tag++) {
            sends.add(initiator.send(target, tag, bytes));
        }
        cluster.runUntil("the requests", () -> target.count("unexpected.messages") == 300);
        Outcome kept = sends.remove(123);
        Collections.shuffle(sends, cluster.wire.random);

        sends.forEach(send -> send.buffer.close());

        sends.forEach(send -> cluster.await(send).failed(ErrorCode.CANCELED, "buffer was closed"));
        cluster.runUntil("the withdrawals", () -> target.count("unexpected.messages") == 1);
        cluster.await(target.receive(123, LONG_CTS)).delivered(bytes);
        cluster.await(kept).succeeded();
    }

    @Test
    void operationsThatHaveNotStartedLeaveTheirQueueFromAnyPlace() {
        open(1, false);
        // It waits for the handshake, and all that follow wait behind it.
        initiator.fetchAndAdd(target, 1, target.expose(new byte[8]).remote());
        List<Outcome> sends = new ArrayList<>();
        for (int tag = 0; tag < 200; tag++) {
            sends.add(initiator.send(target, tag, cluster.bytes(8)));
        }
        IntStream.range(0, 100).forEach(pair -> sends.get(198 - 2 * pair).buffer.close());

        for (int tag = 0; tag < 200; tag += 2) {
            cluster.await(sends.get(tag)).failed(ErrorCode.CANCELED, "buffer was closed");
            assertThat(cluster.await(target.receiveNext(initiator, 8)).tag()).isEqualTo(tag + 1);
        }
    }

    @Test
    void manyDeclinedReadsEachGetTheirOwnMessage() {
        cluster.settings.put("FI_EFA_INTER_MIN_READ_MESSAGE_SIZE", String.valueOf(LONG_CTS));
        open(1, true);
        List<byte[]> messages =
                Stream.generate(() -> cluster.bytes(LONG_CTS)).limit(40).toList();
        messages.forEach(bytes -> initiator.send(target, 1, bytes));

        List<Outcome> receives = messages.stream()
                .map(bytes -> target.receive(null, 1, 0, target.heapBuffer(new byte[LONG_CTS]), LONG_CTS))
                .toList();

        IntStream.range(0, 40).forEach(i -> cluster.await(receives.get(i)).delivered(messages.get(i)));
        assertThat(target.count("efa.nacks.sent")).isEqualTo(40);
    }

    /** libfabric has no packet that withdraws a message. */
    @Test
    void messageForLibfabricIsFinishedFromACopy() {
        open(1, false);
        cluster.wire.stripsExtension = true;
        byte[] bytes = cluster.bytes(LONG_READ);
        Outcome send = initiator.send(target, 1, bytes);
        cluster.runUntil("the request", () -> target.count("unexpected.messages") == 1);

        send.buffer.close();

        cluster.await(send).failed(ErrorCode.CANCELED, "buffer was closed");
        cluster.await(target.receive(1, LONG_READ)).delivered(bytes);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void memoryThatClosesAtAnyMomentEndsBothHalves(boolean rdma) {
        open(2, rdma);
        cluster.exchange(initiator, target);
        byte[] bytes = cluster.bytes(LONG_READ);
        int canceled = 0;
        for (int round = 0; round < 24; round++) {
            Outcome receive = target.receive(round, LONG_READ);
            Outcome send = initiator.send(target, round, bytes);
            MemoryRegion region = target.expose(bytes);
            Outcome read = initiator.read(target, initiator.buffer(new byte[LONG_READ]), LONG_READ, region.remote());
            cluster.runFor(Duration.ofNanos(300_000 + cluster.wire.random.nextInt(rdma ? 500_000 : 9_000_000)));

            (round % 2 == 0 ? send : receive).buffer.close();
            region.close();
            // It takes the message if the first receive was canceled before that came.
            target.receive(round, LONG_READ);

            if (cluster.await(read).hasSucceeded()) {
                read.delivered(bytes);
            }
            canceled += cluster.await(send).hasSucceeded() ? 0 : 1;
            // The message may have been withdrawn before it met its receive.
            cluster.exchange(initiator, target);
            target.endpoint.cancel(receive);
            if (cluster.await(receive).hasSucceeded() && round % 2 == 0) {
                receive.delivered(bytes);
            }
        }
        assertThat(canceled).isPositive();
        assertThat(initiator.count("efa.peers.failed") + target.count("efa.peers.failed"))
                .isZero();
    }

    private void open(long seed, boolean rdma) {
        cluster.beRough(seed);
        cluster.rdma = rdma;
        initiator = cluster.open();
        target = cluster.open();
    }
}
