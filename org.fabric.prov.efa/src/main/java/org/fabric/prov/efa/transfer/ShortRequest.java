package org.fabric.prov.efa.transfer;

import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.TransportHost;
import org.jspecify.annotations.Nullable;

/**
 * A request whose bytes are all copied into packets when it starts. It ends when the peer answers or, if no answer was
 * asked for, when its last packet has arrived.
 */
abstract class ShortRequest extends Transfer {
    private @Nullable PacketType answer;

    ShortRequest(TransportHost host, Statistics statistics) {
        super(host, statistics);
    }

    @Override
    public final void received(Packet packet) {
        if (packet.type() != answer) {
            super.received(packet);
        }
        answered(packet);
        end(null);
    }

    @Override
    final void arrived() {
        end(null);
    }

    /** Takes the answer, just before the request ends. */
    void answered(Packet packet) {}

    /** Sends the last packet, and waits for an answer of a type or, with null, for that packet to arrive. */
    final void sendLast(WorkRequest packet, @Nullable PacketType expected) {
        answer = expected;
        if (!memory.isEmpty()) {
            memory.get(0).sourceCopied();
        }
        sender().send(packet, expected == null ? id : NONE);
    }
}
