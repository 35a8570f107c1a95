package org.fabric.util.endpoint;

import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * Why an operation ends in error. Unlike an exception it holds no stack, and so keeps no provider's classes loaded.
 *
 * @param code libfabric's code
 * @param message the cause, the numbers and the cure
 */
public record Failure(ErrorCode code, String message) {
    /** Returns what an exception says, without its stack. */
    public static Failure of(FabricException exception) {
        return new Failure(exception.code(), String.valueOf(exception.getMessage()));
    }

    /** Returns the failure of an operation if a copy has failed or the first bytes of its memory have vanished, or else null. */
    public static @Nullable Failure ofMemory(Payload memory, long length) {
        String cause = memory.damage(length);
        if (cause == null) {
            return null;
        }
        return memory.isOnDevice()
                ? new Failure(ErrorCode.IO_ERROR, "its device memory could not be copied: " + cause)
                : new Failure(ErrorCode.INVALID_ARGUMENT, "its buffer is unusable: " + cause);
    }

    /** Returns the failure of an operation that this side gave up. */
    public static Failure canceled(String reason) {
        return new Failure(ErrorCode.CANCELED, "canceled: " + reason);
    }

    /** Returns the failure of an operation whose peer the application has evicted. */
    public static Failure evicted(Address peer) {
        return new Failure(ErrorCode.CONNECTION_ABORTED, "the peer " + peer.withoutSecret() + " was evicted");
    }

    /** Returns the failure of a connected endpoint whose other end has shut down, closed or died. */
    public static Failure disconnected(Address peer, String detail) {
        return new Failure(ErrorCode.PEER_GONE, "peer gone: " + peer.withoutSecret() + " " + detail);
    }

    /** Returns the failure of an operation whose peer has closed or died, or never was there. */
    public static Failure peerGone(Address peer, String detail) {
        return new Failure(
                ErrorCode.PEER_GONE,
                "peer gone: " + peer.withoutSecret() + " " + detail
                        + "; insert its address again to reach a successor");
    }
}
