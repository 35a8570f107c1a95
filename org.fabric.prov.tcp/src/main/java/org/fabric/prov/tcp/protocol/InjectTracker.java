package org.fabric.prov.tcp.protocol;

import org.fabric.prov.tcp.wire.FrameHeader;

/**
 * Counts the transmits that have been sent without asking for an acknowledgement, and how many of them the peer is
 * known to have taken. The peer takes them in order, so those in doubt are always the last.
 */
final class InjectTracker {
    private long sent;
    private long taken;
    private long endOffset;
    private boolean peerHoldsMore;

    /** Counts one whose bytes end at an offset in the stream. */
    void countSent(long offset) {
        sent++;
        endOffset = offset;
    }

    long sent() {
        return sent;
    }

    /** Returns the offset in the stream at which the last one ends. */
    long endOffset() {
        return endOffset;
    }

    /** Hears that the peer has acknowledged a frame which followed so many of them. */
    void confirm(long count) {
        taken = Math.max(taken, count);
    }

    /** Takes the count in an ACK. That has only the low bits, but credit keeps the two ends far closer than they reach. */
    void report(int lowBits, boolean holdsMore) {
        long news = (lowBits - taken) & FrameHeader.DETAIL_MASK;
        if (news <= inDoubt()) {
            taken += news;
        }
        peerHoldsMore = holdsMore;
    }

    long inDoubt() {
        return sent - taken;
    }

    /** Returns whether the peer has read more than it has taken, so that its orderly close would prove nothing. */
    boolean peerHoldsMore() {
        return peerHoldsMore;
    }
}
