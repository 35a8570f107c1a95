package org.fabric.prov.shm.bulk;

import java.util.ArrayDeque;
import org.fabric.prov.shm.ring.Doorbell;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.progress.Clock;
import org.jspecify.annotations.Nullable;

/**
 * Takes the pieces of pulled transfers from the bulk ring. Both sides number the pulls, and each piece quotes its
 * number, so that those of a transfer which has been {@linkplain #dropFirst dropped} can be told apart.
 */
final class PieceReader {
    /** The most pieces that one poll takes. */
    private static final int PER_POLL = 64;

    /** A sender that sends no piece for this long is busy with something else. */
    private static final long STALL_NANOS = 50_000;

    private final FramePayload piece;
    private final PayloadReader reader;
    private final RingReader ring;
    private final Clock clock;
    private final Listener listener;

    /** In the order in which their pieces come. */
    private final ArrayDeque<Transfer> pulled = new ArrayDeque<>();

    /** The number of the first of those. */
    private int firstPull;

    private long bytes;

    /** When a piece last came, or began to be awaited. */
    private long lastPieceNanos;

    /** Hears of the transfers that have left it. */
    interface Listener {
        void streamed(Transfer transfer);

        /** The sender has lost the memory that it was streaming from. */
        void aborted(Transfer transfer);
    }

    PieceReader(Segment segment, Doorbell doorbell, Clock clock, Listener listener) {
        this.clock = clock;
        this.listener = listener;
        piece = new FramePayload(segment, Segment.BULK);
        reader = new PayloadReader(clock);
        ring = new RingReader(segment, Segment.BULK, doorbell);
    }

    /** Returns how many bytes it has taken. */
    long bytes() {
        return bytes;
    }

    /** Returns the transfer whose pieces come next. */
    @Nullable
    Transfer first() {
        return pulled.peekFirst();
    }

    /** Returns whether every pulled transfer is {@link Transfer#byChoice}. Such ones never follow others. */
    boolean areAllByChoice() {
        return pulled.isEmpty() || (pulled.getFirst().byChoice && pulled.getLast().byChoice);
    }

    boolean isStreamingByChoice() {
        return !pulled.isEmpty() && pulled.getFirst().byChoice;
    }

    /** Follows a {@link #read}, and returns whether the sender has stopped sending. */
    boolean hasStalled(boolean gotPieces) {
        long now = clock.nanoTime();
        if (gotPieces) {
            lastPieceNanos = now;
        }
        return now - lastPieceNanos >= STALL_NANOS;
    }

    /** Follows the pull of a transfer. */
    void add(Transfer transfer) {
        if (pulled.isEmpty()) {
            lastPieceNanos = clock.nanoTime();
        }
        pulled.addLast(transfer);
    }

    /** Stops taking the first transfer's pieces. Those that still come are discarded. */
    Transfer dropFirst() {
        firstPull++;
        return pulled.removeFirst();
    }

    /** Returns how many pieces it has taken. */
    int read() {
        int count = 0;
        for (; count < PER_POLL && !pulled.isEmpty() && !pulled.getFirst().held && ring.next(); count++) {
            int ahead = ring.getInt(Frame.PULL_NUMBER) - firstPull;
            Violations.unless(ahead <= 0, "bytes that were not pulled", ring.length() - Frame.LONG);
            if (ahead == 0 && ring.type() == Frame.ABORT) {
                listener.aborted(dropFirst());
            } else if (ahead == 0) {
                takePiece(pulled.getFirst());
            }
            ring.consume();
        }
        return count;
    }

    /** Takes all that a sender which has gone has left. */
    void drain() {
        pulled.forEach(transfer -> transfer.held = false);
        int polls = Segment.BULK.capacity() / Frame.LINE / PER_POLL;
        while (polls > 0 && read() > 0) {
            polls--;
        }
    }

    private void takePiece(Transfer transfer) {
        int length = piece.of(ring.at(), ring.header(), Frame.LONG).length();
        Violations.unless(
                ring.type() == Frame.PIECE && length > 0 && length <= transfer.length - transfer.done,
                "bytes that were not pulled",
                length);
        if (transfer.operation != null) {
            reader.copy(piece, transfer.operation.payload(), transfer.done, length);
        }
        transfer.done += length;
        bytes += length;
        ring.count(piece);
        if (transfer.done == transfer.length) {
            listener.streamed(dropFirst());
        }
    }
}
