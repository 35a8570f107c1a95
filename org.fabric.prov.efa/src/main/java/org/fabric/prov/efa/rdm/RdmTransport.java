package org.fabric.prov.efa.rdm;

import java.util.List;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.peer.LocalPath;
import org.fabric.util.progress.LivenessMonitor;
import org.fabric.util.verbs.Pins;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** efa's part of one reliable endpoint: a front over its parts, which reach each other through it. */
public final class RdmTransport implements Transport {
    private static final long MAX_ROUND_NANOS = 200_000_000;
    private static final int MIN_ROUNDS = 4;

    /**
     * The most bytes of an inject, and of the operands of an atomic. Twice as many, and their headers, fit a packet.
     */
    public static final int MAX_SHORT_BYTES = 4096;

    private static final Logger LOG = LoggerFactory.getLogger(RdmTransport.class);

    final TransportHost host;
    final Adapter adapter;
    final RdmSettings settings;
    final Pools pools = new Pools();
    final Parcels parcels = new Parcels();
    final Links links = new Links(this);
    final Scheduler scheduler = new Scheduler(this);
    final Initiator initiator = new Initiator(this);
    final Recipient recipient = new Recipient(this);
    final Responder responder = new Responder(this);
    final HeapBudget budget;
    final Pins.Lender lender;
    final LivenessMonitor monitor;
    final long maxSilentRounds;
    final Channel channel;
    final Abilities abilities;

    /** Counts the signs that peers are taking what this endpoint has accepted. */
    long drained;

    private final LocalPath localPath;
    private final long[] counts = new long[Statistic.values().length];

    /** Opens a queue pair. */
    public RdmTransport(TransportHost host, Adapter adapter, RdmSettings settings, LocalPath.Opener localPaths) {
        this.host = host;
        this.adapter = adapter;
        this.settings = settings;
        localPath = new LocalPath(
                localPaths, address -> adapter.isLocal(RawAddress.of(address).gid()));
        budget = new HeapBudget(links, host.engine().settings().unexpectedLimit());
        lender = new Pins.Lender(adapter.registrations(), this::registrationRefused);
        long roundNanos = Math.min(MAX_ROUND_NANOS, settings.deadlineNanos() / MIN_ROUNDS);
        monitor = new LivenessMonitor(host.engine().clock(), roundNanos);
        maxSilentRounds = (settings.deadlineNanos() + roundNanos - 1) / roundNanos;
        channel = new Channel(this);
        abilities = new Abilities(host, adapter, channel.address());
    }

    @Override
    public Address address() {
        return channel.address().toAddress();
    }

    @Override
    public void start() {
        host.vector().addListener(links);
        localPath.open(host);
    }

    @Override
    public boolean reusesAddresses() {
        return false;
    }

    @Override
    public boolean reaches(Address address) {
        return false;
    }

    @Override
    public Route route(Source source) {
        RawAddress address = RawAddress.of(source.address());
        Route local = localPath.route(source);
        if (local != null) {
            return local;
        }
        count(Statistic.ROUTES_DEVICE);
        return links.to(source, address);
    }

    @Override
    public int progress() {
        // A look at the device costs as much as a message through shm. A quiet one is left to tick().
        return scheduler.retryBlocked() + (localPath.isUsed() && channel.isQuiet() ? 0 : poll());
    }

    @Override
    public int tick(long nanoTime) {
        // Answers that are waiting count before any deadline does.
        int work = poll();
        links.sweep(nanoTime);
        channel.slots.trim(nanoTime);
        int timed = scheduler.tick(nanoTime) + monitor.tick(nanoTime);
        if (timed > 0) {
            scheduler.pumpStarved();
        }
        return work + timed;
    }

    @Override
    public long prepareToSleep() {
        long nanos = channel.arm();
        if (scheduler.retryBlocked() + poll() > 0) {
            return 0;
        }
        long now = System.nanoTime();
        return Math.min(nanos, Math.min(scheduler.nanosLeft(now), monitor.nanosLeft(now)));
    }

    @Override
    public boolean isFlushed() {
        return links.all().stream().allMatch(Link::isFlushed);
    }

    @Override
    public long drained() {
        return drained;
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        int next = 0;
        for (Statistic statistic : Statistic.values()) {
            sink.accept(statistic.label(), counts[next++]);
        }
        sink.accept("efa.peers", links.all().size());
        sink.accept("efa.held.bytes", parcels.usedBytes());
        localPath.statistics((name, value) -> sink.accept("efa." + name, value));
        adapter.registrations().statistics((name, value) -> sink.accept("efa." + name, value));
    }

    @Override
    public void close(Failure why) {
        host.vector().removeListener(links);
        // The device lets go of the application's memory before the operations end.
        channel.close();
        List.copyOf(links.all()).forEach(link -> link.close(why));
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

    private int poll() {
        int work = channel.poll();
        if (work > 0) {
            scheduler.pumpStarved();
        }
        return work;
    }
}
