package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.Region;
import org.fabric.util.queue.QueueEntry;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/**
 * One operation, from the call that starts it to the handler that reads its completion; then it is reused. A transport
 * reads what it is to do through the methods of {@link Completion} and those added here. Its superclass is
 * internal.
 */
public final class Operation extends QueueEntry implements Admission {
    static final int TAGGED = 1;
    static final int HAS_DATA = 1 << 1;
    /** A success goes to the queue. */
    static final int REPORTED = 1 << 2;

    static final int COPY_NOW = 1 << 3;
    static final int DELIVERY = 1 << 4;
    static final int FETCHES = 1 << 5;
    /** It counts against the endpoint's limit of transmits. */
    static final int TRANSMIT = 1 << 6;
    /** It counts against the endpoint's limit of receives. */
    static final int RECEIVE = 1 << 7;
    /** It is not the application's, and its failure is not reported. */
    static final int SERVED = 1 << 8;
    /** It waits in a matcher. */
    static final int POSTED = 1 << 9;

    static final int MULTI = 1 << 10;
    /** A multi-receive that takes no more messages, but whose last ones are still arriving. */
    static final int RETIRED = 1 << 11;

    static final int RELEASES = 1 << 12;
    static final int PENDING = 1 << 13;
    static final int MORE = 1 << 14;
    static final int LOCAL = 1 << 15;

    /** It has a counter, a region, a listener, a multi-receive or the operands of an atomic, which its end must see to. */
    static final int ATTACHED = 1 << 16;

    /** A receive that gets its memory when a message matches it. */
    static final int ALLOCATES = 1 << 17;

    /** It repeats a send that has ended already, so its failure is a fault. */
    static final int REPEATED = 1 << 20;

    // The kind is among the flags, since storing a reference costs a fence under some collectors.
    private static final int KIND_SHIFT = 24;
    private static final Kind[] KINDS = Kind.values();

    final Payload payload = new Payload();
    final Payload compare = new Payload();
    final Payload result = new Payload();
    private final Operations owner;

    // Its place in the pool.
    int slot;

    @Nullable
    Operation nextFree;

    int flags;

    @Nullable
    ToolkitCounter counter;

    @Nullable
    Object context;

    @Nullable
    Peer peer;

    long tag;
    long data;
    long length;
    long lostLength;
    long offset;

    @Nullable
    Failure failure;

    @Nullable
    Carrier carrier;

    /** The application's operation that ends with this one. */
    @Nullable
    Operation standsFor;

    /** The target of a transmit, or the source that a receive names. */
    @Nullable
    Source source;

    // Receives.

    long sequence;
    long ignore;
    int maxLength;

    /** Its message's place in the order of arrival. */
    long arrival;

    @Nullable
    HostBuffer allocated;

    @Nullable
    EndListener listener;

    @Nullable
    Operation multiReceive;

    int unfinishedMessages;

    // Reads, writes and atomics.
    long key;
    long remoteAddress;

    @Nullable
    Atomic atomic;

    @Nullable
    Region region;

    /** Follows a receive, wherever {@link #swapReceive} takes it. An operation with one is {@link #ATTACHED}. */
    interface EndListener {
        void movedTo(Operation operation);

        void ended(Operation operation);
    }

    Operation(Operations owner) {
        this.owner = owner;
    }

    /** Returns the memory to send from or to fill; for an atomic, the operands. */
    public Payload payload() {
        return payload;
    }

    /** Returns the values of a comparing atomic. */
    public Payload compare() {
        return compare;
    }

    /** Returns where the earlier values go, if this is an atomic that {@link #fetches()}. */
    public Payload result() {
        return result;
    }

    public Atomic atomic() {
        return requireNonNull(atomic);
    }

    public boolean fetches() {
        return has(FETCHES);
    }

    public long key() {
        return key;
    }

    public long remoteAddress() {
        return remoteAddress;
    }

    /** Returns whether the source memory must be copied before {@link Route#post} returns, or else refused. */
    public boolean mustCopyNow() {
        return has(COPY_NOW);
    }

    /** Returns whether success must wait until the peer has processed the operation. */
    public boolean wantsDelivery() {
        return has(DELIVERY);
    }

    /** Returns whether success need promise only that the source memory is free again. */
    public boolean completesLocally() {
        return (flags & (LOCAL | DELIVERY)) == LOCAL;
    }

    /** Returns whether the transport may hold it until the next operation or the next poll. */
    public boolean hasMore() {
        return has(MORE);
    }

    /** Says who must be told if the operation's memory goes away. A transport that keeps an operation must call it. */
    public void carriedBy(Carrier holder) {
        carrier = holder;
    }

    /** Says that the source memory has been copied, so that closing it no longer affects the operation. */
    public void sourceCopied() {
        payload.clear();
        compare.clear();
    }

    @Override
    public Kind kind() {
        return KINDS[flags >>> KIND_SHIFT];
    }

    @Override
    public Endpoint endpoint() {
        return owner.endpoint();
    }

    @Override
    public @Nullable Object context() {
        return context;
    }

    @Override
    public @Nullable Peer peer() {
        return peer;
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public long lostLength() {
        return lostLength;
    }

    @Override
    public long offset() {
        return offset;
    }

    @Override
    public @Nullable Buffer allocated() {
        return allocated;
    }

    @Override
    public boolean isTagged() {
        return has(TAGGED);
    }

    @Override
    public long tag() {
        return tag;
    }

    @Override
    public boolean hasData() {
        return has(HAS_DATA);
    }

    @Override
    public long data() {
        return data;
    }

    @Override
    public boolean releasesBuffer() {
        return has(RELEASES);
    }

    @Override
    public @Nullable ErrorCode error() {
        return failure == null ? null : failure.code();
    }

    @Override
    public String errorMessage() {
        return failure == null ? "" : failure.message();
    }

    @Override
    public String toString() {
        return kind() + " of " + length + " bytes" + (isTagged() ? " with tag " + tag : "")
                + (failure == null ? "" : ": " + failure.message());
    }

    @Override
    protected void recycle() {
        context = null;
        peer = null;
        failure = null;
        if (has(ALLOCATES)) {
            allocated = null;
        }
        owner.recycle(this);
    }

    @SuppressWarnings("EnumOrdinal") // It never leaves this class.
    void become(Kind kind, int newFlags) {
        flags = kind.ordinal() << KIND_SHIFT | (newFlags & ((1 << KIND_SHIFT) - 1));
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    boolean uses(HostBuffer buffer) {
        return payload.uses(buffer) || compare.uses(buffer) || result.uses(buffer);
    }

    /** Returns the size of the longest message that this receive takes whole. */
    long room() {
        return has(ALLOCATES) ? maxLength : payload.length();
    }

    /** Gives a receive the whole of a buffer that was made for it. */
    void useMemory(HostBuffer memory) {
        payload.clear();
        payload.set(memory, 0, memory.size());
        allocated = has(ALLOCATES) ? memory : null;
    }

    /**
     * Exchanges all that came from the application with another receive. Each keeps its message and its carrier, so a
     * transfer under way goes on into the other's memory, and ends as the other would have.
     */
    void swapReceive(Operation other) {
        Operation spare = new Operation(owner);
        spare.takeReceiveOf(this);
        takeReceiveOf(other);
        other.takeReceiveOf(spare);
    }

    private void takeReceiveOf(Operation other) {
        int moved = REPORTED | RECEIVE | SERVED | ATTACHED | ALLOCATES;
        flags = (flags & ~moved) | (other.flags & moved);
        payload.clear();
        payload.set(other.payload);
        context = other.context;
        counter = other.counter;
        multiReceive = other.multiReceive;
        sequence = other.sequence;
        offset = other.offset;
        maxLength = other.maxLength;
        allocated = other.allocated;
        listener = other.listener;
        if (listener != null) {
            listener.movedTo(this);
        }
    }

    /** Takes on what a message says about itself. */
    void describe(Envelope message) {
        flags |= (message.tagged ? TAGGED : 0) | (message.hasData ? HAS_DATA : 0);
        tag = message.tag;
        data = message.data;
        length = message.length;
    }

    /** Lets go of everything that a completion does not show. */
    void detach() {
        flags &= ~PENDING;
        payload.clear();
        carrier = null;
        source = null;
    }

    /** Lets go of what {@link #ATTACHED} stands for. */
    void dropAttachments() {
        compare.clear();
        result.clear();
        counter = null;
        region = null;
        multiReceive = null;
        listener = null;
    }
}
