package org.fabric.prov.verbs.rxm.queue;

import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.endpoint.Failure;
import org.jspecify.annotations.Nullable;

/**
 * Where a link's reads, writes and memory windows go: to an {@link RdmaQueuePair} between two of our endpoints, and to the
 * connection's own queue pair where the peer is libfabric.
 *
 * <p>A long message is announced on the connection, and the announcement could overtake the binding of the message's
 * windows on another pair. So it carries a <i>mark</i>, from which the receiver can tell when those bindings are in force.
 */
public interface RdmaPath {
    /** Returns the queue to post to, or null if there is none now. */
    @Nullable
    SendQueue sendQueue();

    /** Returns whether there will never be a queue, so that transfers must go in packets. */
    boolean isGivenUp();

    /** Returns whether the peer's device serves reads. */
    boolean canRead();

    /** Returns whether the link's requests have to wait until the path is ready. */
    boolean holdsRequestsBack();

    /** Follows the bindings of one message with what the peer needs to learn of them. Returns false if there is no room. */
    boolean confirmBindings();

    /** Returns the mark for a message that is announced now. */
    long mark();

    /** Returns whether the windows behind a peer's mark were bound on a queue pair that has been lost since. */
    boolean isStale(long mark);

    /** Returns whether the windows behind a peer's mark, which is not stale, are bound. */
    boolean isBound(long mark);

    /** Keeps the device from the memory of every read and write that it has been given, from now on. */
    void stop(Failure why);

    /** See {@link QueuePair#packetsSent()}. */
    long packetsSent();
}
