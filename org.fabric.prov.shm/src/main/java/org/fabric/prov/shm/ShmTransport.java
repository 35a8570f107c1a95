package org.fabric.prov.shm;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.connect.Dialer;
import org.fabric.prov.shm.connect.Hello;
import org.fabric.prov.shm.connect.Listener;
import org.fabric.prov.shm.connect.NameDirectory;
import org.fabric.prov.shm.protocol.ActiveChannels;
import org.fabric.prov.shm.protocol.ChannelFactory;
import org.fabric.prov.shm.protocol.ChannelOptions;
import org.fabric.prov.shm.protocol.DrainingLinks;
import org.fabric.prov.shm.protocol.Link;
import org.fabric.prov.shm.protocol.LinkDialer;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.PartingLink;
import org.fabric.util.endpoint.PeerPolicy;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.ProcessMemory;
import org.fabric.util.libc.UnixSockets;
import org.fabric.util.progress.Clock;
import org.jspecify.annotations.Nullable;

/**
 * shm's part of one endpoint, its own or another provider's: a listener, and a link to each peer that it talks with.
 */
final class ShmTransport implements Transport, Listener.Owner, Link.Owner {
    /** How soon to try again where the kernel gives no sign that a shortage has ended. */
    private static final long RETRY_NANOS = 10_000_000;

    private final TransportHost host;
    private final NameDirectory names;
    private final Address address;
    private final PeerPolicy policy;
    private final Clock clock;
    private final Listener listener;
    private final LinkDialer dialer;
    private final ChannelFactory channels;
    private final ActiveChannels activeChannels;
    private final DrainingLinks drainingLinks = new DrainingLinks();
    private final Statistics statistics = new Statistics();
    private final Map<Source, Link> links = new LinkedHashMap<>();
    private boolean retryDue;
    private long retryAtNanos;

    ShmTransport(TransportHost host, NameDirectory names, Address address, PeerPolicy policy, ChannelOptions options) {
        this.host = host;
        this.names = names;
        this.address = address;
        this.policy = policy;
        clock = host.engine().clock();
        activeChannels = new ActiveChannels(clock.nanoTime());
        channels = new ChannelFactory(host, options, activeChannels, statistics);
        UnixSockets sockets = new UnixSockets();
        listener = new Listener(
                host.engine(), sockets, address, names.claim(policy.name(address), policy.newIncarnation()), this);
        dialer = new LinkDialer(host, new Dialer(names, sockets, policy, address, listener.incarnation()), this);
        host.vector().addListener(drainingLinks);
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public boolean reaches(Address other) {
        return names.isListening(other);
    }

    @Override
    public Link route(Source source) {
        return links.computeIfAbsent(source, key -> new Link(host, key, dialer, channels, this));
    }

    @Override
    public int progress() {
        return activeChannels.poll() + drainingLinks.poll();
    }

    @Override
    public boolean looksAgain() {
        return true;
    }

    @Override
    public int lookAgain() {
        return activeChannels.pollAgain();
    }

    @Override
    public long prepareToSleep() {
        if (activeChannels.parkAll() + drainingLinks.pollAll() > 0) {
            return 0;
        }
        return retryDue ? Math.max(0, retryAtNanos - clock.nanoTime()) : FOREVER;
    }

    @Override
    public int tick(long nanoTime) {
        int work = activeChannels.sweep(nanoTime);
        listener.announce(host.overdraft() > 0);
        if (retryDue && nanoTime - retryAtNanos >= 0) {
            retryDue = false;
            listener.retry();
            host.eased();
            work++;
        }
        return work;
    }

    @Override
    public boolean isFlushed() {
        return links.values().stream().allMatch(Link::isFlushed) && channels.recallDeviceMemory();
    }

    @Override
    public long drained() {
        return links.values().stream().mapToLong(Link::drained).sum();
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        Statistics total = statistics.copy();
        links.values().forEach(link -> link.addTo(total));
        total.report(sink);
        sink.accept("shm.channels.active", activeChannels.size());
    }

    @Override
    public void handOver() {
        host.engine().checkDescriptors();
        // Whoever comes from now on is refused before it can take a message for sent.
        listener.stopAccepting();
        List.copyOf(links.values()).forEach(Link::handOver);
    }

    @Override
    public @Nullable PartingLink linkTo(Source source) {
        return links.get(source);
    }

    @Override
    public void evict(Source source, Failure why) {
        // A connection that is still at the door belongs to the link, and its sender must see it end.
        listener.acceptPending();
        Link link = links.get(source);
        if (link != null) {
            link.evict(why);
        }
    }

    @Override
    public void check(Source source) {
        Link link = links.get(source);
        if (link != null) {
            link.check();
        }
    }

    @Override
    public void close(Failure why) {
        // Peers must see this endpoint end before a successor can take its name.
        List.copyOf(links.values()).forEach(link -> link.shutDown(why));
        listener.close();
        host.vector().removeListener(drainingLinks);
    }

    @Override
    public boolean accept(Hello hello, Connection connection, ProcessMemory.Identity sender) {
        Link link = admit(hello);
        // A connection that is marked as dropped was made before the peer gave the link up, and ends with that link.
        if (link != null
                && (link.hasInbound()
                        || (link.isDropped() && !connection.segment().isDropped()))) {
            // It connects again only after it has given up the link, which this side has not noticed yet.
            link.end(Failure.peerGone(hello.sender(), "has dropped its connection"));
            link = admit(hello);
        }
        if (link != null) {
            link.accept(connection, sender);
        }
        return link != null;
    }

    @Override
    public boolean hasOtherPath() {
        return policy.screensCallers();
    }

    @Override
    public void fault(FabricException cause) {
        host.fault(null, Failure.of(cause));
    }

    @Override
    public void acceptPending() {
        listener.acceptPending();
    }

    @Override
    public void draining(Link link) {
        drainingLinks.add(link);
    }

    @Override
    public void closed(Link link, boolean handedOver) {
        links.remove(link.source());
        drainingLinks.remove(link);
        statistics.add(Statistic.HANDOVERS, handedOver ? 1 : 0);
        policy.released(link.source(), handedOver);
    }

    @Override
    public void retrySoon() {
        if (!retryDue) {
            retryDue = true;
            retryAtNanos = clock.nanoTime() + RETRY_NANOS;
            host.engine().wakeWaiters();
        }
    }

    /** Returns null if the sender must wait for its insertion. */
    private @Nullable Link admit(Hello hello) {
        Source source = policy.admit(hello.sender(), hello.incarnation(), hello.credentials());
        if (source == null && !policy.awaitsInsertion(hello.sender(), hello.credentials())) {
            throw new FabricException(
                    ErrorCode.CONNECTION_REFUSED, hello.sender().withoutSecret() + " is not admitted through shm");
        }
        return source == null ? null : route(source);
    }
}
