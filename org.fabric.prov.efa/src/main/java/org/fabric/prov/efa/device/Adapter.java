package org.fabric.prov.efa.device;

import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.ProtectionDomain;
import org.fabric.util.verbs.RegistrationCache;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/** An EFA device, opened for one domain. Closing it closes whatever is still open on it. */
public final class Adapter implements AutoCloseable {
    final Efadv.Calls library;
    final Engine engine;
    final VerbsDevice device;
    final ProtectionDomain domain;
    final Handles handles;

    final Set<Port> ports = new LinkedHashSet<>();
    private final Set<Slab> pools = new LinkedHashSet<>();

    private final AdapterInfo info;
    private final Set<Gid> localGids;
    private final long hostId;
    private final RegistrationCache registrations;
    private final DeviceEvents events;

    Adapter(Efadv.Calls library, AdapterInfo info, Set<Gid> localGids, long hostId, Engine engine, CacheLimits cache) {
        this.library = library;
        this.info = info;
        this.localGids = localGids;
        this.hostId = hostId;
        this.engine = engine;
        device = VerbsDevice.open(info.name());
        DeviceEvents watched = null;
        try {
            watched = new DeviceEvents(device, engine, ports);
            domain = new ProtectionDomain(device);
        } catch (RuntimeException e) {
            if (watched != null) {
                watched.close();
            }
            device.close();
            throw e;
        }
        events = watched;
        registrations = new RegistrationCache(engine, domain, cache);
        handles = new Handles(library, domain);
    }

    public AdapterInfo info() {
        return info;
    }

    /** Returns whether any device of this host has the GID. */
    public boolean isLocal(Gid gid) {
        return localGids.contains(gid);
    }

    /** Returns this host's EC2 instance id, or 0 if that is not known. */
    public long hostId() {
        return hostId;
    }

    public boolean isPortDown() {
        return events.isPortDown();
    }

    public long pinnedBytes() {
        return domain.pinnedBytes();
    }

    public RegistrationCache registrations() {
        return registrations;
    }

    /** Makes a peer reachable. The device also needs that before it serves the peer's reads and writes. */
    public Destination destination(RawAddress address) {
        return new Destination(address, handles.acquire(address.gid()));
    }

    public Slab openPool(int packets, int packetBytes) {
        return new Slab(registrations(), pools, packets, packetBytes, Set.of(DeviceAccess.LOCAL_WRITE));
    }

    /** Opens an SRD queue pair, which delivers reliably but in any order. The depths are cut to the device's. */
    public Port openReliable(int sendDepth, int receiveDepth) {
        return open(true, sendDepth, receiveDepth);
    }

    /** Opens a UD queue pair. The depths are cut to the device's. */
    public Port openDatagram(int sendDepth, int receiveDepth) {
        return open(false, sendDepth, receiveDepth);
    }

    /** Registers a region that peers may use, with those of its rights that the device can serve; otherwise null. */
    public @Nullable Registration register(HostBuffer buffer, long offset, long length, Set<Access> rights) {
        boolean read = rights.contains(Access.REMOTE_READ);
        boolean write = rights.contains(Access.REMOTE_WRITE);
        if (length == 0 || !(read || write)) {
            return null;
        }
        Set<DeviceAccess> access = EnumSet.noneOf(DeviceAccess.class);
        if (read && info.reads()) {
            access.add(DeviceAccess.REMOTE_READ);
        }
        if (write && info.writes()) {
            access.add(DeviceAccess.REMOTE_WRITE);
        }
        return registrations.region(buffer.address() + offset, length, access);
    }

    @Override
    public void close() {
        List.copyOf(ports).forEach(Port::close);
        List.copyOf(pools).forEach(Slab::close);
        handles.close();
        registrations.close();
        domain.close();
        events.close();
        device.close();
    }

    private Port open(boolean reliable, int sendDepth, int receiveDepth) {
        int half = info.maxCompletions() / 2;
        Port port = new Port(
                this,
                reliable,
                Math.min(sendDepth, Math.min(half, info.maxSendDepth())),
                Math.min(receiveDepth, Math.min(half, info.maxReceiveDepth())));
        ports.add(port);
        return port;
    }
}
