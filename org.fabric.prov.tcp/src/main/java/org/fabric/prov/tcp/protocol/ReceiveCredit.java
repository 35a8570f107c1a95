package org.fabric.prov.tcp.protocol;

import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;

/**
 * The receiver's half of flow control, in the extended dialect. A sender pays for each message from a window of credit,
 * and gets the credit back once the endpoint has had room for the message. So the receiver need not stop reading when
 * waiting messages reach their limit, and acknowledgements, responses and a hang-up never queue behind a flood.
 */
final class ReceiveCredit {
    /** Credit for messages that need no acknowledgement is collected until it is worth a frame of its own. */
    private static final int RETURN_THRESHOLD = Limits.CREDIT_WINDOW / 4;

    private final TransportHost host;
    private final Source peer;
    private final ReplyQueue replies;
    private final boolean enabled;

    /** Credit that the next ACK can return. */
    private int owed;

    /** Credit for messages that were taken beyond the endpoint's limit. */
    private int withheld;

    ReceiveCredit(TransportHost host, Source peer, Dialect dialect, ReplyQueue replies) {
        this.host = host;
        this.peer = peer;
        this.replies = replies;
        enabled = dialect.isExtended();
    }

    /** Accounts for a message that has been taken with so many bytes, within the endpoint's limit or beyond it. */
    void charge(long eagerLength, boolean beyondLimit) {
        if (!enabled) {
            return;
        }
        int cost = Limits.CREDIT_PER_MESSAGE + (int) eagerLength;
        if (owed + withheld + cost > Limits.CREDIT_WINDOW) {
            throw new Violation("more messages than it had credit for");
        }
        if (beyondLimit) {
            withheld += cost;
        } else {
            owe(cost);
        }
    }

    boolean isWithholding() {
        return withheld > 0;
    }

    /** Withholds no more than this peer still has waiting. Otherwise another peer's flood would stop this one for good. */
    void releaseWithheld() {
        long waiting =
                host.isAtLimit() ? (long) Limits.CREDIT_PER_MESSAGE * peer.waitingMessages() + peer.waitingBytes() : 0;
        if (withheld > waiting) {
            int freed = withheld - (int) waiting;
            withheld -= freed;
            owe(freed);
        }
    }

    /** Queues all that is owed, however little, because an ACK leaves anyway. */
    void returnOwed() {
        if (owed > 0) {
            replies.returnCredit(owed);
            owed = 0;
        }
    }

    private void owe(int credit) {
        owed += credit;
        if (owed >= RETURN_THRESHOLD) {
            returnOwed();
        }
    }
}
