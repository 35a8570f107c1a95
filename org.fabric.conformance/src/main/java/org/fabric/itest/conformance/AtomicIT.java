package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.MESSAGE_TOO_LONG;
import static org.fabric.itest.conformance.Payloads.concat;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Datatype;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Scale;

/** Atomic operations, against {@link AtomicModel}. */
@Conformance(needs = {ATOMIC, READ, WRITE, REMOTE_READ, REMOTE_WRITE})
class AtomicIT {
    enum Form {
        PLAIN,
        FETCH,
        COMPARE;

        Stream<Atomic> all() {
            Enum<?>[] ops = this == COMPARE ? CompareOp.values() : AtomicOp.values();
            return Stream.of(ops).flatMap(op -> Stream.of(Datatype.values()).map(type -> new Atomic(this, op, type)));
        }

        List<Atomic> supported(Node node) {
            return all().filter(atomic -> atomic.limit(node) > 0).toList();
        }
    }

    /** One operation on one type. */
    private record Atomic(Form form, Enum<?> op, Datatype type) {
        int limit(Node node) {
            return switch (form) {
                case PLAIN -> node.domain.maxAtomicCount((AtomicOp) op, type);
                case FETCH -> node.domain.maxFetchCount((AtomicOp) op, type);
                case COMPARE -> node.domain.maxCompareCount((CompareOp) op, type);
            };
        }

        Operation start(Port port, byte[] operand, byte[] compare, RemoteRegion region, long offset)
                throws InterruptedException {
            return switch (form) {
                case PLAIN -> port.atomic((AtomicOp) op, type, operand, region, offset);
                case FETCH -> port.fetch((AtomicOp) op, type, operand, region, offset);
                case COMPARE -> port.compare((CompareOp) op, type, operand, compare, region, offset);
            };
        }

        /** Pairs each edge value as a target with each as the operand or, in a comparison, as what is compared. */
        List<Element> elements() {
            AtomicModel model = new AtomicModel(type);
            long swapped = model.decode(payload(8), 0) >>> 2;
            List<Element> elements = new ArrayList<>();
            for (long target : model.edges()) {
                for (long other : model.edges()) {
                    elements.add(
                            op instanceof CompareOp comparison
                                    ? new Element(
                                            target, swapped, other, model.apply(comparison, target, swapped, other))
                                    : new Element(target, other, 0, model.apply((AtomicOp) op, target, other)));
                }
            }
            return elements;
        }

        byte[] encode(List<Element> elements, ToLongFunction<Element> field) {
            return concat(elements.stream()
                    .map(element -> new AtomicModel(type).encode(field.applyAsLong(element)))
                    .toList());
        }
    }

    private record Element(long target, long operand, long compare, long expected) {}

    @Conformance
    void everyOperationOnEveryTypeAgreesWithTheModel(Pair pair, Form form) throws Exception {
        pair.run(
                initiator -> {
                    for (Atomic atomic : form.supported(initiator.node)) {
                        applyInChunks(initiator, atomic, initiator.hearRegion());
                    }
                    initiator.meet();
                },
                target -> {
                    Map<Atomic, Block> blocks = new HashMap<>();
                    for (Atomic atomic : form.supported(target.node)) {
                        blocks.put(atomic, target.share(atomic.encode(atomic.elements(), Element::target)));
                    }
                    target.meet();
                    blocks.forEach(AtomicIT::assertApplied);
                });
    }

    @Conformance
    void queryDeniesWhatHasNoMeaningAndCallsAgreeWithIt(Node node, Form form) {
        Port port = node.loopback();
        RemoteRegion region = port.expose(node.block(8));
        Set<Enum<?>> onBits =
                Set.of(AtomicOp.BITWISE_OR, AtomicOp.BITWISE_AND, AtomicOp.BITWISE_XOR, CompareOp.MASKED_SWAP);
        assertThat(form.supported(node)).isNotEmpty();

        form.all().forEach(atomic -> {
            if (onBits.contains(atomic.op) && new AtomicModel(atomic.type).isFloating()
                    || form == Form.PLAIN && atomic.op == AtomicOp.READ) {
                assertEquals(0, atomic.limit(node), atomic::toString);
            }
            if (atomic.limit(node) == 0) {
                byte[] element = new byte[atomic.type.size()];
                assertRefused(() -> atomic.start(port, element, element, region, 0));
            }
        });
    }

    @Conformance
    void countRunsFromOneToTheLimit(Node node, Form form) throws Exception {
        Port port = node.loopback();
        Enum<?> overwriting = form == Form.COMPARE ? CompareOp.SWAP_IF_EQUAL : AtomicOp.WRITE;
        for (Atomic atomic : form.supported(node)) {
            if (atomic.op == overwriting) {
                int size = atomic.type.size();
                int most = atomic.limit(node) * size;
                Block target = node.block(most + size);
                RemoteRegion region = port.expose(target);

                assertRefused(() -> atomic.start(port, new byte[0], new byte[0], region, 0));
                assertRefused(
                        MESSAGE_TOO_LONG,
                        () -> atomic.start(port, new byte[most + size], new byte[most + size], region, 0));
                if (size > 1) {
                    assertRefused(() -> atomic.start(port, new byte[size + 1], new byte[size + 1], region, 0));
                }
                atomic.start(port, payload(most), Block.blank(most), region, 0).succeeds();
                target.assertHolds(payload(most));
            }
        }
    }

    @Conformance
    void spansMustBeAsLongAsTheOperand(Node node) {
        Port port = node.loopback();
        RemoteRegion region = port.expose(node.block(16));
        Span one = node.block(8).span;
        Span two = node.block(16).span;
        Datatype type = Datatype.UINT64;
        TransmitFlags flags = TransmitFlags.NONE;

        assertRefused(() -> port.endpoint.fetchAtomic(port.peer, AtomicOp.SUM, type, two, one, region, 0, flags, null));
        assertRefused(() -> port.endpoint.fetchAtomic(port.peer, AtomicOp.SUM, type, one, two, region, 0, flags, null));
        assertRefused(() -> port.endpoint.compareAtomic(
                port.peer, CompareOp.SWAP_IF_EQUAL, type, two, one, two, region, 0, flags, null));
        assertRefused(() -> port.endpoint.compareAtomic(
                port.peer, CompareOp.SWAP_IF_EQUAL, type, two, two, one, region, 0, flags, null));
    }

    /** It is the address that counts, so an odd offset into a region that starts at an odd address is fine. */
    @Conformance
    void misalignedTargetEndsInErrorAndIsUnchanged(Node node, Form form) throws Exception {
        Port port = node.loopback();
        for (Atomic atomic : form.supported(node)) {
            int size = atomic.type.size();
            if (size > 1 && (atomic.op == AtomicOp.SUM || atomic.op == CompareOp.SWAP_IF_EQUAL)) {
                Block target = node.block(Memory.ALLOCATED, 32);
                RemoteRegion odd = node.domain
                        .register(target.buffer.span(Block.GUARD + 1, 31), Port.REMOTE_RIGHTS)
                        .remote();

                atomic.start(port, payload(size), Block.blank(size), port.expose(target), size / 2)
                        .fails(INVALID_ARGUMENT);
                atomic.start(port, payload(size), Block.blank(size), odd, 0).fails(INVALID_ARGUMENT);
                target.assertUntouched();
                atomic.start(port, payload(size), Block.blank(size), odd, size - 1)
                        .succeeds();
            }
        }
    }

    @Conformance
    void atomicReadNeedsOnlyTheRightToRead(Node node) throws Exception {
        Port port = node.loopback();
        Buffer readOnly = node.domain
                .buffers()
                .wrap(ByteBuffer.allocateDirect(8).put(0, payload(8)).asReadOnlyBuffer());
        RemoteRegion region =
                node.domain.register(readOnly, Set.of(Access.REMOTE_READ)).remote();

        Operation fetch = port.fetch(AtomicOp.READ, Datatype.UINT64, new byte[8], region, 0);
        fetch.succeeds();
        fetch.block.assertHolds(payload(8));
    }

    @Conformance
    void ticketsFromTwoInitiatorsAreAllDifferent(Pair pair) throws Exception {
        pair.run(
                owner -> {
                    RemoteRegion region = owner.expose(owner.node.block(new byte[8]));
                    owner.share(region);
                    owner.meet();
                    long[] own = drawTickets(owner.node.loopback(), region);
                    long[] all = LongStream.concat(LongStream.of(own), LongStream.of(owner.hear(long[].class)))
                            .sorted()
                            .toArray();
                    assertArrayEquals(LongStream.range(0, 2L * own.length).toArray(), all);
                },
                guest -> {
                    RemoteRegion region = guest.hearRegion();
                    guest.meet();
                    guest.tell(drawTickets(guest, region));
                });
    }

    /** There are enough of them to outrun the path. */
    @Conformance(given = INJECTS)
    void injectFlagFreesTheOperandAtOnce(Node node) throws Exception {
        Port port = node.loopback();
        AtomicModel model = new AtomicModel(Datatype.UINT64);
        Block sum = node.block(model.encode(0));
        RemoteRegion region = port.expose(sum);
        Block operand = node.block(8);
        TransmitFlags flags = TransmitFlags.of(TransmitFlag.INJECT, TransmitFlag.DELIVERY_COMPLETE);
        List<Operation> additions = new ArrayList<>();
        for (int amount = 1; amount <= 1000; amount++) {
            operand.fill(model.encode(amount));
            additions.add(port.start(
                    Kind.ATOMIC,
                    context -> port.endpoint.atomic(
                            port.peer, AtomicOp.SUM, Datatype.UINT64, operand.span, region, 0, flags, context)));
        }

        Operation.allSucceed(additions);
        sum.assertHolds(model.encode(1000 * 1001 / 2));
    }

    private static long[] drawTickets(Port port, RemoteRegion region) throws InterruptedException {
        AtomicModel model = new AtomicModel(Datatype.UINT64);
        long[] tickets = new long[Scale.count(500)];
        for (int i = 0; i < tickets.length; i++) {
            Operation fetch = port.fetch(AtomicOp.SUM, Datatype.UINT64, model.encode(1), region, 0);
            fetch.succeeds();
            tickets[i] = model.decode(fetch.block.contents(), 0);
        }
        return tickets;
    }

    /** The first element goes alone, and the rest in as few operations as the limit allows. */
    private static void applyInChunks(Port port, Atomic atomic, RemoteRegion region) throws InterruptedException {
        List<Element> elements = atomic.elements();
        int from = 0;
        while (from < elements.size()) {
            int count = from == 0 ? 1 : Math.min(atomic.limit(port.node), elements.size() - from);
            List<Element> chunk = elements.subList(from, from + count);
            Operation operation = atomic.start(
                    port,
                    atomic.encode(chunk, Element::operand),
                    atomic.encode(chunk, Element::compare),
                    region,
                    (long) from * atomic.type.size());
            assertSame(port.peer, operation.succeeds().peer());
            if (atomic.form != Form.PLAIN) {
                operation.block.assertHolds(atomic.encode(chunk, Element::target));
            }
            from += count;
        }
    }

    private static void assertApplied(Atomic atomic, Block block) {
        AtomicModel model = new AtomicModel(atomic.type);
        List<Element> elements = atomic.elements();
        byte[] actual = block.contents();
        for (int i = 0; i < elements.size(); i++) {
            Element element = elements.get(i);
            assertEquals(
                    model.show(element.expected),
                    model.show(model.decode(actual, i)),
                    () -> "%s on %s with operand %s and compare %s"
                            .formatted(
                                    atomic,
                                    model.show(element.target),
                                    model.show(element.operand),
                                    model.show(element.compare)));
        }
        block.assertHolds(actual);
    }
}
