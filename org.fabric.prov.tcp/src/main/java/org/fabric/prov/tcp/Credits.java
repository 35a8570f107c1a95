package org.fabric.prov.tcp;

import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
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

    /** An awaited peer may always have this many messages waiting. */
    private static final int FEW = 4;

    private final Connection connection;
    private final Outbox outbox;
    private int owed;
    private int withheld;
    private int taken;
    private boolean holding;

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
        TransportHost host = connection.hub.host;
        if (connection.isExtended() && host.canOverdraw()) {
            return true;
        }
        if (host.isQueueFull()) {
            return false;
        }
        // What the endpoint waits for may be behind this message, and others' floods must not keep that from it.
        return connection.mustEnd()
                || (connection.isAwaited()
                        && (connection.source.waitingMessages() < FEW
                                || (connection.isExtended() && host.canOverdrawForAnswer())));
    }

    /** Counts a message that has been taken, and that asked for no acknowledgement. */
    void noteTaken() {
        taken++;
    }

    /** Tells the peer when the reader begins or ceases to hold a frame that it cannot pass on. */
    void setHolding(boolean holds) {
        if (holding != holds && connection.isExtended()) {
            holding = holds;
            outbox.receipt();
        }
    }

    /** Fills in what a receipt says about the peer's injects. */
    void stamp(Frame receipt) {
        receipt.detail = taken & InjectTracker.COUNT_MASK;
        receipt.flags = holding ? Header.HOLDS_MORE : 0;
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
