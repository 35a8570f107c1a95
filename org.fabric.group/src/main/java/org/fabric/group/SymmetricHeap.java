package org.fabric.group;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.ClosedException;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.Domain;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.group.collective.Call;
import org.fabric.group.transport.Communicator;
import org.fabric.group.transport.Request;
import org.fabric.group.transport.Transfer;
import org.jspecify.annotations.Nullable;

/**
 * Memory of one size at every rank of a group, which any rank reaches by a rank and an offset in bytes. The target takes
 * no part: while it computes, a thread of the library serves it, after a delay of some milliseconds.
 *
 * <p>An operation has taken effect when it returns, or when its future completes. So a put that is followed by an atomic
 * or a barrier is visible to whoever sees that. Atomics are atomic with respect to each other, but not to puts or to the
 * accessors of {@link #local()}. Their offsets must be multiples of their elements' size.
 */
public final class SymmetricHeap implements AutoCloseable {
    private static final Set<Access> RIGHTS = Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE);

    // What each rank tells the others: the size that it asked for, its error number or 0, and its region's base and
    // key.
    private static final int FIELDS = 4;
    private static final int ERROR = 1;
    private static final int BASE = 2;
    private static final int KEY = 3;

    /** A peer's write ends no wait, so {@link #waitUntil} looks at intervals that grow to this. */
    private static final long MAX_LOOK_NANOS = 1_000_000;

    private static final long FIRST_LOOK_NANOS = 500;

    private final Communicator communicator;
    private final Buffer local;
    private final long[] regions;
    private final Consumer<SymmetricHeap> onClose;
    private volatile boolean closed;

    private SymmetricHeap(Communicator communicator, Buffer local, long[] regions, Consumer<SymmetricHeap> onClose) {
        this.communicator = communicator;
        this.local = local;
        this.regions = regions;
        this.onClose = onClose;
    }

    static SymmetricHeap allocate(
            Communicator communicator, Sequencer sequencer, long bytes, Consumer<SymmetricHeap> onClose) {
        if (bytes <= 0) {
            throw FabricException.invalid("a heap cannot have %d bytes", bytes);
        }
        Domain domain = communicator.transport().domain();
        Buffer local = null;
        FabricException failure = null;
        long[] own = {bytes, 0, 0, 0};
        try {
            local = domain.buffers().allocate(bytes);
            RemoteRegion region = domain.register(local, RIGHTS).remote();
            own[BASE] = region.base();
            own[KEY] = region.key();
        } catch (FabricException e) {
            failure = e;
            own[ERROR] = e.code().code();
        }
        try {
            long[] regions = sequencer.survey(Call.ALLOCATE_HEAP, own);
            checkAll(regions, failure);
            return new SymmetricHeap(communicator, requireNonNull(local), regions, onClose);
        } catch (RuntimeException e) {
            if (local != null) {
                local.close();
            }
            throw e;
        }
    }

    private static void checkAll(long[] regions, @Nullable FabricException own) {
        for (int at = 0; at < regions.length; at += FIELDS) {
            if (regions[at] != regions[0]) {
                throw FabricException.invalid(
                        "the ranks disagree: rank 0 asks for a heap of %d bytes, but rank %d for %d",
                        regions[0], at / FIELDS, regions[at]);
            }
            if (regions[at + ERROR] != 0) {
                ErrorCode code = ErrorCode.of((int) regions[at + ERROR]);
                String why = own == null ? code.symbol() : own.getMessage();
                throw new FabricException(
                        code,
                        "rank %d cannot have a heap of %d bytes: %s".formatted(at / FIELDS, regions[0], why),
                        own);
            }
        }
    }

    /** Returns this rank's part. It closes with the heap. */
    public Buffer local() {
        return local;
    }

    /** Copies data into a rank's part. */
    public void put(int rank, long offset, Data data) {
        write(rank, offset, data).run();
    }

    /** Starts {@link #put}. Those that are pending together take effect in any order. */
    public CompletableFuture<Void> putAsync(int rank, long offset, Data data) {
        return write(rank, offset, data).promise(request -> null);
    }

    /** Fills data from a rank's part. */
    public void get(int rank, long offset, Data data) {
        read(rank, offset, data).run();
    }

    /** Starts {@link #get}. */
    public CompletableFuture<Void> getAsync(int rank, long offset, Data data) {
        return read(rank, offset, data).promise(request -> null);
    }

    /** Combines each element, atomically, with the one at its place in a rank's part. */
    public void accumulate(int rank, long offset, Data data, Reduction reduction) {
        Datatype type = data.type();
        AtomicOp op = reduction.on(type);
        RemoteRegion region = region(rank, offset, data.elements.bytes(), type.size());
        int most = communicator.transport().domain().maxAtomicCount(op, type);
        if (most == 0) {
            throw new FabricException(
                    ErrorCode.NOT_SUPPORTED, "the provider has no atomic " + reduction + " of " + type);
        }
        for (long done = 0; done < data.count(); done += most) {
            long target = offset + done * type.size();
            Transfer.from(
                            communicator,
                            data.elements.slice(done, Math.min(most, data.count() - done)),
                            (request, buffer, at, length) -> communicator
                                    .initiator()
                                    .start(
                                            request,
                                            rank,
                                            (endpoint, peer, context) -> endpoint.atomic(
                                                    peer,
                                                    op,
                                                    type,
                                                    buffer.span(at, length),
                                                    region,
                                                    target,
                                                    TransmitFlags.DELIVERY_COMPLETE,
                                                    context)))
                    .run();
        }
    }

    /** Adds to a rank's 8 bytes atomically, and returns their earlier value. */
    public long fetchAdd(int rank, long offset, long amount) {
        return fetch(rank, offset, AtomicOp.SUM, amount, 0);
    }

    /** Replaces a rank's 8 bytes atomically, and returns their earlier value. */
    public long swap(int rank, long offset, long value) {
        return fetch(rank, offset, AtomicOp.WRITE, value, 0);
    }

    /** Replaces a rank's 8 bytes atomically if they have the expected value, and returns their earlier value. */
    public long compareAndSwap(int rank, long offset, long expected, long value) {
        return fetch(rank, offset, null, value, expected);
    }

    /**
     * Waits until 8 bytes of this rank's part meet a condition, and returns them. Other ranks should change them by
     * atomics, since a put may be seen half done.
     */
    public long waitUntil(long offset, LongPredicate condition) {
        region(communicator.members().self(), offset, Long.BYTES, Long.BYTES);
        for (long nanos = FIRST_LOOK_NANOS; ; nanos = Math.min(nanos + nanos / 4, MAX_LOOK_NANOS)) {
            // Asked first, because the last rank may change the value just before it leaves.
            boolean deserted = nanos == MAX_LOOK_NANOS && communicator.isDeserted();
            long value = local.getLong(offset);
            VarHandle.acquireFence();
            if (condition.test(value)) {
                return value;
            }
            if (deserted) {
                throw new FabricException(ErrorCode.PEER_GONE, "all other ranks have left the group");
            }
            communicator.waiter().pause(Duration.ofNanos(nanos));
        }
    }

    /** Frees this rank's part at once. Call a barrier first, or the accesses of slower ranks fail. */
    @Override
    public void close() {
        closed = true;
        local.close();
        onClose.accept(this);
    }

    private Transfer write(int rank, long offset, Data data) {
        RemoteRegion region = region(rank, offset, data.elements.bytes(), 1);
        return Transfer.from(
                communicator,
                data.elements,
                (request, buffer, at, length) -> communicator
                        .initiator()
                        .start(
                                request,
                                rank,
                                (endpoint, peer, context) -> endpoint.write(
                                        peer,
                                        buffer,
                                        at,
                                        length,
                                        region,
                                        offset,
                                        TransmitFlags.DELIVERY_COMPLETE,
                                        0,
                                        context)));
    }

    private Transfer read(int rank, long offset, Data data) {
        RemoteRegion region = region(rank, offset, data.elements.bytes(), 1);
        return Transfer.into(
                communicator,
                data.writable(),
                (request, buffer, at, length) -> communicator
                        .initiator()
                        .start(
                                request,
                                rank,
                                (endpoint, peer, context) ->
                                        endpoint.read(peer, buffer, at, length, region, offset, context)));
    }

    /** Without an operation, it compares and swaps. */
    private long fetch(int rank, long offset, @Nullable AtomicOp op, long operand, long expected) {
        RemoteRegion region = region(rank, offset, Long.BYTES, Long.BYTES);
        Buffer words = communicator.transport().domain().buffers().wrap(new byte[3 * Long.BYTES]);
        Span value = words.span(0, Long.BYTES);
        Span compare = words.span(Long.BYTES, Long.BYTES);
        Span result = words.span(2 * Long.BYTES, Long.BYTES);
        words.putLong(value.offset(), operand);
        words.putLong(compare.offset(), expected);
        Request request = new Request(communicator);
        communicator.check();
        communicator
                .initiator()
                .start(
                        request,
                        rank,
                        (endpoint, peer, context) -> op == null
                                ? endpoint.compareAtomic(
                                        peer,
                                        CompareOp.SWAP_IF_EQUAL,
                                        Datatype.INT64,
                                        value,
                                        compare,
                                        result,
                                        region,
                                        offset,
                                        TransmitFlags.NONE,
                                        context)
                                : endpoint.fetchAtomic(
                                        peer,
                                        op,
                                        Datatype.INT64,
                                        value,
                                        result,
                                        region,
                                        offset,
                                        TransmitFlags.NONE,
                                        context));
        communicator.waiter().await(request);
        return words.getLong(result.offset());
    }

    private RemoteRegion region(int rank, long offset, long length, int alignment) {
        if (closed) {
            throw new ClosedException("the heap is closed");
        }
        int at = communicator.members().checkRank(rank) * FIELDS;
        Span.check(offset, length, local.size());
        if (offset % alignment != 0) {
            throw FabricException.invalid("the offset %d is not a multiple of %d", offset, alignment);
        }
        return new RemoteRegion(regions[at + BASE], regions[at + KEY], local.size());
    }
}
