package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.IO_ERROR;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertRefused;

import java.util.Map;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.cuda.CudaSim;
import org.fabric.itest.cuda.ForeignLibrary;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** shm copies from device to device between two processes, and never frees memory that a peer has open. */
class IpcOnEmulator {
    private static final int LENGTH = 300_000;
    private static final int SIZE = LENGTH + 2 * Block.GUARD;
    private static final Messaging MESSAGING = Messaging.TAGGED;
    private static final FarProcess FAR = new FarProcess();

    private final Entry shm = Entry.all()
            .filter(entry -> entry.info().provider().equals("shm"))
            .findFirst()
            .orElseThrow();
    private final Pair processes = new Pair(shm, Pair.Placement.PROCESSES, DeviceEnds.BOTH, FAR);
    private final long freedWhileOpen = CudaSim.calls("free-while-open");

    @AfterEach
    void nothingWasFreedUnderAPeer() {
        CudaSim.fail("");
        assertThat(CudaSim.calls("free-while-open")).isEqualTo(freedWhileOpen);
    }

    @AfterAll
    static void endTheFarProcess() {
        FAR.close();
    }

    @Test
    void oneOpenServesAllTransfersFromAnAllocation() throws Exception {
        processes.run(
                sender -> {
                    Block block = sender.node.deviceBlock(LENGTH);
                    for (int round = 0; round < 3; round++) {
                        send(sender, block, round);
                    }
                    assertThat(numbers(sender)).containsEntry("hmem.staged.to_host.bytes", 0L);
                },
                receiver -> assertThat(receive(receiver, 3))
                        .containsEntry("hmem.ipc.opens", 1L)
                        .containsEntry("hmem.ipc.copied.bytes", 3L * LENGTH)
                        .containsEntry("hmem.staged.to_device.bytes", 0L));
    }

    @Test
    void readsAndWritesGoFromDeviceToDeviceToo() throws Exception {
        processes.run(
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    initiator.write(payload(LENGTH), region, 0).succeeds();
                    initiator.read(LENGTH, region, 0).delivers(payload(LENGTH));
                    initiator.meet();
                    assertOnlyCopiedOnDevice(initiator);
                },
                target -> {
                    target.share(Block.blank(LENGTH));
                    target.meet();
                    assertOnlyCopiedOnDevice(target);
                });
    }

    @Test
    void endpointsOfOneProcessOpenNoHandle() throws Exception {
        new Pair(shm, Pair.Placement.THREADS, DeviceEnds.BOTH, FAR)
                .run(
                        sender -> send(sender, sender.node.deviceBlock(LENGTH), 0),
                        receiver -> assertThat(receive(receiver, 1))
                                .containsEntry("hmem.ipc.opens", 0L)
                                .containsEntry("hmem.refusals", 0L)
                                .containsEntry("hmem.ipc.copied.bytes", (long) LENGTH));
    }

    @Test
    void allocatedMemoryIsFreedOnlyOnceThePeerHasClosedIt() throws Exception {
        processes.run(
                sender -> {
                    Block block = sender.node.deviceBlock(LENGTH);
                    send(sender, block, 0);
                    sender.meet();
                    // The receiver is not polling now.
                    sender.hear(String.class);
                    long allocations = CudaSim.live("allocation");
                    block.buffer.close();
                    assertThat(CudaSim.live("allocation")).isEqualTo(allocations);
                    sender.tell("closed");
                    sender.node.progressUntil("the free", () -> CudaSim.live("allocation") == allocations - 1);
                },
                receiver -> {
                    receive(receiver, 1);
                    receiver.meet();
                    receiver.tell("deaf");
                    receiver.node.waitFor("the close", receiver::hasWord, () -> Thread.sleep(1));
                    receiver.hear(String.class);
                });
    }

    @Test
    void allocationOnAFullDeviceWaitsForMemoryThatIsComingBack() throws Exception {
        processes.run(
                sender -> {
                    Block block = sender.node.deviceBlock(LENGTH);
                    send(sender, block, 0);
                    sender.hear(String.class);
                    long allocations = CudaSim.live("allocation");
                    block.buffer.close();
                    CudaSim.fail("cuMemAlloc=2:0:1");
                    sender.tell("closed");
                    sender.node.deviceBlock(LENGTH);
                    assertThat(CudaSim.live("allocation")).isEqualTo(allocations);
                },
                receiver -> {
                    receive(receiver, 1);
                    receiver.tell("deaf");
                    receiver.node.waitFor("the close", receiver::hasWord, () -> Thread.sleep(1));
                    Thread.sleep(200);
                    receiver.hear(String.class);
                });
    }

    @Test
    void closingAWrapperHasThePeerCloseItsHandleFirst() throws Exception {
        processes.run(
                sender -> {
                    try (ForeignLibrary library = new ForeignLibrary()) {
                        long address = library.allocate(SIZE);
                        try (Buffer wrapper = sender.node.domain.buffers().wrapDevice(address, SIZE)) {
                            send(sender, new Block(wrapper), 0);
                            sender.meet();
                        }
                        library.free(address);
                    }
                },
                receiver -> {
                    receive(receiver, 1);
                    receiver.meet();
                });
    }

    /** The owner breaks its promise, and frees the memory with its wrapper open. */
    @Test
    void addressThatIsFreedAndReusedIsNotMistakenForItsPredecessor() throws Exception {
        processes.run(
                receiver -> assertThat(receive(receiver, 2))
                        .containsEntry("hmem.ipc.opens", 2L)
                        .containsEntry("hmem.ipc.copied.bytes", 2L * LENGTH),
                sender -> {
                    try (ForeignLibrary library = new ForeignLibrary()) {
                        long address = library.allocate(SIZE);
                        Block stale = new Block(sender.node.domain.buffers().wrapDevice(address, SIZE));
                        send(sender, stale, 0);
                        library.free(address);
                        assertThat(library.allocate(SIZE)).isEqualTo(address);

                        assertThat(assertRefused(
                                        INVALID_ARGUMENT, () -> sender.send(MESSAGING, stale, TransmitFlags.NONE, 0)))
                                .hasMessageContaining("freed");
                        assertRefused(INVALID_ARGUMENT, () -> stale.buffer.getByte(0));
                        send(sender, new Block(sender.node.domain.buffers().wrapDevice(address, SIZE)), 1);
                    }
                });
    }

    @Test
    void memoryWithoutAHandleGoesThroughTheHost() throws Exception {
        processes.run(
                sender -> {
                    try (ForeignLibrary library = new ForeignLibrary()) {
                        long piece = library.mapPieces(1, 0);
                        long acrossPieces = library.mapPieces(2, 0, 1) + ForeignLibrary.PIECE - 1000;
                        int round = 0;
                        for (long address : new long[] {piece, acrossPieces, library.allocateManaged(SIZE)}) {
                            try (Buffer wrapper = sender.node.domain.buffers().wrapDevice(address, SIZE)) {
                                send(sender, new Block(wrapper), round++);
                            }
                        }
                    }
                },
                receiver -> assertThat(receive(receiver, 3)).containsEntry("hmem.staged.to_device.bytes", 3L * LENGTH));
    }

    @Test
    void handleThatCannotBeOpenedIsTriedAgainOnlyMuchLater() throws Exception {
        CudaSim.fail("cuIpcOpenMemHandle=208:0:1");
        processes.run(
                receiver -> assertThat(receive(receiver, 66))
                        .containsEntry("hmem.refusals", 1L)
                        .containsEntry("hmem.staged.to_device.bytes", 64L * LENGTH)
                        .containsEntry("hmem.ipc.copied.bytes", 2L * LENGTH),
                sender -> {
                    Block block = sender.node.deviceBlock(LENGTH);
                    for (int round = 0; round < 66; round++) {
                        send(sender, block, round);
                    }
                });
    }

    @Test
    void copyThatFailsEndsItsOwnOperation() throws Exception {
        processes.run(
                failing -> {
                    Block block = failing.node.deviceBlock(LENGTH);
                    RemoteRegion region = failing.hearRegion();
                    CudaSim.fail("cuMemcpyDtoDAsync=700");
                    failing.receive(MESSAGING, null, block, ReceiveFlags.NONE).fails(IO_ERROR);
                    failing.read(LENGTH, region, 0).fails(IO_ERROR);
                    failing.share(failing.expose(block));
                    failing.meet();
                    CudaSim.fail("landing=700:0:1");
                    failing.receive(MESSAGING, null, block, ReceiveFlags.NONE).fails(IO_ERROR);
                    receive(failing, 1);
                },
                other -> {
                    Block block = other.share(payload(LENGTH));
                    send(other, block, 0);
                    other.write(block, other.hearRegion(), 0, TransmitFlags.NONE, 0)
                            .fails(ErrorCode.ACCESS_DENIED);
                    other.meet();
                    send(other, block, 0);
                    send(other, block, 0);
                });
    }

    @Test
    void moreAllocationsThanSlotsAllGoByHandle() throws Exception {
        int count = 300;
        int length = 20_000;
        processes.run(
                sender -> {
                    for (int round = 0; round < count; round++) {
                        send(sender, sender.node.deviceBlock(length), round);
                    }
                },
                receiver -> {
                    Block block = receiver.node.deviceBlock(length);
                    for (int round = 0; round < count; round++) {
                        receiver.receive(MESSAGING, null, block, ReceiveFlags.NONE)
                                .delivers(payload(round, length));
                    }
                    assertThat(numbers(receiver).get("hmem.ipc.opens")).isGreaterThan(256);
                    assertThat(CudaSim.live("mapping")).isLessThanOrEqualTo(256);
                });
    }

    @Test
    void closingAnEndpointWaitsForItsHandlesToBeClosed() throws Exception {
        processes.run(
                sender -> {
                    Block block = sender.node.deviceBlock(LENGTH);
                    send(sender, block, 0);
                    sender.endpoint.close();
                    block.buffer.close();
                },
                receiver -> receive(receiver, 1));
    }

    private static void send(Side sender, Block block, int round) throws InterruptedException {
        sender.send(MESSAGING, block.fill(payload(round, block.length)), TransmitFlags.NONE, 0)
                .succeeds();
    }

    /** Returns the statistics afterwards. */
    private static Map<String, Long> receive(Side receiver, int rounds) throws InterruptedException {
        for (int round = 0; round < rounds; round++) {
            receiver.receive(MESSAGING, LENGTH).delivers(payload(round, LENGTH));
        }
        return numbers(receiver);
    }

    private static void assertOnlyCopiedOnDevice(Side side) {
        assertThat(numbers(side))
                .containsEntry("hmem.ipc.copied.bytes", (long) LENGTH)
                .containsEntry("hmem.staged.to_host.bytes", 0L)
                .containsEntry("hmem.staged.to_device.bytes", 0L);
    }

    private static Map<String, Long> numbers(Side side) {
        return side.endpoint.statistics();
    }
}
