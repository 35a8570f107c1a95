package org.fabric.prov.shm.bulk;

import java.nio.ByteBuffer;
import org.fabric.prov.shm.ring.Doorbell;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.memory.Payload;

/** Sends the bytes of reads back through the read ring, in pieces. */
final class ReadResponder {
    private final ByteBuffer memory;
    private final PayloadWriter payloads;
    private final Doorbell doorbell;
    private long bytes;

    ReadResponder(Segment segment, PayloadWriter payloads, Doorbell doorbell) {
        memory = segment.memory();
        this.payloads = payloads;
        this.doorbell = doorbell;
    }

    /** Returns how many bytes it has sent. */
    long bytes() {
        return bytes;
    }

    /** Sends a read's next piece, if it has one, and returns its length or {@link RingWriter#FULL}. */
    int sendPiece(Transfer read, Payload region) {
        int length = (int) Math.min(read.length - read.done, Frame.MAX_PIECE);
        if (length == 0) {
            return 0;
        }
        int at = payloads.write(region, read.done, Frame.SHORT, length);
        if (at == RingWriter.FULL) {
            return RingWriter.FULL;
        }
        memory.putInt(at + Frame.ID, read.id);
        payloads.publish(Frame.READ_PIECE, 0);
        doorbell.ring();
        read.done += length;
        bytes += length;
        return length;
    }
}
