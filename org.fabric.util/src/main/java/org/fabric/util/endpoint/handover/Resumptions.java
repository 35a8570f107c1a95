package org.fabric.util.endpoint.handover;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.operation.PendingOperation;
import org.fabric.util.endpoint.receive.Inbox;
import org.fabric.util.endpoint.source.SourceState;
import org.jspecify.annotations.Nullable;

/**
 * The receiving side of a {@link Handover}: messages whose bytes will come by another path, as a message whose tag is a
 * ticket. The tickets of a source are a small range at a random place, which only the two ends of its peer path know,
 * so they take no tag away from the application.
 */
public final class Resumptions {
    private final Inbox inbox;
    private final Map<SourceState, Map<Long, Suspended>> suspended = new HashMap<>();
    private final Map<SourceState, Salvage> salvages = new HashMap<>();

    public Resumptions(Inbox inbox) {
        this.inbox = inbox;
    }

    /** Stands before {@link Inbox#deliver} for a source that {@linkplain SourceState#hasTickets has tickets}. */
    public boolean deliver(SourceState source, Envelope envelope, ByteBuffer bytes, int index, boolean last) {
        if (isResumption(source, envelope)) {
            return (source.hasLeftPeerPath()
                            && resume(source, envelope, new Held(bytes, index, (int) envelope.length())))
                    || last;
        }
        return inbox.deliver(source, envelope, bytes, index, last) && arrived(source, envelope);
    }

    /** Stands before {@link Inbox#deliverIfAwaited}, for any source. */
    public boolean deliverIfAwaited(SourceState source, Envelope envelope, MessageBytes bytes) {
        return !isResumption(source, envelope)
                && inbox.deliverIfAwaited(source, envelope, bytes)
                && arrived(source, envelope);
    }

    /** Stands before {@link Inbox#announce} for such a source. */
    public boolean announce(SourceState source, Envelope envelope, Rendezvous rendezvous, boolean force) {
        if (isResumption(source, envelope) && (!force || source.hasLeftPeerPath())) {
            return resume(source, envelope, rendezvous);
        }
        return inbox.announce(source, envelope, rendezvous, force) && arrived(source, envelope);
    }

    /** Stands before {@link Inbox#startIfAwaited}. A suspended message without a receive keeps its place. */
    public void startIfAwaited(SourceState source, Envelope envelope, Rendezvous rendezvous) {
        if (!isResumption(source, envelope)) {
            inbox.startIfAwaited(source, envelope, rendezvous);
            return;
        }
        Suspended message = suspended.getOrDefault(source, Map.of()).get(envelope.tag());
        if (message != null && message.receive != null && message.length == envelope.length()) {
            resume(source, envelope, rendezvous);
        }
    }

    /** Returns whether a message resumes a suspended one, and so needs no room. */
    public boolean wouldResume(SourceState source, Envelope envelope) {
        return source.hasLeftPeerPath() && isResumption(source, envelope);
    }

    /** Delivers the salvaged messages that a source has not lived to send again, and gives up on its suspended ones. */
    public void fail(SourceState source, Failure why) {
        for (Salvage.Message message : endSalvage(source)) {
            inbox.deliver(source, message.envelope(), ByteBuffer.wrap(message.bytes()), 0, true);
        }
        Map<Long, Suspended> messages = suspended.remove(source);
        if (messages != null) {
            for (Suspended message : messages.values()) {
                source.removeWaiter();
                drop(message, why);
            }
        }
    }

    /** Keeps copies of small messages until they have come by the other path. */
    void await(SourceState source, Salvage salvage) {
        if (source.smallArrivals() >= salvage.arrivalsBefore()
                && !salvage.missing(source).isEmpty()) {
            salvages.put(source, salvage);
            source.addWaiter();
        }
    }

    void suspend(SourceState source, long ticket, long length, Rendezvous announced, @Nullable Operation receive) {
        Suspended message = new Suspended(length);
        if (receive != null) {
            message.start(receive);
        } else {
            requireNonNull(Rendezvous.Control.placeOf(announced)).passTo(message);
        }
        Suspended replaced =
                suspended.computeIfAbsent(source, key -> new LinkedHashMap<>()).put(ticket, message);
        if (replaced != null) {
            drop(replaced, new Failure(ErrorCode.PROTOCOL_ERROR, source + " gave two messages one id"));
        } else {
            source.addWaiter();
        }
    }

    private static boolean isResumption(SourceState source, Envelope envelope) {
        return envelope.isTagged() && source.isTicket(envelope.tag());
    }

    /** Counts a message that has been taken, for a {@link Salvage}. Returns true. */
    private boolean arrived(SourceState source, Envelope envelope) {
        if (envelope.length() <= Handover.MAX_SMALL) {
            source.countSmallArrivals(1);
            Salvage salvage = source.hasLeftPeerPath() ? salvages.get(source) : null;
            if (salvage != null && salvage.missing(source).isEmpty()) {
                endSalvage(source);
            }
        }
        return true;
    }

    /** Stops waiting for a source's salvaged messages, and returns those that have not come. */
    private List<Salvage.Message> endSalvage(SourceState source) {
        Salvage salvage = salvages.remove(source);
        if (salvage == null) {
            return List.of();
        }
        source.removeWaiter();
        return salvage.missing(source);
    }

    /** Takes a resumed message, or returns false if this end has yet to notice the cut. */
    private boolean resume(SourceState source, Envelope envelope, Rendezvous rest) {
        if (!source.hasLeftPeerPath()) {
            return false;
        }
        Map<Long, Suspended> messages = suspended.get(source);
        Suspended message = messages == null ? null : messages.remove(envelope.tag());
        if (message == null) {
            // It had arrived in full, and only the answer was lost in the cut.
            Rendezvous.Control.discard(rest);
            return true;
        }
        source.removeWaiter();
        if (message.length != envelope.length()) {
            drop(message, Failure.canceled(source + " closed the buffer that it was sending from"));
        }
        Rendezvous.Place place = Rendezvous.Control.placeOf(message);
        if (message.receive != null) {
            message.receive.dropCarrier();
            Rendezvous.Control.start(rest, message.receive);
        } else if (place != null) {
            place.passTo(rest);
        } else {
            Rendezvous.Control.discard(rest);
        }
        return true;
    }

    private void drop(Suspended message, Failure why) {
        inbox.withdraw(message, why);
        message.abandon(why);
    }

    /** Stands in for a message until its sender resumes it. */
    private static final class Suspended extends Rendezvous implements Carrier {
        final long length;

        @Nullable
        PendingOperation receive;

        Suspended(long length) {
            this.length = length;
        }

        @Override
        protected void start(Operation taker) {
            receive = (PendingOperation) taker;
            taker.carriedBy(this);
        }

        @Override
        protected void discard() {
            // With neither a place nor a receive, its bytes are discarded when they come.
        }

        @Override
        public void abandon(Failure why) {
            PendingOperation taker = receive;
            receive = null;
            if (taker != null) {
                taker.fail(why);
            }
        }
    }

    /** The bytes of a resumed message that the owner's transport delivered whole. */
    private static final class Held extends Rendezvous {
        private final ByteBuffer bytes;

        Held(ByteBuffer from, int index, int length) {
            bytes = ByteBuffer.allocate(length).put(0, from, index, length);
        }

        @Override
        protected void start(Operation receive) {
            receive.payload().copyFrom(0, bytes, 0, (int) receive.length());
            ((PendingOperation) receive).complete();
        }

        @Override
        protected void discard() {
            // Its sender has been told already.
        }
    }
}
