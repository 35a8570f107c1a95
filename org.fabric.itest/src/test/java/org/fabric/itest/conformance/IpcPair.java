package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.conformance.Payloads.payload;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.cuda.CudaSim;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;

/** Two processes that send device memory over shm, and must never free any that the other has open. */
abstract class IpcPair {
    static final int LENGTH = 300_000;
    static final int SIZE = LENGTH + 2 * Block.GUARD;
    static final Messaging MESSAGING = Messaging.TAGGED;
    static final FarProcess FAR = new FarProcess();

    final Entry shm = Entry.all()
            .filter(entry -> entry.info().provider().equals("shm"))
            .findFirst()
            .orElseThrow();
    final Pair processes = new Pair(shm, Pair.Placement.PROCESSES, DeviceEnds.BOTH, FAR);
    private final long freedWhileOpen = freedWhileOpen();

    @AfterEach
    void nothingWasFreedUnderAPeer() {
        assertThat(freedWhileOpen()).isEqualTo(freedWhileOpen);
    }

    @AfterAll
    static void endTheFarProcess() {
        FAR.close();
    }

    static void send(Side sender, Block block, int round) throws InterruptedException {
        sender.send(MESSAGING, block.fill(payload(round, block.length)), TransmitFlags.NONE, 0)
                .succeeds();
    }

    /** Returns the statistics afterwards. */
    static Map<String, Long> receive(Side receiver, int rounds) throws InterruptedException {
        for (int round = 0; round < rounds; round++) {
            receiver.receive(MESSAGING, LENGTH).delivers(payload(round, LENGTH));
        }
        return numbers(receiver);
    }

    /** Has a number of messages wait for their receives, so that they can all be copied at the next poll. */
    static void sendBurst(Side sender, int count) throws Exception {
        Arrival.UNEXPECTED.sendAll(
                sender,
                MESSAGING,
                IntStream.range(0, count).mapToObj(i -> payload(i, LENGTH + i)).toList());
    }

    /** Runs an action just before the first copy. */
    static void receiveBurst(Side receiver, int count, Runnable action) throws Exception {
        List<Block> blocks = IntStream.range(0, count)
                .mapToObj(i -> receiver.node.deviceBlock(LENGTH + i))
                .toList();
        List<Operation> receives = Arrival.UNEXPECTED.receiving(receiver, () -> {
            action.run();
            List<Operation> posted = new ArrayList<>();
            for (Block block : blocks) {
                posted.add(receiver.receive(MESSAGING, null, block, ReceiveFlags.NONE));
            }
            return posted;
        });
        for (int i = 0; i < count; i++) {
            receives.get(i).delivers(payload(i, LENGTH + i));
        }
    }

    static void assertOnlyCopiedOnDevice(Side side) {
        assertThat(numbers(side))
                .containsEntry("hmem.ipc.copied.bytes", (long) LENGTH)
                .containsEntry("hmem.staged.to_host.bytes", 0L)
                .containsEntry("hmem.staged.to_device.bytes", 0L);
    }

    static Map<String, Long> numbers(Side side) {
        return side.endpoint.statistics();
    }

    /** Only the emulator counts that. */
    private static long freedWhileOpen() {
        return CudaSim.isPresent() ? CudaSim.calls("free-while-open") : 0;
    }
}
