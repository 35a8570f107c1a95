package org.fabric.core;

import static org.fabric.api.Capability.LOCAL_COMM;
import static org.fabric.api.Capability.REMOTE_COMM;

import java.util.Set;
import org.fabric.api.Capability;
import org.fabric.api.DomainCapability;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/**
 * An offer that fits the hints, with the facts that {@link Ranking} compares.
 *
 * @param position its place in its provider's own order, from 0
 */
record Candidate(Hints hints, Info offer, String provider, int ranking, int position) {
    int preferredCaps() {
        return Capabilities.preferred(hints, offer).size();
    }

    boolean reachesOtherHosts() {
        return offer.domainCaps().contains(DomainCapability.REMOTE_COMM);
    }

    boolean hasBestReach() {
        Set<Capability> wanted = Capabilities.wanted(hints);
        boolean staysOnHost = wanted.contains(LOCAL_COMM) && !wanted.contains(REMOTE_COMM);
        return staysOnHost
                ? offer.domainCaps().contains(DomainCapability.LOCAL_COMM) && !reachesOtherHosts()
                : reachesOtherHosts();
    }

    long surplusCaps() {
        Set<Capability> asked = Capabilities.askedFor(hints, offer);
        return offer.caps().stream()
                .filter(capability ->
                        capability.category() == Capability.Category.PRIMARY && !asked.contains(capability))
                .count();
    }
}
