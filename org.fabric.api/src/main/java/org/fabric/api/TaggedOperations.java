package org.fabric.api;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Tagged messages, as in fi_tagged(3); they need {@link Capability#TAGGED}. They follow the rules of
 * {@link MessageOperations}, but never match untagged receives, and a receive takes a message only if
 * {@code (messageTag | ignore) == (tag | ignore)}. Where {@code ignore} is 0, matching takes constant time.
 */
@ProviderType
public interface TaggedOperations {
    /** Sends a message. */
    default boolean sendTagged(Peer peer, long tag, Buffer buffer, long offset, long length, @Nullable Object context) {
        return sendTagged(peer, tag, buffer, offset, length, TransmitFlags.NONE, 0, context);
    }

    /** Sends a message; {@code data} goes with it if the flags have {@link TransmitFlag#REMOTE_DATA}. */
    boolean sendTagged(
            Peer peer,
            long tag,
            Buffer buffer,
            long offset,
            long length,
            TransmitFlags flags,
            long data,
            @Nullable Object context);

    /** Sends up to {@link Info#spanLimit()} spans as one message. The list is not kept. */
    boolean sendTagged(Peer peer, long tag, List<Span> spans, TransmitFlags flags, long data, @Nullable Object context);

    /**
     * Sends up to {@link Info#injectSize()} bytes. The buffer is free again at once, and only a failure is reported.
     */
    boolean injectTagged(Peer peer, long tag, Buffer buffer, long offset, long length);

    /** Injects a message with remote completion data. */
    boolean injectTagged(Peer peer, long tag, Buffer buffer, long offset, long length, long data);

    /** Posts a receive for exactly this tag, from any source. */
    default boolean receiveTagged(long tag, Buffer buffer, long offset, long length, @Nullable Object context) {
        return receiveTagged(null, tag, 0, buffer, offset, length, ReceiveFlags.NONE, context);
    }

    /** Posts a receive. {@link ReceiveFlag#MULTI_RECV} needs {@link Capability#TAGGED_MULTI_RECV}. */
    boolean receiveTagged(
            @Nullable Peer source,
            long tag,
            long ignore,
            Buffer buffer,
            long offset,
            long length,
            ReceiveFlags flags,
            @Nullable Object context);

    /** Posts a receive that fills up to {@link Info#spanLimit()} spans in turn. It cannot be a multi-receive. */
    boolean receiveTagged(
            @Nullable Peer source,
            long tag,
            long ignore,
            List<Span> spans,
            ReceiveFlags flags,
            @Nullable Object context);

    /**
     * Posts a receive that has no memory until a message matches it, and then an array of that message's size, which
     * {@link Completion#allocated()} gives. It is reported even under selective completion. If the heap has no room, it
     * ends with {@link ErrorCode#NO_MEMORY}, and the message stays for another receive.
     *
     * @param maxLength the size beyond which a message is truncated
     */
    default boolean receiveTagged(
            @Nullable Peer source, long tag, long ignore, int maxLength, @Nullable Object context) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "this provider's receives cannot allocate their memory");
    }

    /**
     * Looks for the waiting message that such a receive would take. The completion gives its length, tag, data and
     * sender, or {@link ErrorCode#NO_MESSAGE}, or the failure of a named source that has no such message left.
     *
     * @param context also the handle of a claim; then it must not be null, nor the handle of another claim
     */
    boolean peek(@Nullable Peer source, long tag, long ignore, PeekAction action, @Nullable Object context);

    /**
     * Receives the message that was claimed with this context. It is reported even under selective completion.
     *
     * @throws FabricException if there is none
     */
    boolean receiveClaimed(Buffer buffer, long offset, long length, Object context);

    /**
     * Drops the message that was claimed with this context.
     *
     * @throws FabricException if there is none
     */
    boolean discardClaimed(Object context);

    /** What a peek does with the message that it finds. */
    enum PeekAction {
        /** Leaves it waiting. */
        LEAVE,
        /** Sets it aside, where only {@link #receiveClaimed} and {@link #discardClaimed} reach it. */
        CLAIM,
        /** Drops it. Its send succeeds. */
        DISCARD
    }
}
