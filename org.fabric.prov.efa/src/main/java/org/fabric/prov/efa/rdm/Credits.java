package org.fabric.prov.efa.rdm;

import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.transfer.Violation;

/**
 * The extension's flow control: a sender stays at most a window of request packets ahead of what its receiver has dealt
 * with. Both count from their first packet, so that it holds before either knows what the other is. Counts wrap around.
 */
final class Credits {
    static final int WINDOW = 128;
    private static final int BATCH = WINDOW / 4;

    /** The least that a receiver is taken to read between two signs that it is reading. */
    private static final int BYTES_PER_SIGN = 64 << 10;

    private final Link link;

    // As a sender.
    private int sent;
    private int returned;
    private long signsLeft;

    // As a receiver.
    private int arrived;
    private int consumed;
    private int reported;

    Credits(Link link) {
        this.link = link;
    }

    boolean allow(int packets) {
        return sent - returned + packets <= WINDOW || (link.isKnown() && !link.isExtended());
    }

    void spend(int packets) {
        sent += packets;
    }

    void returned(int total) {
        if (total - sent > 0) {
            throw new Violation("credit for requests that were never made");
        }
        if (total - returned > 0) {
            returned = total;
            link.transport.drained++;
        } else if (signsLeft > 0) {
            signsLeft--;
            link.transport.drained++;
        }
    }

    /**
     * A sender cannot see its message being read, so the receiver repeats its credit meanwhile. That keeps a close
     * waiting, but only for a time that suits the message.
     */
    void expectReading(long length) {
        signsLeft = Math.max(signsLeft, length / BYTES_PER_SIGN);
    }

    void arrived() {
        if (++arrived - reported > WINDOW && link.isExtended()) {
            throw new Violation("more requests than it had credit for");
        }
    }

    void consumed(int packets) {
        consumed += packets;
        if (consumed - reported >= BATCH && link.isExtended()) {
            reported = consumed;
            link.outbox.reply(lastReport());
        }
    }

    /** Starts a CREDIT with the count that was last reported. */
    Packet lastReport() {
        return link.outbox.header(PacketType.CREDIT).set(Field.CONSUMED, reported);
    }
}
