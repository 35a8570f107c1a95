package org.fabric.prov.efa.device;

import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.fabric.prov.efa.device.Efadv.EfadvQpInitAttr;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.libc.Libc;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.ProtectionDomain;
import org.fabric.util.verbs.QueueFactory;
import org.fabric.util.verbs.QueuePair;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.RegistrationCache;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.VerbsDevice;

/** An EFA device, opened through libibverbs and libefa. */
final class VerbsAdapter implements Adapter {
    /**
     * How often the device repeats a packet whose receiver is not ready. A slow peer would hold up the send queue, so
     * the device gives up early, and the transport backs off and sends the packet again.
     */
    private static final int NOT_READY_RETRIES = 3;

    private final Efadv.Calls library;
    private final AdapterInfo info;
    private final Set<Gid> localGids;
    private final long hostId;
    private final Engine engine;
    private final VerbsDevice device;
    private final DeviceEvents events;
    private final ProtectionDomain domain;
    private final RegistrationCache registrations;
    private final AddressHandles handles;
    private final Set<VerbsQueuePair> queuePairs = new LinkedHashSet<>();
    private final Set<Slab> pools = new LinkedHashSet<>();

    VerbsAdapter(
            Efadv.Calls library, AdapterInfo info, Set<Gid> localGids, long hostId, Engine engine, CacheLimits cache) {
        this.library = library;
        this.info = info;
        this.localGids = localGids;
        this.hostId = hostId;
        this.engine = engine;
        device = VerbsDevice.open(info.name());
        DeviceEvents watched = null;
        try {
            watched = new DeviceEvents(device, engine, queuePairs);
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
        handles = new AddressHandles(library, domain);
    }

    @Override
    public AdapterInfo info() {
        return info;
    }

    @Override
    public boolean isLocal(Gid gid) {
        return localGids.contains(gid);
    }

    @Override
    public long hostId() {
        return hostId;
    }

    @Override
    public boolean isPortDown() {
        return events.isPortDown();
    }

    @Override
    public long pinnedBytes() {
        return domain.pinnedBytes();
    }

    @Override
    public RegistrationCache registrations() {
        return registrations;
    }

    @Override
    public Destination destination(RawAddress address) {
        return handles.open(address);
    }

    @Override
    public Slab openPool(int packets, int packetBytes) {
        return new Slab(registrations, pools, packets, packetBytes, Set.of(DeviceAccess.LOCAL_WRITE));
    }

    @Override
    public EfaQueuePair openReliable(int sendDepth, int receiveDepth) {
        ByteBuffer own = RdmaCore.struct()
                .putInt(EfadvQpInitAttr.DRIVER_QP_TYPE, Efadv.EFADV_QP_DRIVER_TYPE_SRD)
                .putChar(EfadvQpInitAttr.FLAGS, (char)
                        (info.unsolicitedWrites() ? Efadv.EFADV_QP_FLAGS_UNSOLICITED_WRITE_RECV : 0));
        // Keys with the top bit are privileged.
        int key = Math.max(1, (int) Libc.random() & Integer.MAX_VALUE);
        return open(
                shape(QueuePair.Type.VENDOR, sendDepth, receiveDepth),
                (context, standard) -> RdmaCore.with(
                        own, () -> library.efadv_create_qp_ex(context, standard, own, EfadvQpInitAttr.SIZE)),
                key,
                info.retriesNotReady() ? NOT_READY_RETRIES : QueuePair.DEFAULT_RETRIES);
    }

    @Override
    public EfaQueuePair openDatagram(int sendDepth, int receiveDepth) {
        return open(
                shape(QueuePair.Type.DATAGRAM, sendDepth, receiveDepth),
                device.queuePairs(),
                EfaQueuePair.DATAGRAM_KEY,
                QueuePair.DEFAULT_RETRIES);
    }

    @Override
    public void close() {
        List.copyOf(queuePairs).forEach(VerbsQueuePair::close);
        List.copyOf(pools).forEach(Slab::close);
        handles.close();
        registrations.close();
        domain.close();
        events.close();
        device.close();
    }

    private QueuePair.Shape shape(QueuePair.Type type, int sendDepth, int receiveDepth) {
        boolean reliable = type == QueuePair.Type.VENDOR;
        int half = info.maxCompletions() / 2;
        return new QueuePair.Shape(
                type,
                Math.min(sendDepth, Math.min(half, info.maxSendDepth())),
                Math.min(receiveDepth, Math.min(half, info.maxReceiveDepth())),
                info.inlineBytes(),
                reliable && info.reads(),
                reliable && info.writes());
    }

    private EfaQueuePair open(QueuePair.Shape shape, QueueFactory factory, int key, int notReadyRetries) {
        CompletionReader completions = openCompletions(shape);
        QueuePair created = null;
        try {
            created = new QueuePair(domain, completions.queue, shape, factory);
            created.activate(AdapterInfo.PORT, key, notReadyRetries);
        } catch (RuntimeException e) {
            if (created != null) {
                created.close();
            }
            completions.close();
            throw e;
        }
        RawAddress address = new RawAddress(info.gid(), created.number(), key);
        VerbsQueuePair opened =
                new VerbsQueuePair(created, shape, completions, address, info.name(), queuePairs::remove);
        queuePairs.add(opened);
        return opened;
    }

    private CompletionReader openCompletions(QueuePair.Shape shape) {
        boolean unsolicited = shape.type() == QueuePair.Type.VENDOR && info.unsolicitedWrites();
        // Nothing bounds the completions of writes that need no receive, so they get room to spare.
        int wanted = shape.sendDepth() + shape.receiveDepth() + (unsolicited ? info.maxReceiveDepth() : 0);
        int capacity = Math.min(wanted, info.maxCompletions());
        return new CompletionReader(library, device, engine, handles, capacity, info.reportsSourceGid(), unsolicited);
    }
}
