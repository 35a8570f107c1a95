package org.fabric.api;

import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A step in the life of a connection. Immutable.
 *
 * <p>Unless it is closed first, a {@link MsgEndpoint} gets either {@link Kind#CONNECTED} and later
 * {@link Kind#SHUTDOWN}, or {@link Kind#FAILED} alone.
 */
@ProviderType
public interface Event {
    /** Returns what happened. */
    Kind kind();

    /**
     * Returns the request to accept or reject.
     *
     * @throws FabricException unless the kind is {@link Kind#REQUESTED}
     */
    ConnectionRequest request();

    /**
     * Returns the endpoint that it happened to, which may have been closed since.
     *
     * @throws FabricException if the kind is {@link Kind#REQUESTED}
     */
    MsgEndpoint endpoint();

    /** Returns a copy of the private data that the peer gave when it connected, accepted or rejected; else no bytes. */
    byte[] data();

    /** Returns why a connection failed or ended, or null for other kinds. */
    @Nullable
    ErrorCode error();

    /** Returns the cause of the error with its numbers, or empty text. */
    String errorMessage();

    /** Throws the error, if there is one, as a {@link FabricException}. */
    default void throwIfFailed() {
        ErrorCode error = error();
        if (error != null) {
            throw new FabricException(error, errorMessage());
        }
    }

    /** What an event says. Later releases may add kinds, for objects that they add. */
    enum Kind {
        /** A peer asks a {@link PassiveEndpoint} for a connection. */
        REQUESTED,
        /** The endpoint can transmit from now on. */
        CONNECTED,
        /**
         * No connection came about: {@link ErrorCode#CONNECTION_REFUSED} if the peer rejected it or nobody listens,
         * {@link ErrorCode#TIMED_OUT} after {@code FI_CONNECT_TIMEOUT_MS}, or another error.
         */
        FAILED,
        /**
         * The connection has ended: {@link ErrorCode#SHUT_DOWN} if this side ended it, {@link ErrorCode#PEER_GONE} if
         * the peer did or has died, or the error that broke it.
         */
        SHUTDOWN
    }
}
