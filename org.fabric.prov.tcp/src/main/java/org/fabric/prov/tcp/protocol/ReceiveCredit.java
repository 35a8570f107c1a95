package org.fabric.prov.tcp.protocol;

import java.util.concurrent.TimeUnit;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.progress.Clock;
import org.fabric.util.transfer.Violation;

/**
 * The receiver's half of flow control, in the extended dialect. A sender pays for each message from a window of credit,
 * and gets the credit back once the endpoint has had room for the message. So the receiver need not stop reading when
 * waiting messages reach their limit, and acknowledgements, responses and a hang-up never queue behind a flood.
 */
final class ReceiveCredit {
    /** A sender that is held back gets what is due this often, however little, and so sees that its messages are being taken. */
    private static final long TRICKLE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final TransportHost host;
    private final Clock clock;
    private final Source peer;
    private final ReplyQueue replies;
    private final boolean enabled;

    /** Credit for messages that were taken beyond the endpoint's limit. */
    private int withheld;

    /** What {@link #waitingCost()} was when it was last read. */
    private long lastWaitingCost;

    private long lastTrickleNanos;

    ReceiveCredit(TransportHost host, Source peer, Dialect dialect, ReplyQueue replies) {
        this.host = host;
        this.peer = peer;
        this.replies = replies;
        enabled = dialect.isExtended();
        clock = host.engine().clock();
        lastTrickleNanos = clock.nanoTime();
    }

    /** Accounts for a message that has been taken with so many bytes, within the endpoint's limit or beyond it. */
    void charge(long eagerLength, boolean beyondLimit) {
        if (!enabled) {
            return;
        }
        int cost = Limits.CREDIT_PER_MESSAGE + (int) eagerLength;
        if (replies.owedCredit() + withheld + cost > Limits.CREDIT_WINDOW) {
            throw new Violation("more messages than it had credit for");
        }
        if (beyondLimit) {
            withheld += cost;
            lastWaitingCost = waitingCost();
        } else {
            replies.oweCredit(cost);
        }
    }

    boolean isWithholding() {
        return withheld > 0;
    }

    /**
     * Releases credit for the messages of this peer that the application has received. It releases half of what they
     * have freed, so that the endpoint works its way back within its limit. It never withholds more than the peer still
     * has waiting, or another peer's flood would stop this one for good.
     */
    void releaseWithheld() {
        if (withheld == 0) {
            return;
        }
        long waiting = waitingCost();
        long earned = Math.max((lastWaitingCost - waiting) / 2, withheld - waiting);
        int released = host.isAtLimit() ? (int) Math.min(earned, withheld) : withheld;
        lastWaitingCost = waiting;
        if (released > 0) {
            withheld -= released;
            replies.oweCredit(released);
            trickle();
        }
    }

    /** Returns the memory that the peer's waiting messages take, in units of credit. */
    private long waitingCost() {
        return (long) Limits.CREDIT_PER_MESSAGE * peer.waitingMessages() + peer.waitingBytes();
    }

    private void trickle() {
        long now = clock.nanoTime();
        if (now - lastTrickleNanos >= TRICKLE_NANOS) {
            lastTrickleNanos = now;
            replies.returnCredit();
        }
    }
}
