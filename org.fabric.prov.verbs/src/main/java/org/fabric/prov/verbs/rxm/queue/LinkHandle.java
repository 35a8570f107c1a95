package org.fabric.prov.verbs.rxm.queue;

import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;

/** What the parts of a link may know of that link, and ask of it. */
public interface LinkHandle {
    /** Returns the peer. */
    Source source();

    /** Returns whether the connection stands, and is not ending. */
    boolean isUp();

    /** Returns whether the link has ended. The packets that had arrived are still offered once after that. */
    boolean hasEnded();

    /** Sends what the link has room for, now. It must not be called while a transfer of the link is advancing. */
    void transmit();

    /** Has the link's queues run at the next progress, because something that waits in them may now go. */
    void schedule();

    /** Has the peer probed for as long as something waits for it. */
    void awaited();

    /** Stops the connection now, and ends the link at the next progress. */
    void cut(Failure why);

    /** Cuts off a libfabric peer because one transfer has to end, for which its protocol has no packet. */
    default void cutForTransfer(Failure why) {
        cut(new Failure(
                why.code(),
                "libfabric cannot be told that a transfer under way has ended, and one was " + why.message()));
    }
}
