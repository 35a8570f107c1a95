package org.fabric.util.mesh;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.Link.State;
import org.fabric.util.progress.Allowance;
import org.fabric.util.progress.Driver;
import org.jspecify.annotations.Nullable;

/**
 * The links of one endpoint: at most one for each peer, made when either side first needs it. The engine's lock must be
 * held.
 *
 * <p>When two endpoints dial each other at once, the attempt from the higher address wins, as in libfabric. Nothing is
 * sent on a connection before it has won, so nothing is lost or reordered.
 *
 * <p>Requests and answers carry a <i>token</i>, which for libfabric is the process id. A request from a connected peer
 * is a late loser of that race if it has the connection's token, and otherwise comes from a successor.
 *
 * @param <L> the provider's links
 */
public final class Mesh<L extends Link> {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final TransportHost host;
    private final Function<Source, L> factory;
    private final Map<Source, L> bySource = new HashMap<>();
    private final List<L> twins = new ArrayList<>();
    private final List<Link> unfinished = new ArrayList<>();

    /** No later than the first time at which an unfinished link needs attention. */
    private long dueNanos;

    /** Creates a mesh for an endpoint whose address is an IP address and port. The factory only makes an object. */
    public Mesh(TransportHost host, Function<Source, L> factory) {
        this.host = host;
        this.factory = factory;
    }

    /** Returns the link to a source that has not failed, for {@code Transport.route}. */
    public L link(Source source) {
        return bySource.computeIfAbsent(source, factory);
    }

    /** Returns a snapshot of the links that have not ended. */
    public List<L> links() {
        List<L> links = new ArrayList<>(bySource.values());
        links.addAll(twins);
        return links;
    }

    /**
     * Decides on a peer's request. The caller accepts it on the link that is returned, and then reports
     * {@link #established} or {@link #fail}.
     *
     * @param from the address at which the peer listens
     * @return null if the request must be rejected, because another connection with that peer stands or will win
     */
    public @Nullable L admit(Address from, long token) {
        L link = link(host.source(from));
        if (from.equals(host.address())) {
            return admitOwn(link);
        }
        switch (link.state) {
            case DIALING -> {
                if (SocketAddresses.compare(from, host.address()) < 0) {
                    return null;
                }
                link.hangUp();
            }
            case ACCEPTING, ESTABLISHED -> {
                if (token == link.peerToken) {
                    return null;
                }
                link.superseded();
                if (link.holdsMessages()) {
                    return null;
                }
                fail(link, Failure.peerGone(from, "has started anew"));
                link = link(host.source(from));
            }
            default -> {}
        }
        link.peerToken = token;
        enter(link, State.ACCEPTING);
        return link;
    }

    /** Reports that a link's connection stands, with the token that the peer gave in its request or its answer. */
    public void established(Link link, long token) {
        if (link.state != State.ENDED) {
            link.peerToken = token;
            link.state = State.ESTABLISHED;
            unfinished.remove(link);
            host.eased();
        }
    }

    /**
     * Reports that the peer has rejected an attempt in favour of its own, and that the link has dropped it. It dials
     * again if that one does not come.
     */
    public void deferred(Link link) {
        if (link.state == State.DIALING) {
            link.state = State.DEFERRED;
            link.pauseNanos = Math.min(LONGEST_PAUSE_NANOS, Math.max(FIRST_PAUSE_NANOS, 2 * link.pauseNanos));
            link.redialNanos = System.nanoTime() + link.pauseNanos;
            wakeBy(link.redialNanos);
        }
    }

    /**
     * Reports that an accepted request has not led to a connection, and that the link has dropped it. The peer may
     * live, so the link dials if this end has asked for it, and otherwise goes without failing its source.
     */
    public void withdrawn(Link link) {
        if (link.wanted) {
            redial(link);
        } else {
            release(link, Failure.canceled("the peer withdrew its request"));
        }
    }

    /** Releases a link, unless it has ended, and fails its source. Deliver what the peer had fully sent first. */
    public void fail(Link link, Failure why) {
        if (link.state != State.ENDED) {
            release(link, why);
            if (link.twin != null) {
                fail(link.twin, why);
            }
            host.fail(link.source, why);
        }
    }

    /** Dials again and gives up where that is due, for {@link Driver#tick}. */
    public int tick(long nanoTime) {
        if (unfinished.isEmpty() || nanoTime - dueNanos < 0) {
            return 0;
        }
        dueNanos = nanoTime + host.engine().settings().connectNanos();
        List.copyOf(unfinished).forEach(link -> attend(link, nanoTime));
        return 1;
    }

    /** Returns the time until {@link #tick} has work, for {@link Driver#prepareToSleep()}. */
    public long prepareToSleep() {
        return unfinished.isEmpty() ? Driver.FOREVER : Math.max(0, dueNanos - System.nanoTime());
    }

    /** Releases every link, as the endpoint closes. */
    public void close(Failure why) {
        links().forEach(link -> release(link, why));
    }

    void connect(Link link) {
        link.wanted = true;
        if (link.state == State.IDLE) {
            enter(link, State.DIALING);
            try {
                link.dial();
            } catch (FabricException e) {
                forget(link);
                throw e;
            }
        }
    }

    private @Nullable L admitOwn(L dialer) {
        if (dialer.state == State.IDLE) {
            forget(dialer);
        }
        if (dialer.state != State.DIALING || dialer.twin != null) {
            return null;
        }
        L twin = factory.apply(dialer.source);
        twin.twin = dialer;
        dialer.twin = twin;
        twins.add(twin);
        enter(twin, State.ACCEPTING);
        return twin;
    }

    private void enter(Link link, State state) {
        if (link.state == State.IDLE) {
            link.allowance = new Allowance(host.engine().settings().connectNanos());
            if (unfinished.isEmpty()) {
                dueNanos = link.allowance.endNanos();
            }
            unfinished.add(link);
        }
        link.state = state;
    }

    private void attend(Link link, long nanoTime) {
        Allowance allowance = requireNonNull(link.allowance);
        if (allowance.hasRunOut(nanoTime)) {
            long millis = TimeUnit.NANOSECONDS.toMillis(host.engine().settings().connectNanos());
            fail(
                    link,
                    Failure.peerGone(
                            link.source.address(),
                            "did not accept a connection within " + millis + " ms (FI_CONNECT_TIMEOUT_MS)"));
            return;
        }
        wakeBy(allowance.endNanos());
        if (link.state == State.DEFERRED && nanoTime - link.redialNanos >= 0) {
            redial(link);
        } else if (link.state == State.DEFERRED) {
            wakeBy(link.redialNanos);
        }
    }

    private void redial(Link link) {
        link.state = State.DIALING;
        try {
            link.dial();
        } catch (FabricException e) {
            fail(link, Failure.of(e));
        }
    }

    private void wakeBy(long nanoTime) {
        if (nanoTime - dueNanos < 0) {
            dueNanos = nanoTime;
        }
    }

    private void release(Link link, Failure why) {
        forget(link);
        link.release(why);
    }

    private void forget(Link link) {
        link.state = State.ENDED;
        unfinished.remove(link);
        if (!bySource.remove(link.source, link)) {
            twins.remove(link);
        }
    }
}
