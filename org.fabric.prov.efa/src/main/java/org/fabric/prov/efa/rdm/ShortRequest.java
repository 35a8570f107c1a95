package org.fabric.prov.efa.rdm;

import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** An eager or medium message, an eager write or an atomic, whose bytes have been copied and sent. */
final class ShortRequest extends Transfer {
    private @Nullable PacketType answer;

    /** Starts to wait for a packet of a type or, with null, for the request to arrive. */
    ShortRequest open(Link link, Operation operation, @Nullable PacketType expected) {
        open(link);
        carry(operation);
        answer = expected;
        return this;
    }

    /** Sends the last packet. */
    void finishWith(Work last) {
        last.transferId = answer == null ? id : NONE;
        memory.get(0).sourceCopied();
        outbox().send(last);
    }

    @Override
    void arrived() {
        end(null);
    }

    @Override
    void received(Packet packet) {
        Operation operation = memory.get(0);
        if (packet.type() != answer) {
            super.received(packet);
        } else if (answer == PacketType.ATOMRSP) {
            if (packet.payloadLength() != operation.length()) {
                throw new Violation(
                        "%d bytes in answer to an atomic of %d", packet.payloadLength(), operation.length());
            }
            operation.result().copyFrom(0, packet.bytes(), packet.payloadIndex(), packet.payloadLength());
        }
        end(null);
    }

    @Override
    void recycle(Pools pools) {
        pools.shortRequests.give(this);
    }
}
