package org.fabric.prov.tcp;

import org.fabric.util.endpoint.Source;
import org.fabric.util.transfer.Violation;

/**
 * The receiver's half of flow control, in the extended dialect. A sender pays for each message from a window, and gets
 * the credit back when the endpoint has had room for it. So the reader need not stall when waiting messages reach their
 * limit, and acknowledgements, responses and a hang-up never queue behind a flood.
 */
final class Credits {
    static final int WINDOW = 512 * 1024;

    /** What a waiting message costs its receiver beside its bytes. */
    private static final int OVERHEAD = 512;

    private final Connection connection;
    private final Outbox outbox;
    private int owed;
    private int withheld;

    Credits(Connection connection, Outbox outbox) {
        this.connection = connection;
        this.outbox = outbox;
    }

    /** Returns the price of a message with an eager payload of this length. */
    static int cost(long length) {
        return OVERHEAD + (int) length;
    }

    /** Returns whether a message that the endpoint has refused is to be taken all the same. */
    boolean covers() {
        return connection.isExtended() && connection.hub.host.canOverdraw();
    }

    /** Accounts for a message that has been taken, within the endpoint's limit or beyond it. */
    void charge(long length, boolean beyond) {
        if (!connection.isExtended()) {
            return;
        }
        int cost = cost(length);
        if (owed + withheld + cost > WINDOW) {
            throw new Violation("more messages than it had credit for");
        }
        if (beyond) {
            withheld += cost;
            connection.schedule();
        } else {
            owe(cost);
        }
    }

    boolean isWithholding() {
        return withheld > 0;
    }

    /** Withholds no more than the sender still has waiting, or the flood of another would stop it for good. */
    void reconsider() {
        Source source = connection.source;
        long waiting = connection.hub.host.isAtLimit()
                ? (long) OVERHEAD * source.waitingMessages() + source.waitingBytes()
                : 0;
        if (withheld > waiting) {
            int freed = withheld - (int) waiting;
            withheld -= freed;
            owe(freed);
        }
    }

    /** Returns what is owed, as a receipt leaves anyway. */
    void repay() {
        if (owed > 0) {
            outbox.receipt().credit += owed;
            owed = 0;
        }
    }

    private void owe(int credit) {
        owed += credit;
        if (owed >= WINDOW / 4) {
            repay();
        }
    }
}
