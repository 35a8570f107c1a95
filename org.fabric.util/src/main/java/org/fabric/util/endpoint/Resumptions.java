package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.fabric.api.ErrorCode;
import org.jspecify.annotations.Nullable;

/**
 * The receiving side of a {@link Handover}: messages whose bytes will come by another path, as a message whose tag is a
 * ticket. The tickets of a source are a small range at a random place, which only the two ends of its peer path know,
 * so they take no tag away from the application.
 */
final class Resumptions {
    /** How many tickets a source has. */
    static final int TICKETS = 1 << 16;

    private final Operations operations;
    private final Inbox inbox;
    private final Map<Ticket, Suspended> suspended = new LinkedHashMap<>();

    private record Ticket(Source source, long tag) {}

    Resumptions(Operations operations, Inbox inbox) {
        this.operations = operations;
        this.inbox = inbox;
    }

    static boolean isResumption(Source source, Envelope envelope) {
        return source.hasTickets
                && envelope.tagged
                && Long.compareUnsigned(envelope.tag - source.firstTicket, TICKETS) < 0;
    }

    /** Stops waiting for a source's salvaged messages, and returns those that have not come. */
    static List<Salvage.Message> endSalvage(Source source) {
        Salvage salvage = source.salvage;
        if (salvage == null) {
            return List.of();
        }
        source.salvage = null;
        source.removeWaiter();
        return salvage.missing(source);
    }

    void suspend(Source source, long ticket, long length, Rendezvous announced, @Nullable Operation receive) {
        Suspended message = new Suspended(length);
        if (receive != null) {
            message.start(receive);
        } else {
            announced.passPlaceTo(message);
        }
        Suspended replaced = suspended.put(new Ticket(source, ticket), message);
        if (replaced != null) {
            drop(replaced, new Failure(ErrorCode.PROTOCOL_ERROR, source + " gave two messages one id"));
        } else {
            source.addWaiter();
        }
    }

    /** Takes a resumed message that came whole. It answers as the next method does. */
    boolean resume(Source source, Envelope envelope, ByteBuffer bytes, int index) {
        return source.leftPeerPath && resume(source, envelope, new Held(bytes, index, (int) envelope.length));
    }

    /** Takes a resumed message, or returns false if this end has yet to notice the cut. */
    boolean resume(Source source, Envelope envelope, Rendezvous rest) {
        if (!source.leftPeerPath) {
            return false;
        }
        Suspended message = suspended.remove(new Ticket(source, envelope.tag));
        if (message == null) {
            // It had arrived in full, and only the answer was lost in the cut.
            rest.discard();
            return true;
        }
        source.removeWaiter();
        if (message.length != envelope.length) {
            drop(message, Failure.canceled(source + " closed the buffer that it was sending from"));
        }
        if (message.receive != null) {
            message.receive.carrier = null;
            rest.start(message.receive);
        } else if (message.waiting != null) {
            message.passPlaceTo(rest);
        } else {
            rest.discard();
        }
        return true;
    }

    /** Gives up on what a source was to resume. */
    void fail(Source source, Failure why) {
        for (Ticket ticket : List.copyOf(suspended.keySet())) {
            if (ticket.source().equals(source)) {
                source.removeWaiter();
                drop(requireNonNull(suspended.remove(ticket)), why);
            }
        }
    }

    private void drop(Suspended message, Failure why) {
        inbox.withdraw(message, why);
        message.abandon(why);
    }

    /** Stands in for a message until its sender resumes it. */
    private final class Suspended extends Rendezvous implements Carrier {
        final long length;

        @Nullable
        Operation receive;

        Suspended(long length) {
            this.length = length;
        }

        @Override
        protected void start(Operation taker) {
            receive = taker;
            taker.carriedBy(this);
        }

        @Override
        protected void discard() {
            // With neither a place nor a receive, its bytes are discarded when they come.
        }

        @Override
        public void abandon(Failure why) {
            Operation taker = receive;
            receive = null;
            if (taker != null) {
                operations.fail(taker, why);
            }
        }
    }

    /** The bytes of a resumed message that the owner's transport delivered whole. */
    private final class Held extends Rendezvous {
        private final ByteBuffer bytes;

        Held(ByteBuffer from, int index, int length) {
            bytes = ByteBuffer.allocate(length).put(0, from, index, length);
        }

        @Override
        protected void start(Operation receive) {
            receive.payload.copyFrom(0, bytes, 0, (int) receive.length);
            operations.end(receive);
        }

        @Override
        protected void discard() {
            // Its sender has been told already.
        }
    }
}
