package org.fabric.prov.verbs.rxm.queue;

import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.transfer.Violation;

/**
 * The flow control of one connection. A credit stands for a receive that the other end has posted, and each packet
 * spends one.
 *
 * <p>The last credit is kept for an update, the packet that returns credits. Under the extension, requests leave a few
 * more unspent, so that replies still reach a peer which is holding requests back.
 */
final class Credits {
    private static final int KEPT_FOR_REPLIES = 4;
    private static final long MAX_CREDITS = 1 << 24;

    private final int depth;
    private final boolean enabled;
    private final boolean extended;

    /** The credits that this end may spend. */
    private long own;

    /** The credits that the peer has, or will have once the updates on their way arrive. */
    private int granted;

    /** The posted receives that the peer has not been told of. */
    private int owed;

    private Credits(int depth, boolean enabled, boolean extended, long own, int granted) {
        this.depth = depth;
        this.enabled = enabled;
        this.extended = extended;
        this.own = own;
        this.granted = granted;
        owed = depth - granted;
    }

    /** Both ends know from the handshake how many receives the other has. */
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
     * Returns whether an update should go even on its own. libfabric gets such an update only when it has run out of
     * credits, because it can crash if the connection closes while it has a packet unread.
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
