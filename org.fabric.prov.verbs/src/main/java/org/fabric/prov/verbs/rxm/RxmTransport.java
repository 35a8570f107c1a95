package org.fabric.prov.verbs.rxm;

import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.Counter;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.DeviceMemory;
import org.fabric.prov.verbs.device.DeviceWatcher;
import org.fabric.prov.verbs.device.Doorway;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.prov.verbs.rxm.wire.Greeting;
import org.fabric.prov.verbs.rxm.wire.Greeting.Feature;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.Secrets;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.Mesh;
import org.fabric.util.progress.LivenessMonitor;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.Slab;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** verbs' part of one reliable unconnected endpoint: a front over its parts, which reach each other through it. */
public final class RxmTransport implements Transport, DeviceWatcher {
    /** The most bytes of an inject, and of the operands of an atomic. */
    public static final int MAX_SHORT_BYTES = 4096;

    private static final Logger LOG = LoggerFactory.getLogger(RxmTransport.class);

    final TransportHost host;
    final Adapter adapter;
    final RemoteAccess access;
    final DeviceMemory memory;
    final RxmSettings settings;
    final int sendDepth;
    final int receiveDepth;
    final Pools pools = new Pools();
    final Packet reader = new Packet();
    final Packet writer = new Packet();
    final Dispatcher dispatcher = new Dispatcher(this);
    final Responder responder;
    final Scheduler scheduler;
    final LivenessMonitor monitor;
    final LivenessMonitor handshakes;
    final Mesh<RxmLink> mesh;
    final Pins.Lender lender;

    /** Its refusals go unreported, since a registration without windows is tried next. */
    final Pins.Lender windowLender;

    /** The receive buffers of peers that have gone, in which an {@link Orphan} still lies. */
    final Set<Slab> orphanages = new HashSet<>();

    private final Doorway doorway;
    private final Address address;
    private final Set<Feature> features;
    private final long[] counts = new long[Statistic.values().length];

    private final long probeNanos;
    private long sweptNanos = System.nanoTime();
    private boolean closed;

    /**
     * Starts to listen at an address of the adapter, and at a free port if that names none.
     *
     * @param probeNanos how often the device of a needed peer is tried, or 0 for never
     */
    public RxmTransport(TransportHost host, Adapter adapter, Address source, RxmSettings settings, long probeNanos) {
        this.host = host;
        this.adapter = adapter;
        this.settings = settings;
        this.probeNanos = probeNanos;
        access = RemoteAccess.of(host.info());
        memory = adapter.memory(access);
        sendDepth = Math.min(settings.sendDepth(), adapter.port().maxDepth());
        receiveDepth = Math.min(settings.receiveDepth(), adapter.port().maxDepth());
        responder = new Responder(host);
        scheduler = new Scheduler(host);
        monitor = new LivenessMonitor(host.engine().clock(), probeNanos);
        handshakes = new LivenessMonitor(
                host.engine().clock(), host.engine().settings().connectNanos() / HandshakeMonitor.ROUNDS);
        mesh = new Mesh<>(host, peer -> new RxmLink(this, peer));
        lender = new Pins.Lender(memory.registrations(), this::registrationRefused);
        windowLender = new Pins.Lender(memory.registrations(), refusal -> {});
        features = features(host, access);
        doorway = adapter.listen(source, new RxmListener(this));
        address = Secrets.forEndpoint(source, doorway.address());
        adapter.addWatcher(this);
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public boolean reaches(Address address) {
        return false;
    }

    @Override
    public Route route(Source source) {
        return mesh.link(source);
    }

    @Override
    public int progress() {
        return scheduler.run();
    }

    @Override
    public int tick(long nanoTime) {
        monitor.tick(nanoTime);
        handshakes.tick(nanoTime);
        return mesh.tick(nanoTime);
    }

    @Override
    public long prepareToSleep() {
        if (scheduler.run() > 0) {
            return 0;
        }
        long now = System.nanoTime();
        return Math.min(mesh.prepareToSleep(), Math.min(monitor.nanosLeft(now), handshakes.nanosLeft(now)));
    }

    @Override
    public boolean isFlushed() {
        return mesh.links().stream().allMatch(link -> link.outbox.isFlushed());
    }

    @Override
    public long drained() {
        return mesh.links().stream().mapToLong(link -> link.outbox.drained()).sum();
    }

    /** Nothing can arrive any more, so the endpoint closes once its peers have failed, and no receive waits in vain. */
    @Override
    public void deviceLost(Failure why) {
        host.fault(null, why);
        adapter.later(() -> {
            mesh.links().forEach(link -> mesh.fail(link, why));
            host.closeEndpoint(why.message());
        });
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        int next = 0;
        for (Statistic statistic : Statistic.values()) {
            sink.accept("rxm." + statistic.name().toLowerCase(Locale.ROOT).replace('_', '.'), counts[next++]);
        }
        List<RxmLink> links = mesh.links();
        sink.accept("rxm.peers", links.size());
        sink.accept("rxm.requests.waiting", mesh.waitingRequests());
        sink.accept(
                "rxm.held.packets", links.stream().mapToInt(RxmLink::heldCount).sum());
        memory.registrations().statistics((name, value) -> sink.accept("verbs." + name, value));
    }

    @Override
    public void close(Failure why) {
        closed = true;
        doorway.close();
        adapter.removeWatcher(this);
        mesh.close(why);
        orphanages.forEach(Slab::close);
    }

    boolean isClosed() {
        return closed;
    }

    /** Returns whether a new peer's messages might be more than this endpoint can keep. */
    boolean isFull() {
        return host.isAtLimit() || !orphanages.isEmpty();
    }

    /**
     * Finds the lost hosts that nothing waits for. It is called for each new connection, so their connections cannot pile up, and an idle endpoint needs no timer.
     */
    void probeAllPeers() {
        long now = System.nanoTime();
        if (probeNanos != 0 && now - sweptNanos >= probeNanos) {
            sweptNanos = now;
            mesh.links().forEach(RxmLink::probe);
        }
    }

    /** Returns what a link says of this endpoint now. */
    Greeting greeting(long token) {
        Set<Feature> now = EnumSet.copyOf(features);
        if (isFull()) {
            now.add(Feature.FULL);
        }
        return new Greeting(token, SocketAddresses.port(address), receiveDepth, now);
    }

    /** Adds one, and returns the total. */
    @SuppressWarnings("EnumOrdinal") // An EnumMap would box the counts.
    long count(Statistic statistic) {
        return ++counts[statistic.ordinal()];
    }

    private void registrationRefused(FabricException refusal) {
        if (count(Statistic.REGISTRATION_FALLBACKS) == 1) {
            LOG.warn("transfers are copied where their memory cannot be registered: {}", refusal.getMessage());
        }
    }

    /**
     * The device serves RDMA behind the endpoint's back, so it is not offered where the endpoint must count or refuse.
     */
    private static Set<Feature> features(TransportHost host, RemoteAccess access) {
        Set<Feature> features = EnumSet.of(Feature.CREDITS, Feature.EXTENSION);
        if (access.reads() && !host.counts(Counter.Event.REMOTE_READ)) {
            features.add(Feature.DEVICE_READS);
        }
        if (access.writes() && !host.counts(Counter.Event.REMOTE_WRITE)) {
            features.add(Feature.DEVICE_WRITES);
        }
        return features;
    }
}
