package org.fabric.util.endpoint;

import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Moves one source's traffic from a peer path that is ending to the owner's own transport, which needs to know nothing
 * of it. The two ends of the path agree on a cut: what lies before it has been matched or served, and what lies behind
 * is posted again, in order, as ordinary operations.
 *
 * <p>That leaves large messages that were matched, or have their place in the matcher, but whose bytes have not all
 * come. The receiver {@linkplain #suspend suspends} each under a ticket, and the sender {@linkplain #resume resumes} it
 * as a message whose tag is that ticket.
 */
@Internal
public interface Handover {
    /** The size of the longest message that a peer path may carry whole, and report as sent before it is read. */
    int MAX_SMALL = 8 << 10;

    /** Keeps an announced message's place, or the receive that has taken it, until its sender resumes it. */
    void suspend(long ticket, long messageLength, Rendezvous announced, @Nullable Operation receive);

    /** Keeps a small message from behind the cut, in case its sender does not live to send it again. */
    void salvage(Envelope envelope, byte[] bytes);

    /** Follows the last {@link #salvage}, with the number of small messages that the path has delivered. */
    void awaitSalvaged(long delivered);

    /** Sends the bytes of a message that the receiver has suspended; with no operation, tells it that they are gone. */
    void resume(long ticket, @Nullable Operation send);

    /** Sends a message again that was reported as sent, but lies behind the cut. A failure is reported, as a fault. */
    void resend(Envelope envelope, byte[] bytes);

    /** Starts an operation again whose source memory had been copied: its payload, and then any values to compare. */
    void repost(Operation operation, byte[] copied);

    /** Ends a send whose message lies before the cut. */
    void complete(Operation send);

    /** Starts an operation again, from its beginning. */
    void repost(Operation operation);

    /** Switches to the owner's route, and posts everything on it. Call it once the path has let go of the source. */
    void finish();
}
