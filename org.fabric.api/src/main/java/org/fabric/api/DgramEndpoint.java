package org.fabric.api;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * An unreliable unconnected endpoint: {@link EndpointType#DGRAM}. Its calls need {@link Capability#MSG}.
 *
 * <p>A datagram has at most {@link Info#maxMessageSize()} bytes, and arrives whole or not at all. <b>Nothing promises
 * that it arrives</b>, or that it keeps its place among others, and nobody is told of a loss. A send's success means
 * only that the datagram has left. A dead peer is never noticed, so a send to one succeeds too.
 *
 * <p>A datagram goes to the oldest receive. One that finds none may wait for the next, or may be dropped. One that is
 * longer than its receive fills it, and the receive ends with {@link ErrorCode#TRUNCATED}. A buffer holds only the
 * application's bytes: no room need be left for a device's headers. With {@link Capability#SOURCE}, a completion names
 * a sender whose address was inserted before the datagram arrived.
 *
 * <p>Each call returns whether it was accepted. An endpoint refuses while its queue is full, and while
 * {@link Info#transmitQueueSize()} sends and injects or {@link Info#receiveQueueSize()} receives are pending.
 */
@ProviderType
public interface DgramEndpoint extends Endpoint {
    /** Sends a datagram. */
    default boolean send(Peer peer, Buffer buffer, long offset, long length, @Nullable Object context) {
        return send(peer, buffer, offset, length, TransmitFlags.NONE, context);
    }

    /**
     * Sends a datagram.
     *
     * @throws FabricException {@link ErrorCode#BAD_FLAGS} for {@link TransmitFlag#DELIVERY_COMPLETE} and
     *     {@link TransmitFlag#REMOTE_DATA}
     */
    boolean send(Peer peer, Buffer buffer, long offset, long length, TransmitFlags flags, @Nullable Object context);

    /** Sends up to {@link Info#spanLimit()} spans as one datagram, with the same flags. The list is not kept. */
    boolean send(Peer peer, List<Span> spans, TransmitFlags flags, @Nullable Object context);

    /**
     * Sends up to {@link Info#injectSize()} bytes. The buffer is free again at once, and only a local failure is
     * reported.
     */
    boolean inject(Peer peer, Buffer buffer, long offset, long length);

    /** Posts a receive for a datagram from any sender. */
    default boolean receive(Buffer buffer, long offset, long length, @Nullable Object context) {
        return receive(buffer, offset, length, ReceiveFlags.NONE, context);
    }

    /** Posts a receive. {@link ReceiveFlag#MULTI_RECV} needs {@link Capability#MULTI_RECV}. */
    boolean receive(Buffer buffer, long offset, long length, ReceiveFlags flags, @Nullable Object context);

    /** Posts a receive that fills up to {@link Info#spanLimit()} spans in turn. It cannot be a multi-receive. */
    boolean receive(List<Span> spans, ReceiveFlags flags, @Nullable Object context);
}
