package org.fabric.prov.shm;

import static java.util.Objects.requireNonNull;

import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.ProcessMemory;
import org.fabric.util.libc.UnixSockets;
import org.fabric.util.memory.HostBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Everything between this endpoint and one other: at most one channel each way. They live and end together. */
final class Link implements Route {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    final ShmTransport transport;
    final Source source;
    private @Nullable Outbound outbound;
    private @Nullable Inbound inbound;
    private boolean ended;

    Link(ShmTransport transport, Source source) {
        this.transport = transport;
        this.source = source;
    }

    @Override
    public boolean connect() {
        if (outbound != null) {
            return true;
        }
        // In this order, the hello of any earlier owner of the address is known before the card is believed.
        Card card = transport.names.card(source.address());
        transport.listener.acceptPending();
        if (ended) {
            return true;
        }
        if (card == null && transport.names.knock(source.address())) {
            transport.retrySoon();
            return false;
        } else if (card == null) {
            end(absent());
        } else if (card.version() != Segment.VERSION) {
            end(new Failure(ErrorCode.PROTOCOL_ERROR, Card.mismatch(source, card.version())));
        } else if (source.incarnation() != 0 && source.incarnation() != card.incarnation()) {
            end(Failure.peerGone(source.address(), "has been replaced"));
        } else {
            return dial(card);
        }
        return true;
    }

    // Both refuse after a violation; the next attempt then finds the peer failed, and reports that.
    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        try {
            return requireNonNull(outbound).inject(tagged, tag, hasData, data, buffer, offset, length) && accepted();
        } catch (Violation violation) {
            return refuseAfter(violation);
        }
    }

    @Override
    public boolean post(Operation operation) {
        try {
            return requireNonNull(outbound).post(operation) && accepted();
        } catch (Violation violation) {
            return refuseAfter(violation);
        }
    }

    boolean hasInbound() {
        return inbound != null;
    }

    void accept(int socket, Segment segment, ProcessMemory.Identity sender) {
        Inbound channel = new Inbound(this, socket, segment, sender);
        channel.open();
        channel.gate.accept();
        channel.activate();
        inbound = channel;
        if (transport.isPeer) {
            source.reserveTickets(sender.cookie());
        }
    }

    boolean isFlushed() {
        return channels().allMatch(Channel::isFlushed);
    }

    /** Acts on the other side's hanging up, refusing or not being there. */
    void end(Failure why) {
        // Its messages may be in a connection that has not been accepted yet.
        transport.listener.acceptPending();
        if (ended) {
            return;
        }
        boolean neverMet = inbound == null && (outbound == null || !outbound.gate.isAccepted());
        if (transport.isPeer && (neverMet || channels().anyMatch(channel -> channel.gate.isSealed()))) {
            LOG.debug("{}: {}", transport.address(), why.message());
            handOver();
        } else {
            fail(why);
        }
    }

    void cutOff(Violation violation) {
        transport.listener.acceptPending();
        if (!ended) {
            fail(violation.by(source));
        }
    }

    /** Seals both channels, and moves what is unfinished to the owner's own path. */
    void handOver() {
        transport.listener.acceptPending();
        if (ended) {
            return;
        }
        Handover handover = transport.host.handOver(source);
        try {
            // Inbound first, which never waits, so that two sides that seal at once do not wait for each other.
            if (inbound != null) {
                inbound.handOver(handover);
            }
            if (outbound != null) {
                outbound.handOver(handover);
            }
        } catch (Violation violation) {
            fail(violation.by(source));
            return;
        }
        LOG.info("{} reaches {} without shm from now on", transport.address(), source);
        transport.statistics.handovers++;
        close(Failure.canceled("its path was handed over"));
        handover.finish();
    }

    /** Takes what the peer had finished, and then fails it. */
    private void fail(Failure why) {
        if (why.code() == ErrorCode.PEER_GONE) {
            LOG.debug("{}: {}", transport.address(), why.message());
        } else {
            LOG.warn("{}: {}", transport.address(), why.message());
        }
        channels().forEach(this::drain);
        if (outbound != null) {
            outbound.reportUnread(why);
        }
        close(why);
        transport.host.fail(source, why);
    }

    /** Closes together with the endpoint. */
    void shutDown(Failure why) {
        if (outbound != null) {
            outbound.reportUnconfirmed();
        }
        close(why);
    }

    void close(Failure why) {
        ended = true;
        channels().forEach(channel -> channel.close(why));
        outbound = null;
        inbound = null;
        transport.forget(this);
    }

    private boolean dial(Card card) {
        int socket = UnixSockets.connect(transport.names.socket(source.address()));
        if (socket == -Errno.EAGAIN || (socket == -Errno.ENOENT && transport.names.knock(source.address()))) {
            transport.retrySoon();
            return false;
        }
        int result = socket < 0 ? socket : greet(socket, card);
        if (result >= 0) {
            source.identify(card.incarnation());
        } else if (Set.of(Errno.ENOENT, Errno.ECONNREFUSED, Errno.ECONNRESET, Errno.EPIPE)
                .contains(-result)) {
            end(absent());
        } else {
            throw Errno.exception(-result, "connect to " + source);
        }
        return true;
    }

    /** Makes the outbound channel of a connected socket, or closes the socket and returns the negated error. */
    private int greet(int socket, Card card) {
        Segment segment = null;
        try (NativeFile file = Segment.createFile()) {
            Listener.checkSameUser(UnixSockets.credentials(socket));
            segment = Segment.map(file);
            segment.setConfirming(card.overdrawn());
            Hello hello = segment.introduce(transport.address(), transport.listener.incarnation(), card.incarnation());
            int result = transport.sockets.send(socket, hello.toBytes(), file);
            if (result >= 0) {
                Outbound channel = new Outbound(this, socket, segment, hello.cookie());
                channel.open();
                outbound = channel;
            }
            return result;
        } finally {
            if (outbound == null) {
                Libc.close(socket);
                if (segment != null) {
                    segment.unmap();
                }
            }
        }
    }

    private void drain(Channel channel) {
        try {
            channel.drain();
        } catch (Violation violation) {
            LOG.debug("{}: the rest from {} is dropped: {}", transport.address(), source, violation.getMessage());
        }
    }

    /** What went into a sealed ring must move on at once, since the application may take it for sent and never poll. */
    private boolean accepted() {
        if (transport.isPeer && requireNonNull(outbound).doorbell.sawSeal()) {
            handOver();
        }
        return true;
    }

    private boolean refuseAfter(Violation violation) {
        cutOff(violation);
        transport.retrySoon();
        return false;
    }

    private Failure absent() {
        return Failure.peerGone(source.address(), "has no live endpoint in " + transport.names);
    }

    Stream<Channel> channels() {
        return Stream.<@Nullable Channel>of(inbound, outbound).filter(Objects::nonNull);
    }
}
