package org.fabric.prov.shm.bulk;

import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.ReplyWriter;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.util.memory.Payload;

/** Sends the bytes of reads back through the read ring, in pieces. */
final class ReadResponder {
    private final ReplyWriter replies;
    private final PayloadCopier copier;
    private long bytes;

    ReadResponder(ReplyWriter replies, PayloadCopier copier) {
        this.replies = replies;
        this.copier = copier;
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
        if (replies.claimResult(length) == RingWriter.FULL) {
            return RingWriter.FULL;
        }
        replies.readPiece(read.id, copier.copy(region, read.done, replies.position(), Frame.SHORT, length), length);
        read.done += length;
        bytes += length;
        return length;
    }
}
