package org.fabric.prov.efa.device;

import org.fabric.api.FabricException;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.RegistrationCache;
import org.fabric.util.verbs.Slab;

/** An EFA device, opened for one domain. Closing it closes whatever is still open on it. */
public interface Adapter extends AutoCloseable {
    AdapterInfo info();

    /** Returns whether any device of this host has the GID. */
    boolean isLocal(Gid gid);

    /** Returns this host's EC2 instance id, or 0 if that is not known. */
    long hostId();

    boolean isPortDown();

    long pinnedBytes();

    RegistrationCache registrations();

    /**
     * Makes a peer reachable. The device also needs that before it serves the peer's reads and writes.
     *
     * @throws FabricException if the device has no address handle to spare
     */
    Destination destination(RawAddress address);

    /** Allocates and registers packet buffers. */
    Slab openPool(int packets, int packetBytes);

    /**
     * Opens a queue pair of type SRD (scalable reliable datagram), which delivers each packet once but in any order.
     * The depths are cut to the device's limits.
     */
    EfaQueuePair openReliable(int sendDepth, int receiveDepth);

    /** Opens a queue pair of type UD (unreliable datagram). The depths are cut to the device's limits. */
    EfaQueuePair openDatagram(int sendDepth, int receiveDepth);

    @Override
    void close();
}
