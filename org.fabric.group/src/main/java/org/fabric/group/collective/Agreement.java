package org.fabric.group.collective;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Datatype;
import org.fabric.api.SharedMemory;
import org.fabric.group.memory.Elements;
import org.fabric.group.memory.Reducer;
import org.fabric.group.transport.Communicator;
import org.fabric.group.transport.Request;
import org.fabric.group.transport.Tags;
import org.fabric.group.transport.Transport;
import org.fabric.group.transport.Yielder;
import org.jspecify.annotations.Nullable;

/**
 * The round with which every collective starts. Who sends to whom does not depend on the call, so ranks that have made
 * different calls cannot wait for each other in vain, and at the end all of them know. The round is an allreduce, and
 * carries small collectives whole.
 *
 * <p>Where ranks share cores, each wait for a partner costs a switch of processes. So a busy group in shared memory then
 * changes to a star, in which a rank waits once. Rank 0 combines in the order of recursive doubling, so no bit changes.
 *
 * <pre>
 *   0 signature   8 count   16 payload ...
 *   0 CONFLICT    8 unused  16 rank, signature, count   40 another rank, signature, count
 * </pre>
 */
final class Agreement implements AutoCloseable {
    /** Only a group that is used this often repays the setting up of {@link FastBox}es. */
    private static final int CALLS_BEFORE_BOXES = 32;

    /** In a larger star, all would wait too long for rank 0. */
    private static final int MAX_STAR_RANKS = 64;

    private static final int MAX_BYTES = 4096;
    private static final int COUNT = 8;
    private static final int PAYLOAD = 16;

    private static final long CONFLICT = -1;
    private static final int CLAIM_BYTES = 24;
    private static final int CONFLICT_BYTES = PAYLOAD + 2 * CLAIM_BYTES;

    private final Communicator communicator;
    private final Topology topology;
    private final Reducer reducer;
    private final int capacity;
    private final Request request;
    private final Frame ours;

    private @Nullable Neighbor parent;
    private Neighbor[] children = {};
    private Neighbor[] partners = {};

    /** The messages that are yet to be combined. The first is {@link #ours}. */
    private Frame[] stack;

    /** The bytes of this rank's next message. */
    private int length;

    private long calls;
    private long round;
    private @Nullable SharedMemory boxes;

    /** A rank with which this one exchanges a message in each round. */
    private static final class Neighbor {
        final int rank;

        /** How often the top two of the stack are combined once this rank's message is on it. */
        int folds = 1;

        @Nullable
        FastBox box;

        Neighbor(int rank) {
            this.rank = rank;
        }
    }

    /** A message, and its payload as elements of each type. */
    private static final class Frame {
        final ByteBuffer bytes = ByteBuffer.allocateDirect(MAX_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        final Buffer buffer;
        private final Map<Datatype, Elements> payloads = new EnumMap<>(Datatype.class);

        Frame(Buffers buffers) {
            buffer = buffers.wrap(bytes);
            for (Datatype type : Datatype.values()) {
                payloads.put(type, Elements.ofBuffer(buffer, PAYLOAD, MAX_BYTES - PAYLOAD, type));
            }
        }

        Elements payload(Datatype type) {
            return requireNonNull(payloads.get(type));
        }

        long signature() {
            return bytes.getLong(0);
        }

        long count() {
            return bytes.getLong(COUNT);
        }
    }

    Agreement(Communicator communicator, Topology topology, Reducer reducer) {
        this.communicator = communicator;
        this.reducer = reducer;
        this.topology = topology;
        follow(Butterfly.hostsFirst(topology));
        Transport transport = communicator.transport();
        capacity = (Math.min(transport.conditions().injectSize(), MAX_BYTES) - PAYLOAD) & -Long.BYTES;
        request = new Request(communicator);
        ours = new Frame(transport.domain().buffers());
        stack = new Frame[] {ours, new Frame(transport.domain().buffers())};
    }

    /** Comes before each collective. All ranks count alike, even if they disagree. */
    void prepare() {
        if (++calls == CALLS_BEFORE_BOXES) {
            setUpBoxes();
        }
    }

    /** Returns whether a round can carry so many bytes. */
    boolean carries(long bytes) {
        return bytes <= capacity;
    }

    /** Returns once all ranks have made this call. */
    void agree(long signature, long count) {
        run(signature, count, AtomicOp.SUM, Datatype.INT64, 0);
    }

    /** Agrees, and returns whether all ranks have voted yes. */
    boolean vote(long signature, long count, boolean yes) {
        ours.bytes.putLong(PAYLOAD, yes ? 1 : 0);
        run(signature, count, AtomicOp.MIN, Datatype.INT64, 1);
        return ours.bytes.getLong(PAYLOAD) == 1;
    }

    /** Takes a vote that belongs to no call. All ranks must ask at the same point. */
    boolean holdsAtAllRanks(boolean here) {
        return vote(Call.BARRIER.signature(), 0, here);
    }

    /** Agrees, and returns the reduction of all ranks' elements, which is valid until the next round. */
    Elements reduce(long signature, long count, AtomicOp op, Elements contribution) {
        Elements payload = ours.payload(contribution.type());
        int elements = (int) contribution.count();
        Elements.copy(contribution, 0, payload, 0, elements);
        run(signature, count, op, contribution.type(), elements);
        Reducer.normalizeNaNs(payload, elements);
        return payload;
    }

    /** Agrees, and returns {@code total} elements, to which this rank gives its part at an index. Parts do not overlap. */
    Elements assemble(long signature, long count, Elements part, long index, long total) {
        Datatype type = part.type();
        int words = (int) (total * type.size() + Long.BYTES - 1) / Long.BYTES;
        for (int i = 0; i < words; i++) {
            ours.bytes.putLong(PAYLOAD + i * Long.BYTES, 0);
        }
        Elements.copy(part, 0, ours.payload(type), index, part.count());
        // Every bit is zero at all ranks but one, so the sum has no carries.
        run(signature, count, AtomicOp.SUM, Datatype.INT64, words);
        return ours.payload(type);
    }

    Request request() {
        return request;
    }

    @Override
    public void close() {
        if (boxes != null) {
            boxes.close();
        }
    }

    private void follow(Butterfly pattern) {
        parent = pattern.tree.parent == Tree.NO_PARENT ? null : new Neighbor(pattern.tree.parent);
        children = IntStream.of(pattern.tree.children).mapToObj(Neighbor::new).toArray(Neighbor[]::new);
        partners = IntStream.of(pattern.partners).mapToObj(Neighbor::new).toArray(Neighbor[]::new);
    }

    private void formStar(int rounds) {
        follow(Butterfly.star(topology.all));
        for (Neighbor child : children) {
            child.folds = Butterfly.foldsAfter(child.rank, topology.size());
        }
        if (parent == null) {
            Buffers buffers = communicator.transport().domain().buffers();
            stack = Stream.concat(
                            Stream.of(stack),
                            Stream.generate(() -> new Frame(buffers)).limit(rounds))
                    .toArray(Frame[]::new);
        }
    }

    /** Each rank owns the box to its parent, and then those to its higher partners, by round. */
    private void setUpBoxes() {
        int self = communicator.members().self();
        int size = communicator.members().size();
        int each = Integer.SIZE - Integer.numberOfLeadingZeros(size);
        boxes = SharedSegment.open(communicator, this, (long) size * each * FastBox.BYTES);
        if (boxes == null) {
            return;
        }
        ByteBuffer memory = boxes.bytes();
        boolean crowded = communicator.transport().conditions().crowded();
        if (size > 2 && size <= MAX_STAR_RANKS && topology.hosts() == 1 && holdsAtAllRanks(crowded)) {
            formStar(each - 1);
        }
        Yielder yielder = crowded ? new Yielder() : null;
        ObjIntConsumer<Neighbor> connect = (neighbor, index) -> neighbor.box =
                new FastBox(memory.slice(index * FastBox.BYTES, FastBox.BYTES), self < neighbor.rank, yielder);
        if (parent != null) {
            connect.accept(parent, self * each);
        }
        for (Neighbor child : children) {
            connect.accept(child, child.rank * each);
        }
        for (int i = 0; i < partners.length; i++) {
            connect.accept(partners[i], Math.min(self, partners[i].rank) * each + 1 + i);
        }
    }

    private void run(long signature, long count, AtomicOp op, Datatype type, int elements) {
        round++;
        ours.bytes.putLong(0, signature).putLong(COUNT, count);
        length = PAYLOAD + elements * type.size();
        int top = 0;
        for (Neighbor child : children) {
            top = merge(child, top, op, type, elements);
        }
        for (Neighbor partner : partners) {
            send(partner);
            merge(partner, 0, op, type, elements);
        }
        if (parent != null) {
            send(parent);
            length = receive(parent, ours);
        }
        for (int i = children.length - 1; i >= 0; i--) {
            send(children[i]);
        }
        if (ours.signature() == CONFLICT) {
            throw disagreement();
        }
    }

    /**
     * Pushes a neighbor's message on the stack, folds that, and returns its new top. Partners take the operands in opposite
     * orders, which gives the same bits since every reduction commutes.
     */
    private int merge(Neighbor from, int top, AtomicOp op, Datatype type, int elements) {
        Frame theirs = stack[top + 1];
        int received = receive(from, theirs);
        if (ours.signature() == CONFLICT) {
            return 0;
        }
        if (theirs.signature() != ours.signature() || theirs.count() != ours.count() || received != length) {
            noteConflict(from.rank, theirs);
            return 0;
        }
        for (int i = top; i > top - from.folds; i--) {
            Elements payload = stack[i].payload(type);
            reducer.combine(op, payload, stack[i + 1].payload(type), payload, elements);
        }
        return top + 1 - from.folds;
    }

    private void send(Neighbor to) {
        if (to.box == null || !to.box.offer(round, ours.bytes, length)) {
            communicator.initiator().inject(to.rank, Tags.AGREEMENT, ours.buffer, length);
        }
    }

    private int receive(Neighbor from, Frame into) {
        int taken = from.box == null ? FastBox.ABSENT : from.box.take(round, into.bytes, length);
        if (taken != FastBox.ABSENT) {
            return taken;
        }
        communicator.initiator().receive(request, from.rank, Tags.AGREEMENT, 0, into.buffer, 0, MAX_BYTES);
        communicator.waiter().await(request);
        return (int) request.length();
    }

    private void noteConflict(int rank, Frame theirs) {
        length = CONFLICT_BYTES;
        if (theirs.signature() == CONFLICT) {
            ours.bytes.put(0, theirs.bytes, 0, CONFLICT_BYTES);
            return;
        }
        int self = communicator.members().self();
        putClaim(self < rank ? 0 : 1, self, ours);
        putClaim(self < rank ? 1 : 0, rank, theirs);
        ours.bytes.putLong(0, CONFLICT);
    }

    private void putClaim(int place, int rank, Frame call) {
        int at = PAYLOAD + place * CLAIM_BYTES;
        ours.bytes.putLong(at, rank).putLong(at + 8, call.signature()).putLong(at + 16, call.count());
    }

    private Disagreement disagreement() {
        return new Disagreement(claim(0) + ", but " + claim(1));
    }

    private String claim(int place) {
        int at = PAYLOAD + place * CLAIM_BYTES;
        return "rank " + ours.bytes.getLong(at) + " called "
                + Call.describe(ours.bytes.getLong(at + 8), ours.bytes.getLong(at + 16));
    }
}
