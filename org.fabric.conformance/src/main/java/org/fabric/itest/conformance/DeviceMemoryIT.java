package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.NOT_SUPPORTED;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Capability;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Datatype;
import org.fabric.api.Domain;
import org.fabric.api.Info;
import org.fabric.api.MemoryRegion;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Scale;

/** What is peculiar to device memory. With {@code fabric.device=true}, the rest of the suite uses it too. */
@Conformance(needs = HMEM)
class DeviceMemoryIT {
    /** Several times what a pipeline holds, and no multiple of anything. */
    static final int LONG = (2 << 20) + 300_007;

    private static final long GIB = 1L << 30;

    @Conformance
    void allocatedMemoryIsZeroAndSaysWhereItIs(Node node) {
        Buffers buffers = node.domain.buffers();
        Buffer buffer = buffers.allocateDevice(buffers.deviceCount() - 1, 5000);
        byte[] bytes = payload(5000);
        buffer.get(0, bytes);

        assertArrayEquals(new byte[5000], bytes);
        assertTrue(buffer.isDevice());
        assertEquals(buffers.deviceCount() - 1, buffer.device());
        assertRefused(INVALID_ARGUMENT, buffer::asByteBuffer);
        buffer.close();
        assertClosed(buffer::deviceAddress);

        Buffer host = buffers.wrap(bytes);
        assertFalse(host.isDevice());
        assertRefused(INVALID_ARGUMENT, host::deviceAddress);
    }

    @Conformance
    void wrapperSharesTheBytesOfItsRange(Node node) {
        Buffers buffers = node.domain.buffers();
        try (Buffer owner = buffers.allocateDevice(0, 100);
                Buffer wrapper = buffers.wrapDevice(owner.deviceAddress() + 90, 10)) {
            wrapper.putLong(2, 77);

            assertEquals(77, owner.getLong(92));
            assertEquals(owner.deviceAddress() + 90, wrapper.deviceAddress());
            assertRefused(INVALID_ARGUMENT, () -> wrapper.putLong(3, 0));
        }
    }

    @Conformance
    void badPointersRangesAndDevicesAreRefused(Node node) {
        Buffers buffers = node.domain.buffers();
        long freed;
        try (Buffer owner = buffers.allocateDevice(0, 4 << 20)) {
            freed = owner.deviceAddress();
            assertThat(assertRefused(INVALID_ARGUMENT, () -> buffers.wrapDevice(freed + 1, 4 << 20)))
                    .hasMessageContainingAll("4194304", "4194303");
            assertRefused(INVALID_ARGUMENT, () -> buffers.wrapDevice(freed, -1));
            assertRefused(INVALID_ARGUMENT, () -> buffers.wrapDevice(freed, Long.MAX_VALUE));
        }
        for (long address : List.of(0L, 4096L, -1L, freed)) {
            assertThat(assertRefused(INVALID_ARGUMENT, () -> buffers.wrapDevice(address, 1)))
                    .hasMessageContaining("device memory");
        }
        assertRefused(INVALID_ARGUMENT, () -> buffers.allocateDevice(buffers.deviceCount(), 1));
        assertRefused(INVALID_ARGUMENT, () -> buffers.allocateDevice(-1, 1));
        assertRefused(INVALID_ARGUMENT, () -> buffers.allocateDevice(0, -1));
    }

    @Conformance
    void domainWithoutTheCapabilityRefusesDeviceMemory(Node node) {
        Set<Capability> caps = new HashSet<>(node.info.caps());
        caps.remove(HMEM);
        Info plain = node.info.toBuilder().caps(caps).build();
        Buffer device = node.deviceBlock(8).buffer;
        try (Domain domain = node.fabric.openDomain(plain)) {
            assertEquals(0, domain.buffers().deviceCount());
            assertThat(assertRefused(NOT_SUPPORTED, () -> domain.buffers().allocateDevice(0, 8)))
                    .hasMessageContaining("FI_HMEM");
            assertThat(assertRefused(NOT_SUPPORTED, () -> domain.register(device, Set.of())))
                    .hasMessageContaining("FI_HMEM");
        }
    }

    @Conformance(given = Trait.CARRIES_LARGE)
    void longMessageArrivesAndItsBytesAreAccountedFor(Pair pair, DeviceEnds ends, Arrival arrival) throws Exception {
        pair.run(
                sender -> {
                    arrival.sendAll(sender, Messaging.any(sender.info), List.of(payload(LONG)));
                    assertMoved(sender, ends.includes(true), "hmem.staged.to_host.bytes", "hmem.ipc.offered.bytes");
                },
                receiver -> {
                    arrival.receiving(receiver, () -> receiver.receive(Messaging.any(receiver.info), LONG + 1))
                            .delivers(payload(LONG));
                    assertMoved(receiver, ends.includes(false), "hmem.staged.to_device.bytes", "hmem.ipc.copied.bytes");
                });
    }

    @Conformance(
            needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE},
            given = Trait.CARRIES_LARGE)
    void longWriteHasLandedWhenItCompletes(Pair pair, DeviceEnds ends) throws Exception {
        pair.run(
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    initiator.write(payload(LONG), region, 3).succeeds();
                    initiator.meet();
                    initiator.read(LONG, region, 3).delivers(payload(LONG));
                },
                target -> {
                    Block block = target.share(Block.blank(LONG + 7));
                    assertEquals(ends.includes(false), block.buffer.isDevice());
                    target.meet();
                    block.assertHolds(3, payload(LONG));
                });
    }

    @Conformance(given = {Trait.GATHERS, Trait.CARRIES_LARGE})
    void longMessageCrossesSpansOfHostAndDevice(Node node) throws Exception {
        Port port = node.loopback();
        Messaging messaging = Messaging.any(node.info);
        for (int seed = 0; seed < Scale.count(6) / 2; seed++) {
            Scatter from = Scatter.of(node, LONG, node.info.spanLimit(), seed).fill(payload(seed, LONG));
            Scatter to = Scatter.of(node, LONG, node.info.spanLimit(), ~seed);
            Operation receive = port.start(
                    Kind.RECEIVE,
                    context -> messaging.receive(port.endpoint, null, to.spans(), ReceiveFlags.NONE, context));
            port.start(
                            Kind.SEND,
                            context -> messaging.send(
                                    port.endpoint, port.peer, from.spans(), TransmitFlags.NONE, 0, context))
                    .succeeds();
            receive.succeeds();
            to.assertHolds(payload(seed, LONG));
        }
    }

    /** Each has a connection of its own, so that they really overlap. */
    @Conformance(given = Trait.CARRIES_LARGE)
    void moreTransfersAtOnceThanThereIsPinnedMemoryFor(Node node) throws Exception {
        Node staging = node.another(new Setup().setting("FI_HMEM_DISABLE_P2P", true));
        int length = Scale.isReduced() ? 600_001 : LONG;
        List<Port> ports = new ArrayList<>();
        while (ports.size() < (Scale.isBrief() ? 6 : 20)) {
            ports.add(staging.loopback());
        }
        List<Operation> sends = new ArrayList<>();
        List<Operation> receives = new ArrayList<>();
        for (Port port : ports) {
            receives.add(port.receive(Messaging.any(node.info), length));
            sends.add(port.send(Messaging.any(node.info), payload(sends.size(), length)));
        }

        for (int i = 0; i < ports.size(); i++) {
            receives.get(i).delivers(payload(i, length));
        }
        Operation.allSucceed(sends);
        assertThat(ports.get(0).endpointOf(Kind.SEND).statistics())
                .containsEntry("hmem.staged.to_device.bytes", (long) ports.size() * length)
                .containsEntry("hmem.ipc.copied.bytes", 0L)
                .containsEntry("hmem.rdma.bytes", 0L);
    }

    /** NVSHMEM registers its whole heap once for each transport and device. */
    @Conformance(
            needs = {RMA, ATOMIC, READ, WRITE, REMOTE_READ, REMOTE_WRITE},
            given = Trait.TOLERANT)
    void heapOfOverTwoGibibytesIsRegisteredManyTimes(Pair pair) throws Exception {
        int regions = 16;
        List<Long> offsets = List.of(0L, 2 * GIB - 40_000, 2 * GIB + (8 << 20));
        pair.run(
                initiator -> {
                    for (int turn = 0; turn < regions; turn++) {
                        RemoteRegion region = initiator.hearRegion();
                        long offset = offsets.get(turn % offsets.size());
                        initiator.write(payload(turn, 70_000), region, offset).succeeds();
                        initiator.read(70_000, region, offset).delivers(payload(turn, 70_000));
                        initiator
                                .atomic(AtomicOp.SUM, Datatype.UINT8, new byte[] {1}, region, region.length() - 1)
                                .succeeds();
                    }
                    initiator.meet();
                },
                target -> {
                    try (Buffer heap = target.node.domain.buffers().allocateDevice(0, 2 * GIB + (16 << 20))) {
                        List<MemoryRegion> all = new ArrayList<>();
                        while (all.size() < regions) {
                            all.add(target.node.domain.register(heap, Port.REMOTE_RIGHTS));
                        }
                        all.forEach(region -> target.share(region.remote()));
                        target.meet();
                        for (int turn = regions - offsets.size(); turn < regions; turn++) {
                            byte[] written = new byte[70_000];
                            heap.get(offsets.get(turn % offsets.size()), written);
                            assertArrayEquals(payload(turn, written.length), written);
                        }
                        assertEquals(regions, heap.getByte(heap.size() - 1));
                    }
                });
    }

    /** Checks that the statistics show a way for all of a long message's bytes, or none for host memory. */
    private static void assertMoved(Side side, boolean onDevice, String staged, String byIpc) {
        Map<String, Long> numbers = side.endpoint.statistics();
        long moved = numbers.get(staged) + numbers.get(byIpc) + numbers.get("hmem.rdma.bytes");
        assertTrue(onDevice ? moved >= LONG : moved == 0, numbers::toString);
    }
}
