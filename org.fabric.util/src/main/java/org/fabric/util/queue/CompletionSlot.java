package org.fabric.util.queue;

import static java.util.Objects.requireNonNull;

import org.fabric.api.Buffer;
import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * One element of a completion queue's array, and the view that a handler reads. A plain success is a few primitives
 * and a context.
 *
 * <p>Storing a reference costs a barrier, and under G1 often a fence. So the kind is kept as a number, and the endpoint
 * and the peer, which mostly repeat, are stored only when they change.
 */
public final class CompletionSlot extends QueuedCompletion {
    private static final Kind[] KINDS = Kind.values();
    static final QueuedCompletion[] NO_RUN = {};

    private @Nullable Endpoint endpoint;
    private @Nullable Peer peer;
    private @Nullable Peer sender;
    private long data;
    private byte kind;
    private boolean hasData;

    // These are set only in an unusual one.
    private boolean releasesBuffer;
    private long lostLength;
    private @Nullable Buffer allocated;
    private @Nullable ErrorCode error;
    private @Nullable String errorMessage;

    /** The ring of the run that it stands for, if {@link #isRun}. It is left behind, and stored only when it changes. */
    QueuedCompletion[] run = NO_RUN;

    boolean isRun;

    CompletionSlot() {}

    /** Says what has ended. A producer calls this, {@link #message} and {@link #range} on every slot. */
    @SuppressWarnings({"EnumOrdinal", "ReferenceEquality"}) // The ordinal never leaves this class.
    public CompletionSlot operation(
            Kind newKind, Endpoint newEndpoint, @Nullable Peer newPeer, @Nullable Object newContext) {
        kind = (byte) newKind.ordinal();
        if (endpoint != newEndpoint) {
            endpoint = newEndpoint;
        }
        if (peer != newPeer) {
            peer = newPeer;
        }
        if (newContext != null) {
            context = newContext;
        }
        return this;
    }

    /** Says who sent it. A producer calls this for each kind that can have a {@link #sender()}. */
    @SuppressWarnings("ReferenceEquality")
    public CompletionSlot sentBy(@Nullable Peer newSender) {
        if (sender != newSender) {
            sender = newSender;
        }
        return this;
    }

    public CompletionSlot message(boolean isTagged, long newTag, boolean withData, long newData) {
        tagged = isTagged;
        tag = newTag;
        hasData = withData;
        data = newData;
        return this;
    }

    public CompletionSlot range(long newOffset, long newLength) {
        offset = newOffset;
        length = newLength;
        return this;
    }

    /** Makes it an error. */
    public void fail(ErrorCode code, String message) {
        unusual = true;
        error = code;
        errorMessage = message;
    }

    /** Adds what only some receives have to say. */
    public void addReceiveDetails(long lost, boolean releases, @Nullable Buffer allocatedMessage) {
        unusual = true;
        lostLength = lost;
        releasesBuffer = releases;
        allocated = allocatedMessage;
    }

    @Override
    public Kind kind() {
        return KINDS[kind];
    }

    @Override
    public Endpoint endpoint() {
        return requireNonNull(endpoint);
    }

    @Override
    public @Nullable Peer peer() {
        return peer;
    }

    @Override
    public @Nullable Peer sender() {
        Kind ended = kind();
        return ended == Kind.RECEIVE || ended == Kind.PEEK || ended == Kind.REMOTE_WRITE ? sender : null;
    }

    @Override
    public long lostLength() {
        return lostLength;
    }

    @Override
    public @Nullable Buffer allocated() {
        return allocated;
    }

    @Override
    public boolean hasData() {
        return hasData;
    }

    @Override
    public long data() {
        return data;
    }

    @Override
    public boolean releasesBuffer() {
        return releasesBuffer;
    }

    @Override
    public @Nullable ErrorCode error() {
        return error;
    }

    @Override
    public String errorMessage() {
        return errorMessage == null ? "" : errorMessage;
    }

    @Override
    protected void clearDetails() {
        unusual = false;
        releasesBuffer = false;
        lostLength = 0;
        allocated = null;
        error = null;
        errorMessage = null;
    }
}
