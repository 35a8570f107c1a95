package org.fabric.util.endpoint;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the receive that a cancel means. Posting and matching keep no index for this, since few applications cancel.
 * For one that does, a snapshot is taken now and then, so that ten thousand time limits do not cost as many scans.
 */
final class PostedReceives {
    private static final int SCANS_PER_SNAPSHOT = 16;

    private final List<Operation> all;

    /** The oldest receive of each context, by linear probing. Each may have ended and been reused since. */
    private @Nullable Operation[] snapshot = new Operation[1];

    private long youngest;
    private int scans;

    PostedReceives(List<Operation> all) {
        this.all = all;
    }

    /** Returns the oldest receive that waits with this context. */
    @Nullable
    Operation find(Object context) {
        Operation known = snapshot[slot(context)];
        if (known != null) {
            return known;
        }
        if (++scans == SCANS_PER_SNAPSHOT) {
            scans = 0;
            takeSnapshot();
        }
        Operation oldest = null;
        for (int i = 0; i < all.size(); i++) {
            Operation operation = all.get(i);
            if (operation.has(Operation.POSTED) && operation.context == context) {
                oldest = older(oldest, operation);
            }
        }
        return oldest;
    }

    private void takeSnapshot() {
        int size = 4 * Integer.highestOneBit(all.size() + 1);
        if (snapshot.length == size) {
            Arrays.fill(snapshot, null);
        } else {
            snapshot = new Operation[size];
        }
        for (int i = 0; i < all.size(); i++) {
            Operation operation = all.get(i);
            if (operation.has(Operation.POSTED) && operation.context != null) {
                youngest = Math.max(youngest, operation.sequence);
                int slot = slot(operation.context);
                snapshot[slot] = older(snapshot[slot], operation);
            }
        }
    }

    /** Returns where the context's receive is if that still waits, or else a free slot. */
    private int slot(Object context) {
        int mask = snapshot.length - 1;
        int slot = System.identityHashCode(context) & mask;
        for (Operation known = snapshot[slot]; known != null; known = snapshot[slot]) {
            if (known.context == context && known.has(Operation.POSTED) && known.sequence <= youngest) {
                break;
            }
            slot = (slot + 1) & mask;
        }
        return slot;
    }

    private static Operation older(@Nullable Operation first, Operation second) {
        return first != null && first.sequence < second.sequence ? first : second;
    }
}
