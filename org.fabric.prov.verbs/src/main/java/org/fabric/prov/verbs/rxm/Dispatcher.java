package org.fabric.prov.verbs.rxm;

import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;

/** Hands each packet to the part that it is for. */
final class Dispatcher {
    private final RxmTransport transport;
    private final Envelope envelope = new Envelope();

    Dispatcher(RxmTransport transport) {
        this.transport = transport;
    }

    /**
     * Returns false if a request must wait, and be offered again.
     *
     * @throws Violation if the packet breaks the protocol
     */
    boolean dispatch(RxmLink link, Packet packet) {
        PacketType type = packet.type();
        if (type.isExtension() && !link.isExtended()) {
            throw new Violation("a %s, without having offered the extension", type);
        }
        if (!type.isRequest()) {
            link.outbox.checkOwed();
            reply(link, packet);
            return true;
        }
        if (link.outbox.owesTooMuch() && !link.hasFailed()) {
            return false;
        }
        return switch (type) {
            case EAGER -> deliver(link, packet);
            case SEGMENT -> link.assembly.take(packet);
            case RENDEZVOUS -> announce(link, packet);
            case ATOMIC -> transport.responder.atomic(link, packet);
            default -> transport.responder.access(link, packet);
        };
    }

    private boolean deliver(RxmLink link, Packet message) {
        boolean owed = link.mustKeep(message);
        TransportHost host = transport.host;
        if (!host.deliver(
                link.source(),
                describe(message),
                message.bytes(),
                message.payloadIndex(),
                owed && host.canOverdraw())) {
            if (!owed) {
                // A sender that has gone without its receipt knows that the message may not have arrived.
                return link.hasFailed();
            }
            new Orphan(link).add(message).announce(envelope);
        }
        transport.count(Statistic.RECEIVED_EAGER);
        link.outbox.acknowledge(message);
        return true;
    }

    private boolean announce(RxmLink link, Packet request) {
        if (request.ranges().count() == 0 && !link.isExtended()) {
            throw new Violation("a rendezvous without a range");
        }
        return link.hasFailed() || transport.pools.fetches.take().announce(link, describe(request), request);
    }

    /** A reply that finds no transfer has crossed its end, of which the peer has been told where that matters. */
    private static void reply(RxmLink link, Packet reply) {
        if (reply.type() == PacketType.CREDIT) {
            link.credits().add(reply.control());
        } else if (reply.type() == PacketType.LANE) {
            link.lane.received(reply);
        } else if (reply.type() == PacketType.ABORT) {
            abort(link, reply);
        } else {
            Transfer transfer = link.transfers.find(reply.id());
            if (transfer != null) {
                transfer.received(reply);
            } else if (reply.type() == PacketType.PULL) {
                link.outbox.reply(PacketType.ABORT, reply.control(), Transfer.NONE, Reasons.of(null));
            }
        }
    }

    /** A peer that has not heard from the other half yet can name only its own. */
    private static void abort(RxmLink link, Packet abort) {
        long peerId = abort.control();
        Transfer transfer = abort.id() != Transfer.NONE
                ? link.transfers.find(abort.id())
                : link.transfers.search(candidate -> candidate.peerId == peerId && peerId != Transfer.NONE);
        if (transfer != null) {
            transfer.abortedByPeer(Reasons.denial((int) abort.length()));
        }
    }

    private Envelope describe(Packet message) {
        return envelope.set(message.isTagged(), message.tag(), message.hasData(), message.data(), message.length());
    }
}
