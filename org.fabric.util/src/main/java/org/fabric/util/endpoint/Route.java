package org.fabric.util.endpoint;

import org.fabric.api.FabricException;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.progress.Internal;

/**
 * A transport's path to one {@link Source}. When it refuses, it calls {@link TransportHost#eased()} once it may not.
 */
public interface Route {
    /**
     * Makes contact, so that transmits can be posted and the source's death is noticed. If the source turns out to be
     * gone, it calls {@link TransportHost#fail(Source, Failure)} and returns true.
     *
     * @return false to refuse for now
     * @throws FabricException if a local resource has run out
     */
    boolean connect();

    /** Takes a message that has no operation, copying it before it returns, or returns false to refuse. */
    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length);

    /**
     * Takes a send as {@link #inject} does, if that alone completes it. This spares the send an {@link Operation}.
     * The route then calls {@link org.fabric.util.progress.Engine#followEagerSend}, as its peer may have died long ago.
     *
     * @return false, if the peer will never get the message, to have it sent in the ordinary way
     */
    @Internal
    default boolean sendEager(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        return false;
    }

    /** Takes a send, write, read or atomic, which it must end through its host, or returns false to refuse. */
    boolean post(Operation operation);

    /**
     * Says that the source has become {@linkplain Source#isAwaited() awaited}. A route that must probe to notice a
     * death starts to.
     */
    default void awaited() {}
}
