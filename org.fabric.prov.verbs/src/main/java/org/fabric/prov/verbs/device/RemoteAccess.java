package org.fabric.prov.verbs.device;

import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Info;
import org.fabric.util.verbs.Abi;

/** What an endpoint lets its peers' devices do to the regions of its domain. */
public record RemoteAccess(boolean reads, boolean writes, boolean atomics) {
    public static final RemoteAccess NONE = new RemoteAccess(false, false, false);

    /** Returns what an entry's capabilities ask for. Unconnected endpoints apply atomics in software. */
    public static RemoteAccess of(Info info) {
        Set<Capability> caps = info.caps();
        boolean atomic = caps.contains(Capability.ATOMIC) && info.endpointType() == EndpointType.MSG;
        boolean served = atomic || caps.contains(Capability.RMA);
        // As in fi_getinfo(3), naming no direction means all of them.
        boolean all = Stream.of(Capability.READ, Capability.WRITE, Capability.REMOTE_READ, Capability.REMOTE_WRITE)
                .noneMatch(caps::contains);
        boolean reads = served && (all || caps.contains(Capability.REMOTE_READ));
        boolean writes = served && (all || caps.contains(Capability.REMOTE_WRITE));
        // Every atomic of the device both reads and writes.
        return new RemoteAccess(reads, writes, atomic && reads && writes);
    }

    /** Returns whether its queue pairs must be in the protection domain that holds the regions. */
    public boolean reachesRegions() {
        return reads || writes;
    }

    /**
     * Returns whether its queue pairs serve reads. One that reaches no region does, since a probe is a read and a long
     * message is read by its receiver.
     */
    public boolean pairsServeReads() {
        return reads || !writes;
    }

    /** Returns the access flags of its queue pairs. */
    public int pairFlags() {
        return (pairsServeReads() ? Abi.IBV_ACCESS_REMOTE_READ : 0)
                | (writes || !reads ? Abi.IBV_ACCESS_REMOTE_WRITE : 0)
                | (atomics ? Abi.IBV_ACCESS_REMOTE_ATOMIC : 0);
    }
}
