package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.IO_ERROR;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertRefused;

import org.fabric.api.ErrorCode;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.cuda.CudaSim;
import org.fabric.itest.cuda.ForeignLibrary;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies between two processes, where it takes injected errors or counts to see what shm does. */
class IpcOnEmulator extends IpcPair {
    @AfterEach
    void mendTheDriver() {
        CudaSim.fail("");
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

    /** It is the third copy that fails, so the first is streamed only if the three ran together. */
    @ParameterizedTest
    @ValueSource(strings = {"cuMemcpyDtoDAsync", "landing"})
    void messagesOfABatchThatFailsGoThroughTheHost(String what) throws Exception {
        processes.run(
                receiver -> {
                    receiveBurst(receiver, 3, () -> CudaSim.fail(what + "=700:2:1"));
                    assertThat(numbers(receiver))
                            .containsEntry("hmem.errors", 1L)
                            .containsEntry("hmem.staged.to_device.bytes", 3L * LENGTH + 3);
                },
                sender -> sendBurst(sender, 3));
    }
}
