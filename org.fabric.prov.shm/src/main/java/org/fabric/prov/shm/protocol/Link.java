package org.fabric.prov.shm.protocol;

import static java.util.Objects.requireNonNull;

import java.util.Objects;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.PartingLink;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.ProcessMemory;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Everything between this endpoint and one other: at most one channel each way. They live and end together. */
public final class Link implements Route, PartingLink, Channel.Owner {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    private final TransportHost host;
    private final Source source;
    private final LinkDialer dialer;
    private final ChannelFactory factory;
    private final Owner owner;

    private State state = State.OPEN;
    private @Nullable Outbound outbound;
    private @Nullable Inbound inbound;

    /** It is null unless the link is draining. */
    private @Nullable Drain drain;

    /**
     * A link's life.
     *
     * <pre>
     *   OPEN ──── the peer ends or breaks the protocol, a hand-over, the endpoint closes ────▶ CLOSED
     *     │                                                                                     ▲
     *     └── a stranger ends, and its messages do not fit ──▶ DRAINING ── they are taken, ─────┘
     *                                                                      or it is inserted
     * </pre>
     */
    private enum State {
        OPEN,
        /** Only its inbound ring is left, whose messages wait there as a live sender's would. */
        DRAINING,
        CLOSED
    }

    /** The transport that a link belongs to. */
    public interface Owner {
        /** Takes the connections that have come, among which may be one of this link's peer. */
        void acceptPending();

        /** Returns whether a peer that cannot be dialled is left to the path of the provider that owns the endpoint. */
        boolean hasOtherPath();

        /** Eases back-pressure after a pause. */
        void retrySoon();

        /** Has {@link #drainMore} called until it closes. */
        void draining(Link link);

        void closed(Link link, boolean handedOver);
    }

    public Link(TransportHost host, Source source, LinkDialer dialer, ChannelFactory factory, Owner owner) {
        this.host = host;
        this.source = source;
        this.dialer = dialer;
        this.factory = factory;
        this.owner = owner;
    }

    public Source source() {
        return source;
    }

    @Override
    public boolean connect() {
        return outbound != null || dialer.connect(this);
    }

    /** Takes over a connection that this side has made, unless it throws. */
    void openOutbound(Connection connection) {
        Outbound channel = factory.outbound(this, source, connection);
        channel.open();
        outbound = channel;
    }

    /** A link without a channel would hear of no death, and would keep its peer from the owner's path. */
    void closeIfUnused(FabricException cause) {
        if (state == State.OPEN && inbound == null && outbound == null) {
            close(Failure.of(cause), false);
        }
    }

    /** See {@link Transport#check}. */
    public void check() {
        channels().toList().forEach(Channel::readSocket);
        finishDraining();
    }

    // These three refuse after a violation; the next attempt then finds the peer failed, and reports that.

    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        Outbound channel = requireNonNull(outbound);
        try {
            return channel.inject(tagged, tag, hasData, data, buffer, offset, length) && accepted(channel);
        } catch (Violation violation) {
            return refuseAfter(violation);
        }
    }

    @Override
    public boolean sendEager(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        try {
            return requireNonNull(outbound).sendEager(tagged, tag, hasData, data, buffer, offset, length);
        } catch (Violation violation) {
            return refuseAfter(violation);
        }
    }

    @Override
    public boolean post(Operation operation) {
        Outbound channel = requireNonNull(outbound);
        try {
            return channel.post(operation) && accepted(channel);
        } catch (Violation violation) {
            return refuseAfter(violation);
        }
    }

    @Override
    public @Nullable RingWriter answerRing() {
        return outbound == null ? null : outbound.ring;
    }

    public boolean hasInbound() {
        return inbound != null;
    }

    /** Takes over a connection that the peer has made, unless it throws. */
    public void accept(Connection connection, ProcessMemory.Identity sender) {
        Inbound channel = factory.inbound(this, source, connection, sender);
        try {
            channel.open();
        } catch (FabricException e) {
            closeIfUnused(e);
            throw e;
        }
        channel.gate.accept();
        channel.activate();
        inbound = channel;
        if (factory.areSealable()) {
            source.reserveTickets(connection.cookie());
        }
    }

    @Override
    public boolean canPart() {
        return state == State.OPEN && channels().findAny().isPresent();
    }

    @Override
    public boolean isQuiet() {
        return canPart() && isFlushed() && (inbound == null || inbound.isEmpty());
    }

    /** Its own requests are in the outbound channel, so that is the one which the peer must have accepted first. */
    @Override
    public void signal(int signals) {
        Channel channel = outbound != null ? outbound : inbound;
        if (channel != null) {
            channel.signal(signals);
        }
    }

    public boolean isFlushed() {
        return state != State.OPEN || channels().allMatch(Channel::isFlushed);
    }

    /** See {@link Transport#drained()}. */
    public long drained() {
        return channels().mapToLong(Channel::drained).sum();
    }

    /** Adds the numbers that its channels keep themselves. */
    public void addTo(Statistics statistics) {
        channels().forEach(channel -> channel.addTo(statistics));
    }

    @Override
    public void hungUp(Failure why) {
        end(why, why.code() == ErrorCode.PEER_GONE);
    }

    /** Acts on the peer's being gone or replaced, and closes. */
    public void end(Failure why) {
        end(why, false);
    }

    @Override
    public void cutOff(Violation violation) {
        if (isOpenAfterAccepting()) {
            fail(Violations.by(source, violation), false);
        }
    }

    /** Seals both channels, and moves what is unfinished to the owner's own path. */
    @Override
    public void handOver() {
        if (!isOpenAfterAccepting()) {
            return;
        }
        Handover handover = host.handOver(source);
        try {
            // Inbound first, which never waits, so that two sides that seal at once do not wait for each other.
            if (inbound != null) {
                inbound.handOver(handover);
            }
            if (outbound != null) {
                outbound.handOver(handover);
            }
        } catch (Violation violation) {
            fail(Violations.by(source, violation), false);
            return;
        }
        LOG.debug("{} reaches {} without shm from now on", host.address().withoutSecret(), source);
        close(Failure.canceled("its path was handed over"), true);
        handover.finish();
    }

    public boolean isDraining() {
        return state == State.DRAINING;
    }

    /** Takes what now fits of the messages that a draining link has left. Returns more than 0 if anything changed. */
    public int drainMore() {
        Drain rest = requireNonNull(drain);
        int served = rest.takeWhatFits();
        if (rest.hasMessagesLeft()) {
            return served;
        }
        closeFailed(rest.why);
        return served + 1;
    }

    /** If it is draining, takes all its messages whatever the limits, and closes. */
    public void finishDraining() {
        if (state == State.DRAINING) {
            Drain rest = requireNonNull(drain);
            rest.takeAll();
            closeFailed(rest.why);
        }
    }

    /** Closes without waiting for anything, and leaves the peer a sign that this was meant. */
    public void evict(Failure why) {
        channels().forEach(channel -> channel.segment.markDropped());
        new Drain(host, source, inbound, why).takeReplies(outbound);
        close(why, false);
    }

    /** Returns whether the peer has {@linkplain #evict closed} the link, which its socket may not have shown yet. */
    public boolean isDropped() {
        return channels().anyMatch(channel -> channel.segment.isDropped());
    }

    /** Closes together with the endpoint. */
    public void shutDown(Failure why) {
        if (outbound != null) {
            outbound.reportUnconfirmed();
        }
        close(why, false);
    }

    private void end(Failure why, boolean mayDrain) {
        if (!isOpenAfterAccepting()) {
            return;
        }
        boolean neverMet = !isDropped() && inbound == null && (outbound == null || !outbound.gate.isAccepted());
        boolean referred = why.code() == ErrorCode.CONNECTION_REFUSED;
        if (factory.areSealable()
                && (neverMet || referred || channels().anyMatch(channel -> channel.gate.isSealed()))) {
            LOG.debug("{}: {}", host.address().withoutSecret(), why.message());
            handOver();
        } else {
            fail(why, mayDrain && isStranger());
        }
    }

    /** The peer's messages may be in a connection that has not been accepted yet, and accepting can end the link. */
    boolean isOpenAfterAccepting() {
        owner.acceptPending();
        finishDraining();
        return state == State.OPEN;
    }

    /** The application cannot tell whether a stranger has failed, and their number has no bound. */
    private boolean isStranger() {
        return outbound == null && !source.isAwaited() && host.vector().find(source.address()) == null;
    }

    /** Takes what the peer had finished, and then fails it. */
    private void fail(Failure why, boolean mayDrain) {
        if (why.code() == ErrorCode.PEER_GONE) {
            LOG.debug("{}: {}", host.address().withoutSecret(), why.message());
        } else {
            LOG.warn("{}: {}", host.address().withoutSecret(), why.message());
        }
        Drain rest = new Drain(host, source, inbound, why);
        if (mayDrain) {
            rest.takeWhatFits();
        } else {
            rest.takeAll();
        }
        rest.takeReplies(outbound);
        if (mayDrain && rest.hasMessagesLeft()) {
            requireNonNull(inbound).disconnect(why);
            state = State.DRAINING;
            drain = rest;
            owner.draining(this);
        } else {
            closeFailed(why);
        }
    }

    private void closeFailed(Failure why) {
        close(why, false);
        host.fail(source, why);
    }

    private void close(Failure why, boolean handedOver) {
        state = State.CLOSED;
        channels().forEach(channel -> channel.close(why));
        outbound = null;
        inbound = null;
        drain = null;
        owner.closed(this, handedOver);
    }

    /** What went into a sealed ring must move on at once, since the application may take it for sent and never poll. */
    private boolean accepted(Outbound channel) {
        if (channel.sawSeal()) {
            handOver();
        }
        return true;
    }

    private boolean refuseAfter(Violation violation) {
        cutOff(violation);
        owner.retrySoon();
        return false;
    }

    private Stream<Channel> channels() {
        return Stream.<@Nullable Channel>of(inbound, outbound).filter(Objects::nonNull);
    }
}
