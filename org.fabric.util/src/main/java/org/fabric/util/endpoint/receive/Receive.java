package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.operation.OperationIndex;
import org.fabric.util.endpoint.operation.OperationPool;
import org.fabric.util.endpoint.operation.PendingOperation;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.ReceiveTable;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Payload;
import org.fabric.util.queue.CompletionSlot;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/**
 * A receive that needs more than a {@link ReceiveSlot}: it waits in a table, has matched an unexpected or a large
 * message, or belongs to a device. It has two halves. The <i>request</i> came from the application, and the
 * <i>message</i> is what matched it; only {@link #swapRequest} parts them.
 */
sealed class Receive extends PendingOperation permits MultiReceive {
    static final int HAS_MEMORY = -1;

    private final PendingReceives owner;
    private final ReceiveTable.Entry<Receive> entry = new ReceiveTable.Entry<>(this);
    private boolean posted;

    /** The source that it names. */
    @Nullable
    SourceState source;

    long ignore;

    /** Its place in the order of posting. */
    long sequence;

    /** Its message's place in the order of arrival. */
    long arrival;

    /** For one that gets its memory when a message matches, the most that it may get; otherwise {@link #HAS_MEMORY}. */
    int maxLength;

    @Nullable
    HostBuffer allocated;

    @Nullable
    EndListener listener;

    /** The buffer that it was cut from. */
    @Nullable
    MultiReceive parent;

    boolean releasesBuffer;

    private Origin origin = Origin.APPLICATION;
    private long lostLength;

    /** Who has made it. */
    enum Origin {
        /** A call, so it counts against the endpoint's limit. */
        APPLICATION,
        /** A multi-receive, for one message. */
        PART,
        /** The toolkit, for itself. It has no completion. */
        SPOOL
    }

    /** Follows a request, wherever {@link #swapRequest} takes it. */
    interface EndListener {
        void movedTo(Receive receive);

        void ended(Receive receive);
    }

    Receive(OperationPool<? extends Receive> pool, PendingReceives owner) {
        super(pool);
        this.owner = owner;
    }

    void start(Origin newOrigin, boolean isReported, @Nullable ToolkitCounter newCounter, @Nullable Object newContext) {
        begin(Kind.RECEIVE, newCounter, newContext);
        if (origin != newOrigin) {
            origin = newOrigin;
        }
        reported = isReported;
        ignore = 0;
        maxLength = HAS_MEMORY;
        lostLength = 0;
        releasesBuffer = false;
    }

    /** Says which messages it accepts. */
    final void setPattern(@Nullable Peer named, @Nullable SourceState from, boolean isTagged, long newTag, long mask) {
        peer = named;
        source = from;
        tagged = isTagged;
        tag = newTag;
        ignore = mask;
    }

    final void setMemory(HostBuffer buffer, long start, long size) {
        payload.set(buffer, start, size);
        offset = start;
    }

    final void setMemory(Payload memory) {
        payload.set(memory);
        offset = memory.offset();
    }

    /** Gives it the whole of a buffer that was made for it. */
    final void useMemory(HostBuffer memory) {
        payload.clear();
        payload.set(memory, 0, memory.size());
        allocated = allocates() ? memory : null;
    }

    final boolean allocates() {
        return maxLength != HAS_MEMORY;
    }

    /** Returns memory for a message, for a receive that {@link #allocates}. */
    final HostBuffer arrayFor(long messageLength) {
        return newArray((int) Math.min(messageLength, maxLength));
    }

    static HostBuffer newArray(int length) {
        return (HostBuffer) HostBuffers.INSTANCE.wrap(new byte[length]);
    }

    /** Returns the size of the longest message that it takes whole. */
    final long room() {
        return allocates() ? maxLength : payload.length();
    }

    final boolean isPosted() {
        return posted;
    }

    final void postIn(ReceiveTable<Receive> table) {
        table.post(entry, source, tag, ignore);
        posted = true;
        sequence = owner.nextSequence();
        track();
        if (source != null) {
            source.addWaiter();
        }
    }

    final void unpost() {
        entry.remove();
        posted = false;
        if (source != null) {
            source.removeWaiter();
        }
    }

    /** Takes a message. One that is too long is cut to fit, and the receive will end in error. */
    final void match(SourceState from, Envelope message) {
        describe(message);
        peer = owner.peerOf(from, peer);
        sender = from.sender();
        long room = payload.length();
        if (message.length() > room) {
            length = room;
            lostLength = message.length() - room;
            failure = new Failure(
                    ErrorCode.TRUNCATED,
                    "truncated: a message of " + message.length() + " bytes from " + from + " met a receive of " + room
                            + ", so " + lostLength + " bytes were lost; post a larger receive");
        }
    }

    /** Copies the matched message in, and ends. */
    final void fill(MessageBytes bytes) {
        bytes.copyTo(payload, 0, (int) length);
        complete();
    }

    /** Has the matched message fetched. */
    final void fetch(Rendezvous rendezvous) {
        track();
        Rendezvous.Control.start(rendezvous, this);
    }

    final void giveTo(Consumer<Operation> device) {
        track();
        device.accept(this);
    }

    /** Becomes the completion of a peer's write with remote data, which has used it up. */
    final void becomeRemoteWrite() {
        become(Kind.REMOTE_WRITE);
        reported = true;
        counter = null;
        offset = 0;
    }

    /** See {@link Carrier#filled}. */
    final long filled() {
        return carrier == null ? -1 : carrier.filled();
    }

    /** See {@link Carrier#holdBack}. */
    final boolean holdBack(boolean held) {
        return carrier != null && carrier.holdBack(held);
    }

    final void reportPeerOf(Receive other) {
        peer = other.peer;
        sender = other.sender;
    }

    /** A device's receive gets a message only from the source that it names. */
    final void reportNamedSender() {
        sender = peer;
    }

    /**
     * Exchanges requests with another receive. Each keeps its message and its carrier, so a transfer under way goes on
     * into the other's memory, and ends as the other would have.
     */
    final void swapRequest(Receive other) {
        Request mine = new Request(this);
        new Request(other).moveTo(this);
        mine.moveTo(other);
    }

    @Override
    public final void abort(Failure why) {
        if (isPosted()) {
            unpost();
            endUnmatched(why);
        } else {
            super.abort(why);
        }
    }

    /** Ends one that is neither posted nor matched. */
    void endUnmatched(Failure why) {
        fail(why);
    }

    @Override
    public final boolean dependsOn(Object resource) {
        return (isPosted() && resource.equals(source)) || super.dependsOn(resource);
    }

    @Override
    protected final void addKeys(OperationIndex index) {
        super.addKeys(index);
        if (isPosted() && source != null) {
            index.addResource(this, source);
        }
        if (isPosted() && context != null) {
            index.addKey(this, context, owner.scope());
        }
    }

    @Override
    protected final void onLeave() {
        if (origin == Origin.APPLICATION) {
            owner.ended();
        }
    }

    @Override
    protected final void onFailure() {
        lostLength = 0;
    }

    @Override
    protected void finish() {
        if (listener != null) {
            listener.ended(this);
        }
        if (origin == Origin.SPOOL) {
            recycle();
            return;
        }
        if (failure == null && kind() == Kind.RECEIVE) {
            reporter.countReceives(1, length);
        }
        MultiReceive buffer = parent;
        boolean last = buffer != null && buffer.partEnded(this);
        reportAndRecycle();
        if (last) {
            requireNonNull(buffer).complete();
        }
    }

    final void reportAndRecycle() {
        CompletionSlot slot = report(reporter.receiveQueue());
        if (slot != null && (lostLength > 0 || releasesBuffer || allocated != null)) {
            slot.addReceiveDetails(lostLength, releasesBuffer, allocated);
        }
        recycle();
    }

    @Override
    protected final void recycle() {
        source = null;
        allocated = null;
        listener = null;
        parent = null;
        super.recycle();
    }

    @Override
    public final long lostLength() {
        return lostLength;
    }

    @Override
    public final @Nullable Buffer allocated() {
        return allocated;
    }

    @Override
    public final boolean releasesBuffer() {
        return releasesBuffer;
    }

    /** A copy of a receive's request. */
    private static final class Request {
        private final Payload memory = new Payload();
        private final Origin origin;
        private final boolean reported;
        private final @Nullable Object context;
        private final @Nullable ToolkitCounter counter;
        private final long sequence;
        private final long offset;
        private final int maxLength;
        private final @Nullable HostBuffer allocated;
        private final @Nullable MultiReceive parent;
        private final @Nullable EndListener listener;

        Request(Receive from) {
            memory.takeOver(from.payload);
            origin = from.origin;
            reported = from.reported;
            context = from.context;
            counter = from.counter;
            sequence = from.sequence;
            offset = from.offset;
            maxLength = from.maxLength;
            allocated = from.allocated;
            parent = from.parent;
            listener = from.listener;
        }

        void moveTo(Receive to) {
            to.payload.clear();
            to.payload.takeOver(memory);
            to.origin = origin;
            to.reported = reported;
            to.context = context;
            to.counter = counter;
            to.sequence = sequence;
            to.offset = offset;
            to.maxLength = maxLength;
            to.allocated = allocated;
            to.parent = parent;
            to.listener = listener;
            to.track();
            if (listener != null) {
                listener.movedTo(to);
            }
        }
    }
}
