package org.fabric.api;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * One end of a reliable connection: {@link EndpointType#MSG}. Each operation is that of {@link MessageOperations},
 * {@link RmaOperations} or {@link AtomicOperations}, with the other end as its peer, and is refused as on an
 * {@link RdmEndpoint}.
 *
 * <p>Receives can be posted at once. Transmits are refused until the endpoint is {@linkplain Event.Kind#CONNECTED
 * connected}. Once the connection has failed or ended, pending and new operations end with its error; messages that the
 * endpoint had already taken in can still be received. See also {@link Info#errorsBreakConnection()}.
 *
 * <p>A message of any size may stay with its sender until a receive is posted, and hold up everything behind it.
 */
@ProviderType
public interface MsgEndpoint extends Endpoint {
    /**
     * Returns the other end, which every completion names. It has {@linkplain Peer#hasFailed() failed} once the
     * connection has failed or ended.
     */
    Peer peer();

    /** Sends a message. */
    default boolean send(Buffer buffer, long offset, long length, @Nullable Object context) {
        return send(buffer, offset, length, TransmitFlags.NONE, 0, context);
    }

    /** Sends a message; {@code data} goes with it if the flags have {@link TransmitFlag#REMOTE_DATA}. */
    boolean send(Buffer buffer, long offset, long length, TransmitFlags flags, long data, @Nullable Object context);

    /** Sends up to {@link Info#spanLimit()} spans as one message. The list is not kept. */
    boolean send(List<Span> spans, TransmitFlags flags, long data, @Nullable Object context);

    /**
     * Sends up to {@link Info#injectSize()} bytes. The buffer is free again at once, and only a failure is reported.
     */
    boolean inject(Buffer buffer, long offset, long length);

    /** Injects a message with remote completion data. */
    boolean inject(Buffer buffer, long offset, long length, long data);

    /** Posts a receive. */
    default boolean receive(Buffer buffer, long offset, long length, @Nullable Object context) {
        return receive(buffer, offset, length, ReceiveFlags.NONE, context);
    }

    /** Posts a receive. {@link ReceiveFlag#MULTI_RECV} needs {@link Capability#MULTI_RECV}. */
    boolean receive(Buffer buffer, long offset, long length, ReceiveFlags flags, @Nullable Object context);

    /** Posts a receive that fills up to {@link Info#spanLimit()} spans in turn. It cannot be a multi-receive. */
    boolean receive(List<Span> spans, ReceiveFlags flags, @Nullable Object context);

    /** Writes to a region. */
    default boolean write(
            Buffer buffer, long offset, long length, RemoteRegion region, long regionOffset, @Nullable Object context) {
        return write(buffer, offset, length, region, regionOffset, TransmitFlags.NONE, 0, context);
    }

    /**
     * Writes to a region. With {@link TransmitFlag#REMOTE_DATA}, the peer gets a {@link Completion.Kind#REMOTE_WRITE}.
     */
    boolean write(
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context);

    /** Writes up to {@link Info#spanLimit()} spans, one after another, to a region. The list is not kept. */
    boolean write(
            List<Span> spans,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context);

    /**
     * Writes up to {@link Info#injectSize()} bytes. The buffer is free again at once, and only a failure is reported.
     */
    boolean injectWrite(Buffer buffer, long offset, long length, RemoteRegion region, long regionOffset);

    /** Reads from a region. */
    default boolean read(
            Buffer buffer, long offset, long length, RemoteRegion region, long regionOffset, @Nullable Object context) {
        return read(buffer, offset, length, region, regionOffset, TransmitFlags.NONE, context);
    }

    /** Reads from a region. */
    boolean read(
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);

    /** Reads from a region into up to {@link Info#spanLimit()} spans in turn. The list is not kept. */
    boolean read(
            List<Span> spans, RemoteRegion region, long regionOffset, TransmitFlags flags, @Nullable Object context);

    /** Applies an operation to each element. */
    boolean atomic(
            AtomicOp op,
            Datatype type,
            Span operand,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);

    /** Applies an operation to each element, and puts the earlier values in {@code result}. */
    boolean fetchAtomic(
            AtomicOp op,
            Datatype type,
            Span operand,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);

    /** Replaces each element for which the comparison holds, and puts all the earlier values in {@code result}. */
    boolean compareAtomic(
            CompareOp op,
            Datatype type,
            Span operand,
            Span compare,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);

    /**
     * Ends the connection, or the attempt to make it, after lingering as {@link #close()} does. Unlike a close, it
     * leaves the waiting messages to be received, and gives this end its last event too. It does nothing if the
     * connection has ended.
     *
     * <p>If the domain has other endpoints or a listener, this returns at once, so that a peer which has stopped reading
     * holds up nobody else. New transmits then fail, and the linger goes on in the domain's polls and waits. Close the
     * endpoint when its last event has come, which then takes no time.
     */
    void shutdown();

    /**
     * Ends the connection as {@link #shutdown()} does, but at once, as {@link AddressVector#evict} cuts a peer off. Its
     * pending operations and its last event have {@link ErrorCode#CONNECTION_ABORTED}, and a close then takes no time. It
     * also cuts a shutdown short, and does nothing if the connection has ended.
     */
    default void abort() {
        throw new FabricException(ErrorCode.NOT_IMPLEMENTED, "the provider cannot abort a connection");
    }
}
