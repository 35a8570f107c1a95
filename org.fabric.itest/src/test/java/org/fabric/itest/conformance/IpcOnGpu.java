package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.conformance.Payloads.payload;

import org.fabric.api.Buffer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.cuda.ForeignLibrary;
import org.junit.jupiter.api.Test;

/** shm copies from device to device between two processes, on any driver. */
class IpcOnGpu extends IpcPair {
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

    @Test
    void burstOfSeveralBatchesGoesFromDeviceToDevice() throws Exception {
        processes.run(
                receiver -> {
                    receiveBurst(receiver, 40, () -> {});
                    assertThat(numbers(receiver))
                            .containsEntry("hmem.ipc.copied.bytes", 40L * LENGTH + 39 * 40 / 2)
                            .containsEntry("hmem.staged.to_device.bytes", 0L);
                },
                sender -> sendBurst(sender, 40));
    }

    /** A driver lays these side by side in one block, which it maps for the first handle and unmaps with the last. */
    @Test
    void smallAllocationsComeAndGoWhileTheirNeighboursAreOpen() throws Exception {
        int rounds = 40;
        processes.run(
                sender -> {
                    Block lasting = sender.node.deviceBlock(20_000);
                    for (int round = 0; round < rounds; round++) {
                        Block passing = sender.node.deviceBlock(20_000 + round % 5 * 3000);
                        send(sender, passing, round);
                        passing.buffer.close();
                        send(sender, lasting, -round);
                    }
                },
                receiver -> {
                    for (int round = 0; round < rounds; round++) {
                        int length = 20_000 + round % 5 * 3000;
                        receiver.receive(MESSAGING, length).delivers(payload(round, length));
                        receiver.receive(MESSAGING, 20_000).delivers(payload(-round, 20_000));
                    }
                    assertThat(numbers(receiver)).containsEntry("hmem.staged.to_device.bytes", 0L);
                });
    }
}
