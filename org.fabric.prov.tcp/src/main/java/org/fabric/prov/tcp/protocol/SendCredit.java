package org.fabric.prov.tcp.protocol;

import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.transfer.Violation;

/** The sender's half of flow control: the credit from which it pays for each message. See {@link ReceiveCredit}. */
final class SendCredit {
    private final boolean enabled;
    private int available = Limits.CREDIT_WINDOW;
    private long granted;

    SendCredit(Dialect dialect) {
        enabled = dialect.isExtended();
    }

    /** Pays for a message that brings so many bytes with it, or returns false if it must wait. */
    boolean tryPay(long eagerLength) {
        if (!enabled) {
            return true;
        }
        long cost = Limits.CREDIT_PER_MESSAGE + eagerLength;
        if (cost > available) {
            return false;
        }
        available -= (int) cost;
        return true;
    }

    /** Takes back the payment for a message that was not sent after all. */
    void refund(long eagerLength) {
        if (enabled) {
            available += Limits.CREDIT_PER_MESSAGE + (int) eagerLength;
        }
    }

    /** Takes credit that the peer has returned. */
    void grant(int bytes) {
        int owed = Limits.CREDIT_WINDOW - available;
        if (bytes < 0 || bytes > owed) {
            throw new Violation("%d bytes of credit, where it owed %d", bytes, owed);
        }
        available += bytes;
        granted += bytes;
    }

    /** Returns all the credit that the peer has ever returned. It grows as the peer takes messages. */
    long granted() {
        return granted;
    }
}
