package org.fabric.prov.verbs.rxm.queue;

import java.util.Set;
import org.fabric.util.verbs.Slab;

/** The registered memory that a link's packets arrive in. It outlasts the link if a message still waits in it. */
public final class ReceiveBuffers {
    final Slab slab;

    private final Set<ReceiveBuffers> retained;
    /** It counts the link, and each message that waits here. */
    private int users = 1;

    /** It is a member of {@code retained} from its first {@link #retain()} until it is freed. */
    ReceiveBuffers(Slab slab, Set<ReceiveBuffers> retained) {
        this.slab = slab;
        this.retained = retained;
    }

    /** Keeps the memory beyond the link's end, until a matching {@link #release()}. */
    public void retain() {
        users++;
        retained.add(this);
    }

    public void release() {
        if (--users == 0) {
            retained.remove(this);
            slab.close();
        }
    }
}
