package org.fabric.prov.shm.protocol;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.fabric.prov.shm.bulk.PayloadWriter;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Payload;

/** Streams the offers that the receiver has pulled through the bulk ring, in the order of their pulls. */
final class PieceWriter {
    /** Few enough that a reader which sleeps is woken while the rest are written. */
    private static final int PER_POLL = 8;

    private static final Payload NOTHING = new Payload();

    private final ByteBuffer memory;
    private final PayloadWriter payloads;
    private final ArrayDeque<Request> pulled = new ArrayDeque<>();
    private int pulls;

    PieceWriter(Segment segment, PayloadWriter payloads) {
        this.payloads = payloads;
        memory = segment.memory();
    }

    long position() {
        return payloads.ring().position();
    }

    void add(Request request) {
        request.stage = Request.Stage.STREAMING;
        request.pullNumber = pulls++;
        pulled.addLast(request);
    }

    /** Stops streaming a request that the receiver has answered early, having copied the rest itself. */
    void stop(Request request) {
        pulled.remove(request);
        request.stage = Request.Stage.SENT;
    }

    /** Writes some pieces, and returns how many. */
    int write() {
        int count = 0;
        while (count < PER_POLL && !pulled.isEmpty() && writePiece(pulled.getFirst())) {
            count++;
        }
        return count;
    }

    /** Longer pieces cost less, but a transfer that is alone ends sooner with short ones. Only a bounced one can be longer than a header can say. */
    private int pieceLength() {
        return pulled.size() > 1 && payloads.bounces() ? 2 * Frame.MAX_PIECE : Frame.MAX_PIECE;
    }

    private boolean writePiece(Request request) {
        Operation operation = request.operation;
        int length = operation == null ? 0 : (int) Math.min(request.length - request.done, pieceLength());
        int at = operation == null
                ? payloads.write(NOTHING, 0, Frame.LONG, 0)
                : payloads.write(operation.payload(), request.done, Frame.LONG, length);
        if (at == RingWriter.FULL) {
            return false;
        }
        boolean gone = operation == null || operation.payload().hasFailed();
        memory.putInt(at + Frame.PULL_NUMBER, request.pullNumber);
        payloads.publish(gone ? Frame.ABORT : Frame.PIECE, 0);
        request.done += length;
        if (gone || request.done == request.length) {
            pulled.removeFirst().stage = Request.Stage.SENT;
        }
        return true;
    }
}
