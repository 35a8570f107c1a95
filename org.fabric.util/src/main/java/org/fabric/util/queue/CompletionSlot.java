package org.fabric.util.queue;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * One element of a completion queue's array, and the view that a handler reads. A plain success is a few primitives
 * and a context.
 *
 * <p>Storing a reference costs a barrier, and under G1 often a fence. So the kind is kept as a number, and the endpoint
 * and the peer, which mostly repeat, are stored only when they change. What the application may want to have collected
 * (its context, an allocated message) is dropped as soon as it has been read.
 */
public final class CompletionSlot implements Completion {
    private static final Kind[] KINDS = Kind.values();
    private static final VarHandle READING;

    static {
        try {
            READING = MethodHandles.lookup().findVarHandle(CompletionSlot.class, "reading", boolean.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private @Nullable Endpoint endpoint;
    private @Nullable Peer peer;
    private @Nullable Peer sender;
    private @Nullable Object context;
    private long tag;
    private long data;
    private long offset;
    private long length;
    private byte kind;
    private boolean tagged;
    private boolean hasData;

    /** Whether a handler has it. The handler's thread clears this without the lock. */
    @SuppressWarnings("UnusedVariable") // It is read through its handle.
    private boolean reading;

    /** Whether any of the following fields is set. */
    private boolean unusual;

    private boolean releasesBuffer;
    private long lostLength;
    private @Nullable Buffer allocated;
    private @Nullable ErrorCode error;
    private @Nullable String errorMessage;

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
    public @Nullable Object context() {
        return context;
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
        return tagged;
    }

    @Override
    public long tag() {
        return tag;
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
    public String toString() {
        return kind() + " of " + length + " bytes" + (tagged ? " with tag " + tag : "")
                + (errorMessage == null ? "" : ": " + errorMessage);
    }

    boolean isBeingRead() {
        return (boolean) READING.getAcquire(this);
    }

    void beginRead() {
        reading = true;
    }

    /** Has a handler read it, and then makes it free for a producer. It needs no lock. */
    void passTo(CompletionHandler handler) {
        try {
            handler.onCompletion(this);
        } finally {
            endRead();
        }
    }

    private void endRead() {
        context = null;
        if (unusual) {
            clearDetails();
        }
        READING.setRelease(this, false);
    }

    private void clearDetails() {
        unusual = false;
        releasesBuffer = false;
        lostLength = 0;
        allocated = null;
        error = null;
        errorMessage = null;
    }
}
