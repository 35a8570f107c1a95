package org.fabric.prov.tcp;

/**
 * Counts the messages that a connection has sent without asking for an acknowledgement, and how many of them the peer
 * is known to have taken. They are taken in order, so those in doubt are always the last.
 */
final class InjectTracker {
    /** A receipt has room for the low bits of the count, and credit keeps the two ends far closer than that. */
    static final int COUNT_MASK = 0xffff;

    private long sent;
    private long taken;
    private boolean peerHoldsMore;

    void noteSent() {
        sent++;
    }

    long sent() {
        return sent;
    }

    /** Hears that the peer has acknowledged a frame which followed so many of them. */
    void confirm(long count) {
        taken = Math.max(taken, count);
    }

    /** Takes the count in a receipt, and whether the peer has read more from its socket than it has taken. */
    void report(int lowBits, boolean holdsMore) {
        long news = (lowBits - taken) & COUNT_MASK;
        if (news <= inDoubt()) {
            taken += news;
        }
        peerHoldsMore = holdsMore;
    }

    long inDoubt() {
        return sent - taken;
    }

    /** Returns whether an orderly end of the stream would not show that the peer has taken everything. */
    boolean peerHoldsMore() {
        return peerHoldsMore;
    }
}
