package org.fabric.itest.conformance;

import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.ErrorCode.ACCESS_DENIED;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.KEY_REJECTED;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.prefix;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.Info;
import org.fabric.api.MemoryRegion;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;

/** Accesses that the target must refuse, changing no byte at either end. */
class ProtectionIT {
    enum Attempt implements Variant {
        RMA_WRITE(RMA, Access.REMOTE_WRITE),
        RMA_READ(RMA, Access.REMOTE_READ),
        PLAIN_ATOMIC(ATOMIC, Access.REMOTE_WRITE),
        FETCH_WITHOUT_READ(ATOMIC, Access.REMOTE_READ),
        FETCH_WITHOUT_WRITE(ATOMIC, Access.REMOTE_WRITE),
        COMPARE_WITHOUT_READ(ATOMIC, Access.REMOTE_READ),
        COMPARE_WITHOUT_WRITE(ATOMIC, Access.REMOTE_WRITE);

        private final Capability primary;
        /** The right whose lack is tried. */
        private final Access right;

        Attempt(Capability primary, Access right) {
            this.primary = primary;
            this.right = right;
        }

        @Override
        public void adjust(Set<Capability> needs, Info entry) {
            needs.addAll(Set.of(primary, READ, WRITE, REMOTE_READ, REMOTE_WRITE));
        }

        List<Integer> lengths(Info info) {
            return primary == RMA ? List.of(8, 1000, largest(info)) : List.of(8);
        }

        Operation start(Port port, int length, RemoteRegion region, long offset) throws InterruptedException {
            return switch (this) {
                case RMA_WRITE -> port.write(payload(length), region, offset);
                case RMA_READ -> port.read(length, region, offset);
                case PLAIN_ATOMIC -> port.atomic(AtomicOp.SUM, Datatype.UINT64, payload(length), region, offset);
                case FETCH_WITHOUT_READ, FETCH_WITHOUT_WRITE ->
                    port.fetch(AtomicOp.SUM, Datatype.UINT64, payload(length), region, offset);
                case COMPARE_WITHOUT_READ, COMPARE_WITHOUT_WRITE ->
                    port.compare(
                            CompareOp.SWAP_IF_EQUAL,
                            Datatype.UINT64,
                            payload(length),
                            payload(0, length),
                            region,
                            offset);
            };
        }
    }

    enum Fault {
        WRONG_KEY(KEY_REJECTED),
        CLOSED_REGION(KEY_REJECTED),
        CLOSED_BUFFER(KEY_REJECTED),
        PAST_THE_END(ACCESS_DENIED),
        BEFORE_THE_START(ACCESS_DENIED),
        WRAPPING_AROUND(ACCESS_DENIED),
        MISSING_RIGHT(ACCESS_DENIED);

        private final ErrorCode error;

        Fault(ErrorCode error) {
            this.error = error;
        }

        /** Registers a block, and describes it so that an access to all of it has this fault. */
        RemoteRegion arrange(Node node, ByteBuffer memory, Access right) {
            Buffer wrapper = node.domain.buffers().wrap(memory);
            Set<Access> rights = EnumSet.allOf(Access.class);
            if (this == MISSING_RIGHT) {
                rights.remove(right);
            }
            MemoryRegion region =
                    node.domain.register(wrapper.span(Block.GUARD, wrapper.size() - 2 * Block.GUARD), rights);
            RemoteRegion real = region.remote();
            if (this == CLOSED_REGION) {
                region.close();
            } else if (this == CLOSED_BUFFER) {
                wrapper.close();
            }
            return switch (this) {
                case WRONG_KEY -> new RemoteRegion(real.base(), real.key() ^ 0x5A5A_5A00, real.length());
                case PAST_THE_END -> new RemoteRegion(real.base() + 8, real.key(), real.length());
                case BEFORE_THE_START -> new RemoteRegion(real.base() - 8, real.key(), real.length());
                case WRAPPING_AROUND -> new RemoteRegion(Long.MAX_VALUE - 7, real.key(), real.length());
                default -> real;
            };
        }
    }

    @Conformance
    void faultEndsInErrorAndLeavesTheTargetUsable(Pair pair, Attempt attempt) throws Exception {
        pair.run(
                initiator -> {
                    RemoteRegion good = initiator.hearRegion();
                    for (Fault fault : Fault.values()) {
                        for (int length : attempt.lengths(initiator.info)) {
                            Operation operation = attempt.start(initiator, length, initiator.hearRegion(), 0);
                            operation.ends().isRefusal(fault.error);
                            if (operation.block != null && attempt != Attempt.RMA_WRITE) {
                                operation.block.assertUntouched();
                            }
                            initiator.recover();
                            attempt.start(initiator, 8, good, 0).succeeds();
                            initiator.meet();
                        }
                    }
                },
                target -> {
                    target.share(new byte[8]);
                    for (Fault fault : Fault.values()) {
                        for (int length : attempt.lengths(target.info)) {
                            ByteBuffer memory = ByteBuffer.allocateDirect(length + 2 * Block.GUARD);
                            Block block = new Block(target.node.domain.buffers().wrap(memory)).fill(payload(0, length));
                            target.share(fault.arrange(target.node, memory, attempt.right));
                            target.recover();
                            target.meet();
                            block.assertHolds(payload(0, length));
                        }
                    }
                });
    }

    /** Whether its success is reported before the refusal is known is up to the provider; the refusal is not. */
    @Conformance(
            needs = {RMA, WRITE, REMOTE_WRITE},
            given = {INJECTS, CARRIES_DATA, TOLERANT})
    void refusedWriteIsReportedEvenIfNobodyWaitsForIt(Node node) throws Exception {
        Port port = node.loopback(new Setup().selective());
        Block block = node.block(8);
        MemoryRegion region = node.domain.register(block.span, Port.REMOTE_RIGHTS);
        RemoteRegion remote = region.remote();
        region.close();
        Buffer source = node.block(payload(8)).buffer;

        port.inbox.retry("an inject", () -> port.endpoint.injectWrite(port.peer, source, Block.GUARD, 8, remote, 0));
        assertEquals(KEY_REJECTED, port.inbox.take(null).error());
        port.inbox.retry(
                "a write",
                () -> port.endpoint.write(
                        port.peer, source, Block.GUARD, 8, remote, 0, TransmitFlags.REMOTE_DATA, 1, null));
        assertEquals(KEY_REJECTED, port.inbox.take(null).error());
        block.assertUntouched();
    }

    @Conformance(needs = {RMA, WRITE, REMOTE_WRITE})
    void nothingChangesOnceCloseHasReturned(Pair pair, Memory memory) throws Exception {
        pair.run(
                new Setup().memory(memory),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    Block source = initiator.node.block(payload(largest(initiator.info)));
                    Outcome outcome;
                    do {
                        outcome = initiator
                                .write(source, region, 0, TransmitFlags.DELIVERY_COMPLETE, 0)
                                .ends();
                    } while (outcome.error() == null);
                    outcome.isRefusal(KEY_REJECTED);
                    initiator.meet();
                },
                target -> {
                    Block block = target.node.block(Memory.DIRECT, largest(target.info));
                    MemoryRegion region = target.node.domain.register(block.span, Port.REMOTE_RIGHTS);
                    target.share(region.remote());
                    block.awaitStartOf(prefix(payload(block.length), 8), target.node);
                    region.close();
                    block.clear();
                    target.meet();
                    block.assertUntouched();
                });
    }

    @Conformance(needs = {RMA, READ, REMOTE_READ})
    void nothingIsReadOnceCloseHasReturned(Pair pair) throws Exception {
        pair.run(
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    initiator.read(8, region, 0).succeeds();
                    Operation read = initiator.read((int) region.length(), region, 0);
                    initiator.tell("reading");
                    // Not reading its replies keeps the access under way, on providers where that is possible.
                    Thread.sleep(4 * Node.MOMENT.toMillis());
                    Outcome outcome = read.ends();
                    if (outcome.error() != null) {
                        outcome.isRefusal(KEY_REJECTED);
                    }
                    assertEquals(
                            -1,
                            new String(read.block.contents(), StandardCharsets.ISO_8859_1).indexOf(1),
                            "a byte from after the close");
                    initiator.meet();
                    if (!initiator.peer.hasFailed() || TOLERANT.holdsFor(initiator.info)) {
                        initiator.read(8, region, 0).ends().isRefusal(KEY_REJECTED);
                    }
                },
                target -> {
                    byte[] contents = new byte[largest(target.info)];
                    Block block = target.node.block(contents);
                    MemoryRegion region = target.node.domain.register(block.span, Port.REMOTE_RIGHTS);
                    target.share(region.remote());
                    target.hear(String.class);
                    target.node.progress(Duration.ZERO);
                    region.close();
                    Arrays.fill(contents, (byte) 1);
                    block.fill(contents);
                    target.meet();
                });
    }

    @Conformance
    void rangeOutsideTheRegionAsDescribedIsAnException(Node node, Attempt attempt) throws Exception {
        Port port = node.loopback();
        Block block = node.block(16);
        RemoteRegion region = port.expose(block);

        for (long offset : List.of(-8L, 16L, Long.MAX_VALUE - 7, Long.MIN_VALUE)) {
            assertRefused(INVALID_ARGUMENT, () -> attempt.start(port, 8, region, offset));
        }
        block.assertUntouched();
        attempt.start(port, 8, region, 8).succeeds();
    }

    @Conformance(needs = RMA)
    void rightsMustSuitTheMemory(Node node) {
        Buffer heap = node.buffer(Memory.HEAP, 64);
        Buffer readOnly =
                node.domain.buffers().wrap(ByteBuffer.allocateDirect(64).asReadOnlyBuffer());

        assertRefused(() -> node.domain.register(heap, Set.of(Access.REMOTE_READ)));
        assertRefused(() -> node.domain.register(heap, Set.of(Access.REMOTE_WRITE)));
        assertRefused(() -> node.domain.register(readOnly, Set.of(Access.REMOTE_WRITE)));
        assertEquals(
                heap.span(),
                node.domain.register(heap, Set.of(Access.SEND, Access.RECV)).memory());
        assertEquals(
                64,
                node.domain
                        .register(readOnly, Set.of(Access.REMOTE_READ))
                        .remote()
                        .length());
    }
}
