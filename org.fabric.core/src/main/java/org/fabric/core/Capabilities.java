package org.fabric.core;

import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.MULTICAST;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.RMA_EVENT;
import static org.fabric.api.Capability.RMA_PMEM;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.Capability.SOURCE_ERR;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.WRITE;

import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;
import org.fabric.api.Capability;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/** How capabilities depend on each other, by fi_getinfo(3). */
final class Capabilities {
    private static final Set<Capability> MESSAGING = EnumSet.of(MSG, TAGGED);
    private static final Set<Capability> MESSAGING_DIRECTIONS = EnumSet.of(SEND, RECV);
    private static final Set<Capability> MEMORY = EnumSet.of(RMA, ATOMIC);
    private static final Set<Capability> MEMORY_DIRECTIONS = EnumSet.of(READ, WRITE, REMOTE_READ, REMOTE_WRITE);

    private Capabilities() {}

    /** Returns a copy in which a primary capability that has no direction has them all. */
    static Set<Capability> withDirections(Set<Capability> caps) {
        Set<Capability> all = EnumSet.noneOf(Capability.class);
        all.addAll(caps);
        imply(all, MESSAGING, MESSAGING_DIRECTIONS);
        imply(all, MEMORY, MEMORY_DIRECTIONS);
        return all;
    }

    /** Returns the capabilities of which this one needs at least one; empty if it stands alone. */
    static Set<Capability> prerequisites(Capability capability) {
        return switch (capability) {
            case SEND, RECV -> MESSAGING;
            case READ, WRITE, REMOTE_READ, REMOTE_WRITE -> MEMORY;
            case MULTICAST -> Set.of(MSG);
            case RMA_EVENT -> Set.of(REMOTE_READ, REMOTE_WRITE);
            case RMA_PMEM -> Set.of(RMA);
            case SOURCE_ERR -> Set.of(SOURCE);
            default -> Set.of();
        };
    }

    /** Returns what the hints want, as capabilities or as domain capabilities. */
    static Set<Capability> wanted(Hints hints) {
        Set<Capability> wanted = withDirections(hints.caps());
        hints.domainCaps().forEach(domainCap -> wanted.add(domainCap.capability()));
        return wanted;
    }

    /** Returns the preferred capabilities that the offer has. */
    static Set<Capability> preferred(Hints hints, Info offer) {
        Set<Capability> preferred = withDirections(offer.caps());
        preferred.retainAll(hints.preferredCaps());
        return preferred;
    }

    /** Returns what the hints want, and what they prefer and can get from this offer. */
    static Set<Capability> askedFor(Hints hints, Info offer) {
        Set<Capability> asked = wanted(hints);
        asked.addAll(preferred(hints, offer));
        return withDirections(asked);
    }

    private static void imply(Set<Capability> caps, Set<Capability> primaries, Set<Capability> directions) {
        if (!Collections.disjoint(caps, primaries) && Collections.disjoint(caps, directions)) {
            caps.addAll(directions);
        }
    }
}
