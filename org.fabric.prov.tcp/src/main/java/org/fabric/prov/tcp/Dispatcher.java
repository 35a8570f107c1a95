package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** Does what each frame from the peer asks. */
final class Dispatcher {
    final Connection connection;

    private final Credits credits;
    private final TransportHost host;
    private final Outbox outbox;
    private final Answers answers;
    private final Responder responder;
    private final Envelope envelope = new Envelope();
    private final Tickets<Arrival> offered = new Tickets<>();
    private final Pool<Arrival> arrivals = new Pool<>(this::newArrival);

    /** The message whose payload is arriving. */
    private @Nullable Arrival streaming;

    /** How many payloads have been asked for, and have not begun. */
    private int cleared;

    Dispatcher(Connection connection, Outbox outbox) {
        this.connection = connection;
        this.outbox = outbox;
        host = connection.hub.host;
        answers = outbox.answers();
        credits = connection.credits;
        responder = new Responder(connection, outbox);
    }

    /**
     * Returns whether a frame is dispatched only when its payload has come too, and so takes effect wholly or not at
     * all.
     */
    static boolean comesWhole(Header header) {
        return header.op == Header.ATOMIC || (header.op <= Header.TAGGED && header.payload <= Header.MAX_EAGER);
    }

    /**
     * Takes a frame, whose payload starts at an index if it {@linkplain #comesWhole comes whole}.
     *
     * @return false if it must be offered again later
     */
    boolean dispatch(Header header, ByteBuffer bytes, int index) {
        if (outbox.isOwingTooMuch()) {
            return false;
        }
        if (header.op <= Header.TAGGED && !header.isAcknowledgement()) {
            return comesWhole(header) ? deliver(header, bytes, index) : announce(header, header.payload, 0);
        }
        if (header.op == Header.WRITE) {
            return responder.write(header);
        }
        if (outbox.isSevered()) {
            connection.reader.stream(Sink.NOWHERE, comesWhole(header) ? 0 : header.payload);
            return true;
        }
        if (header.op == Header.TAGGED_OFFER || header.op == Header.OFFER) {
            return announce(header, header.offeredLength(), freeTicket(header));
        }
        take(header, bytes, index);
        return true;
    }

    /** Returns whether a frame that {@linkplain #comesWhole comes whole} would be taken now. */
    boolean hasRoomFor(Header header) {
        return header.op == Header.ATOMIC || host.wouldTake(connection.source, describe(header)) || credits.covers();
    }

    boolean awaitsPayload() {
        return cleared > 0;
    }

    /** Takes back the messages that wait with the peer. */
    void sever(Failure why) {
        cleared = 0;
        offered.clear().forEach(arrival -> arrival.fail(why));
    }

    void close(Failure why) {
        if (streaming != null) {
            streaming.fail(why);
            streaming = null;
        }
        responder.close(why);
    }

    /** Asks for the payload of an offered message. */
    void clear(int ticket) {
        Frame clearance = outbox.frame(Header.CLEARANCE);
        clearance.detail = ticket;
        cleared++;
        outbox.reply(clearance);
        connection.reader.expectBulk();
        connection.flush();
    }

    /** Hears that an arrival's payload has ended. */
    void streamed(boolean confirm) {
        streaming = null;
        noteTaken(confirm);
    }

    /** Hears that an arrival's sender has taken it back. */
    void cutShort() {
        streaming = null;
    }

    void recycle(Arrival arrival) {
        arrivals.give(arrival);
    }

    /** Takes a frame that never has to wait. */
    private void take(Header header, ByteBuffer bytes, int index) {
        switch (header.op) {
            case Header.MESSAGE -> answers.acknowledged(1);
            case Header.RECEIPT -> {
                answers.acknowledged(header.acknowledgements());
                outbox.grant(header.credit());
                outbox.tracker.report(header.taken(), header.holdsMore());
            }
            case Header.REFUSAL -> answers.refused(header.fetches(), header.detail);
            case Header.CLEARANCE -> answers.cleared(header.ticket(connection.isExtended()));
            case Header.RESPONSE -> {
                answers.responding(header.payload);
                connection.reader.stream(answers, header.payload);
            }
            case Header.DATA -> stream(redeem(header), header.payload);
            case Header.WITHDRAWAL -> redeem(header).cut();
            case Header.READ -> responder.read(header);
            default -> responder.atomic(header, bytes, index);
        }
    }

    private boolean deliver(Header header, ByteBuffer bytes, int index) {
        boolean beyond = !host.deliver(connection.source, describe(header), bytes, index, false);
        if (beyond && !(credits.covers() && host.deliver(connection.source, envelope, bytes, index, true))) {
            return false;
        }
        connection.hub.receivedEager++;
        credits.charge(header.payload, beyond);
        noteTaken(header.wantsConfirmation());
        return true;
    }

    private Envelope describe(Header header) {
        return envelope.set(header.op == Header.TAGGED, header.tag(), header.hasData(), header.data(), header.payload);
    }

    /** Takes a long message: one that is offered under a ticket, or with ticket 0 one whose payload follows unasked. */
    private boolean announce(Header header, long length, int ticket) {
        boolean tagged = header.op == Header.TAGGED || header.op == Header.TAGGED_OFFER;
        envelope.set(tagged, header.tag(), header.hasData(), header.data(), length);
        Arrival arrival = arrivals.take().reset(ticket, length, header.wantsConfirmation());
        boolean beyond = !host.announce(connection.source, envelope, arrival);
        if (beyond && !credits.covers()) {
            recycle(arrival);
            return false;
        }
        if (beyond) {
            host.forceAnnounce(connection.source, envelope, arrival);
        }
        if (ticket == 0) {
            connection.hub.receivedEager++;
            stream(arrival, length);
        } else {
            connection.hub.receivedRendezvous++;
            offered.put(ticket, arrival);
            credits.charge(0, beyond);
        }
        return true;
    }

    private int freeTicket(Header header) {
        int ticket = header.ticket(connection.isExtended());
        if (ticket == 0 || ticket > Dialect.EXTENDED.tickets || offered.find(ticket) != null) {
            throw new Violation("an offer with ticket %d, which is not free", ticket);
        }
        return ticket;
    }

    private Arrival redeem(Header header) {
        int ticket = header.ticket(connection.isExtended());
        Arrival arrival = offered.find(ticket);
        if (arrival == null || !arrival.isTaken() || (header.op == Header.DATA && header.payload != arrival.length())) {
            throw new Violation("%d bytes for ticket %d, which were not asked for", header.payload, ticket);
        }
        offered.remove(ticket);
        cleared--;
        return arrival;
    }

    private void stream(Arrival arrival, long length) {
        streaming = arrival;
        connection.reader.stream(arrival, length);
    }

    private void noteTaken(boolean confirm) {
        if (confirm) {
            outbox.acknowledge();
            credits.repay();
        } else {
            credits.noteTaken();
        }
    }

    private Arrival newArrival() {
        return new Arrival(this, connection.hub, connection.source);
    }
}
