package org.fabric.prov.verbs.rxm;

import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.transfer.Violation;

/**
 * The flow control of one connection: a credit is a receive that the other end has posted.
 *
 * <p>The last credit is for returning credits. Under the extension, requests leave a few more, so that a peer which
 * holds requests back still hears replies.
 */
final class Credits {
    private static final int KEPT_FOR_REPLIES = 4;
    private static final long MAX_CREDITS = 1 << 24;

    private final int depth;
    private final boolean enabled;
    private final boolean extended;

    /** What this end may spend. */
    private long own;

    /** What the peer has, or will have once the updates on their way arrive. */
    private int granted;

    /** Posted receives that the peer has not been told of. */
    private int owed;

    private Credits(int depth, boolean enabled, boolean extended, long own, int granted) {
        this.depth = depth;
        this.enabled = enabled;
        this.extended = extended;
        this.own = own;
        this.granted = granted;
        owed = depth - granted;
    }

    /** Both ends know from the greetings how many receives the other has. */
    static Credits extended(int depth, int peerDepth) {
        return new Credits(depth, true, true, peerDepth, depth);
    }

    /** libfabric starts from one credit. If it uses none, the device repeats a send that finds no receive. */
    static Credits plain(int depth, boolean enabled) {
        return new Credits(depth, enabled, false, 1, 1);
    }

    boolean allow(PacketType type) {
        return !enabled || own > (extended && type.isRequest() ? KEPT_FOR_REPLIES : type == PacketType.CREDIT ? 0 : 1);
    }

    void spend() {
        own--;
    }

    void add(long count) {
        if (count < 0 || count > MAX_CREDITS - Math.max(own, 0)) {
            throw new Violation("%s more credits", Long.toUnsignedString(count));
        }
        own += count;
    }

    /** Counts a packet that has used up a receive. */
    void arrived() {
        granted--;
    }

    void reposted() {
        owed++;
    }

    /** Returns whether an update should go ahead of another packet. */
    boolean isUpdateWorthwhile() {
        return enabled && 2 * owed >= depth;
    }

    /**
     * Returns whether an update should go even on its own. libfabric gets that only when it has run out: a packet that
     * it has not read when it closes makes it use the connection that it has just freed.
     */
    boolean isUpdateDue() {
        return (extended && isUpdateWorthwhile()) || (enabled && granted <= 1 && owed > Math.max(granted, 0));
    }

    /** Returns the credits for an update that is being sent. */
    int grant() {
        int count = owed;
        granted += count;
        owed = 0;
        return count;
    }
}
