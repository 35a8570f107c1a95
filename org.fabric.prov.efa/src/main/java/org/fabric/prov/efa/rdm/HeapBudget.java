package org.fabric.prov.efa.rdm;

import java.util.Comparator;
import org.fabric.util.transfer.Violation;

/**
 * The heap that one endpoint holds for its peers beside the matcher's account, and its limits. The device acknowledges
 * a packet before anyone has seen it, so a packet cannot be refused alone: all that can be done is to turn every sender
 * away, or to give one up.
 */
final class HeapBudget {
    /** What a peer's access costs while it is being served. */
    static final int ACCESS_BYTES = 512;

    private static final long MIB = 1 << 20;

    private final Links links;

    /** How much may wait for the application, from all peers together. Credits keep each to a small part of it. */
    private final long waitingLimit;

    /** How much of that may be from peers that take no credits, or that have gone. */
    private final long uncreditedLimit;

    /** Leaves room for what is under way, or out of order, when the device starts to turn senders away. */
    private final long ceiling;

    /** The peers' requests that wait, and the replies to them. */
    private long held;

    /** This endpoint's own packets that wait to be sent again. */
    private long parked;

    HeapBudget(Links links, long unexpectedLimit) {
        this.links = links;
        long heap = Runtime.getRuntime().maxMemory();
        waitingLimit = Math.min(64 * MIB, heap / 8);
        uncreditedLimit = Math.min(waitingLimit, Math.max(4 * MIB, unexpectedLimit / 4));
        ceiling = waitingLimit + Math.min(128 * MIB, heap / 4);
    }

    /** Returns whether the requests that wait for the application are so many that no more may arrive. */
    boolean isCongested(long credited, long uncredited) {
        return uncredited > uncreditedLimit || credited + uncredited > waitingLimit;
    }

    void hold(Link link, long bytes) {
        link.heldBytes += bytes;
        held += bytes;
    }

    /**
     * Makes room for more bytes of a peer, by giving up the peers that hold most.
     *
     * @throws Violation if this peer is one of them
     */
    void makeRoom(Link link, long bytes) {
        while (held + bytes > ceiling) {
            Violation excess =
                    new Violation("the largest part of more than %d bytes of requests that had to wait", ceiling);
            Link largest = links.all().stream()
                    .filter(other -> !other.hasFailed())
                    .max(Comparator.comparingLong(other -> other.heldBytes))
                    .orElse(link);
            if (largest.heldBytes <= link.heldBytes + bytes) {
                throw excess;
            }
            largest.violated(excess);
        }
    }

    void park(long bytes) {
        parked += bytes;
    }

    boolean canPark(long bytes) {
        return parked + bytes <= waitingLimit;
    }
}
