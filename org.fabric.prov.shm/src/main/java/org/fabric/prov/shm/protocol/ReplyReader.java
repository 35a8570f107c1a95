package org.fabric.prov.shm.protocol;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.prov.shm.bulk.PayloadReader;
import org.fabric.prov.shm.bulk.Piggyback;
import org.fabric.prov.shm.ipc.HandleBorrower;
import org.fabric.prov.shm.ring.Doorbell;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.ReadLoan;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.jspecify.annotations.Nullable;

/** Applies the replies in one ring to the requests that they answer. */
final class ReplyReader {
    private final TransportHost host;
    private final ByteBuffer memory;
    private final FramePayload piece;
    private final PayloadReader pieceReader;
    private final Segment.Ring layout;
    private final RingReader replies;
    private final Requests requests;
    private final PieceWriter pieces;
    private final Piggyback piggyback;
    private final Doorbell doorbell;
    private final ReadLoan readLoan;

    /** Null unless the replies are to reads that may copy from the target's device. */
    private final @Nullable HandleBorrower borrower;

    ReplyReader(
            TransportHost host,
            Segment segment,
            Doorbell doorbell,
            Segment.Ring layout,
            Requests requests,
            PieceWriter pieces,
            Piggyback piggyback,
            @Nullable HandleBorrower borrower) {
        this.borrower = borrower;
        this.doorbell = doorbell;
        readLoan = new ReadLoan(segment);
        this.layout = layout;
        this.requests = requests;
        this.pieces = pieces;
        this.piggyback = piggyback;
        this.host = host;
        memory = segment.memory();
        piece = new FramePayload(segment, layout);
        pieceReader = new PayloadReader(host.engine().clock());
        replies = new RingReader(segment, layout, doorbell);
    }

    /** Reads all that the ring can hold. */
    void drain() {
        read(layout.capacity() / Frame.LINE);
    }

    long position() {
        return replies.position();
    }

    int read(int limit) {
        int count = 0;
        for (; count < limit && replies.next(); count++) {
            Request request = requests.get(replies.getInt(Frame.ID));
            switch (replies.type()) {
                case Frame.DONE -> done(request);
                case Frame.PULL -> pull(request);
                case Frame.READ_PIECE -> readPiece(request);
                case Frame.LEND -> borrow(request);
                default -> throw Violations.of("an unknown type of reply", replies.type());
            }
            replies.consume();
        }
        return count;
    }

    private void pull(Request request) {
        long length = replies.getLong(Frame.LENGTH);
        Violations.unless(
                request.stage == Request.Stage.OFFERED && length > 0 && length <= request.length,
                "a pull of bytes that are not on offer",
                length);
        request.length = length;
        pieces.add(request);
    }

    private void readPiece(Request request) {
        int length = piece.of(replies.at(), replies.header(), Frame.SHORT).length();
        boolean reading = request.stage == Request.Stage.SENT && request.type == Frame.READ;
        Violations.unless(reading && length <= request.length - request.done, "bytes that no read asked for", length);
        if (request.operation != null) {
            pieceReader.copy(piece, request.operation.payload(), request.done, length);
        }
        request.done += length;
        replies.count(piece);
    }

    /** Copies a read from the target's device. The target's reply then says whether its region stood meanwhile. */
    private void borrow(Request request) {
        Violations.unless(
                request.stage == Request.Stage.SENT && request.type == Frame.READ && request.done == 0,
                "a loan that no read asked for",
                request.id);
        long serial = replies.getLong(Frame.READ_SERIAL);
        Operation read = request.operation;
        boolean copied = read == null || (readLoan.isWaiting(serial) && copyLoan(read));
        request.done = copied ? request.length : 0;
        readLoan.answer(serial, copied);
        doorbell.ring();
    }

    private boolean copyLoan(Operation read) {
        int loan = replies.getInt(Frame.LOAN);
        if (borrower == null) {
            return false;
        }
        borrower.copy().begin();
        if (!borrower.add(loan, replies.getLong(Frame.LOAN_OFFSET), read.payload(), read.length())) {
            return false;
        }
        borrower.copy().await();
        read.payload().fail(borrower.copy().failure());
        return true;
    }

    private void done(Request request) {
        if (request.stage == Request.Stage.STREAMING) {
            pieces.stop(request);
        }
        Violations.unless(
                request.stage == Request.Stage.SENT || request.stage == Request.Stage.OFFERED,
                "a reply to no request",
                request.id);
        int status = replies.getInt(Frame.STATUS);
        Denial denial = status == Frame.OK ? null : Frame.denial(status);
        Operation operation = request.operation;
        if (operation != null && denial == null) {
            int fetched = replies.length() - Frame.SHORT;
            Violations.unless(fetched == operation.result().length(), "a result of the wrong length", fetched);
            Violations.unless(
                    request.type != Frame.READ || request.done == request.length,
                    "a read that is cut short",
                    request.done);
            operation.result().copyFrom(0, memory, replies.at() + Frame.SHORT, fetched);
        }
        if (request.piggybackWay != Piggyback.NOT_TIMED) {
            piggyback.answered(request.id, request.piggybackWay, request.timedLength);
        }
        requests.release(request);
        if (operation != null && denial == null) {
            host.complete(operation);
        } else if (operation != null) {
            host.fail(operation, requireNonNull(denial).failureOf(operation));
        }
    }
}
