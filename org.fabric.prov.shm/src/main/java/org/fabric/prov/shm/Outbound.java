package org.fabric.prov.shm;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Completion;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.HostBuffer;

/**
 * The sending end of a channel. A small message is complete once it is in the ring, where it outlives this process.
 * Everything else is a {@link Request} that ends with the receiver's reply.
 */
final class Outbound extends Channel {
    private static final int NO_REPLY = -1;

    private final RequestEncoder encoder;
    private final RingReader replies;
    private final RingWriter bulk;

    private final List<Request> byId = new ArrayList<>();
    private final ArrayDeque<Request> free = new ArrayDeque<>();
    private final ArrayDeque<Request> queued = new ArrayDeque<>();
    private final ArrayDeque<Request> streaming = new ArrayDeque<>();

    /** The operations on this channel; an abandoned request is not one. */
    private int operations;

    private int offeredWrites;
    private long epoch;
    private boolean refused;

    Outbound(Link link, int socket, Segment segment) {
        super(link, socket, segment, true);
        encoder = new RequestEncoder(segment, transport.statistics, transport.directCopy);
        replies = new RingReader(segment.memory, Segment.REPLIES, doorbell);
        bulk = new RingWriter(segment.memory, Segment.BULK);
    }

    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (queued.isEmpty() && encoder.inject(tagged, tag, hasData, data, buffer, offset, length)) {
            doorbell.ring();
            return true;
        }
        return refuse();
    }

    boolean post(Operation operation) {
        if (queued.isEmpty() && endsInRing(operation) && encoder.message(operation, NO_REPLY)) {
            doorbell.ring();
            host.complete(operation);
            return true;
        }
        if (free.isEmpty() && byId.size() == Frame.MAX_IDS) {
            return refuse();
        }
        // Room is checked first, so that neither a refusal nor a violation finds the operation already taken.
        boolean fits = queued.isEmpty() && encoder.hasRoomFor(operation);
        if (!fits && operation.mustCopyNow()) {
            return refuse();
        }
        Request request = take(operation);
        if (fits && write(request)) {
            doorbell.ring();
        } else {
            queued.addLast(request);
        }
        activate();
        return true;
    }

    void abandon(Request request, Failure why) {
        Operation operation = requireNonNull(request.operation);
        if (request.stage == Request.Stage.QUEUED) {
            queued.remove(request);
            release(request);
        } else {
            request.operation = null;
            operations--;
        }
        if (request.stage == Request.Stage.OFFERED) {
            recallLoans();
        }
        host.fail(operation, why);
    }

    @Override
    int advance() {
        if (!isListening()) {
            return 0;
        }
        int work = readReplies();
        int published = stream() + writeQueued();
        if (published > 0) {
            doorbell.ring();
        }
        if (refused
                && queued.isEmpty()
                && encoder.hasRoomForAny()
                && (!free.isEmpty() || byId.size() < Frame.MAX_IDS)) {
            refused = false;
            host.eased();
            work++;
        }
        return work + published;
    }

    @Override
    boolean isListening() {
        return refused || free.size() < byId.size();
    }

    @Override
    boolean isHeldBack() {
        return false;
    }

    @Override
    boolean isFlushed() {
        return operations == 0;
    }

    @Override
    void drain() {
        int batches = Segment.REPLIES.capacity() / Frame.LINE / BATCH;
        while (batches > 0 && isListening() && readReplies() > 0) {
            batches--;
        }
    }

    @Override
    void failAll(Failure why) {
        recallLoans();
        for (Request request : byId) {
            Operation operation = request.operation;
            if (operation != null) {
                request.operation = null;
                host.fail(operation, why);
            }
        }
    }

    @Override
    Failure interpret(byte[] packet) {
        Failure refusal = Refusal.parse(packet, link.source);
        if (refusal == null) {
            return super.interpret(packet);
        }
        if (encoder.hasWritten()) {
            host.fault(
                    link.source,
                    new Failure(refusal.code(), refusal.message() + "; it has read nothing that was sent to it"));
        }
        return refusal;
    }

    /** If this process died, a message behind an unfinished write would be dropped with it, so it waits for its reply. */
    private boolean endsInRing(Operation operation) {
        return operation.kind() == Completion.Kind.SEND
                && operation.length() <= Frame.MAX_EAGER
                && !operation.wantsDelivery()
                && offeredWrites == 0;
    }

    private boolean write(Request request) {
        Operation operation = requireNonNull(request.operation);
        if (endsInRing(operation)) {
            if (!encoder.message(operation, NO_REPLY)) {
                return false;
            }
            release(request);
            host.complete(operation);
            return true;
        }
        int type = request.type;
        if (!(type == Frame.MESSAGE
                ? encoder.message(operation, request.id)
                : encoder.request(operation, type, request.id, epoch))) {
            return false;
        }
        boolean offer = type == Frame.MESSAGE_OFFER || type == Frame.WRITE_OFFER;
        request.stage = offer ? Request.Stage.OFFERED : Request.Stage.SENT;
        offeredWrites += type == Frame.WRITE_OFFER ? 1 : 0;
        if (!offer && type != Frame.READ) {
            operation.sourceCopied();
        }
        return true;
    }

    private int writeQueued() {
        int count = 0;
        while (!queued.isEmpty() && count < BATCH && write(queued.getFirst())) {
            queued.removeFirst();
            count++;
        }
        return count;
    }

    private int stream() {
        int count = 0;
        while (!streaming.isEmpty() && count < BATCH) {
            Request request = streaming.getFirst();
            Operation operation = request.operation;
            int length = operation == null ? 0 : (int) Math.min(request.length - request.done, Frame.MAX_PIECE);
            int at = bulk.claim(Frame.LONG + length);
            if (at == RingWriter.FULL) {
                break;
            }
            if (operation != null) {
                operation.payload().copyTo(request.done, segment.memory, at + Frame.LONG, length);
            }
            bulk.publish(operation == null ? Frame.ABORT : Frame.PIECE, 0, Frame.LONG + length);
            request.done += length;
            if (operation == null || request.done == request.length) {
                streaming.removeFirst().stage = Request.Stage.SENT;
            }
            if (operation != null && request.stage == Request.Stage.SENT) {
                operation.sourceCopied();
            }
            count++;
        }
        return count;
    }

    private int readReplies() {
        int count = 0;
        for (; count < BATCH && replies.next(); count++) {
            int id = replies.getInt(Frame.ID);
            Violation.unless(id >= 0 && id < byId.size(), "a reply to no request", id);
            Request request = byId.get(id);
            switch (replies.type()) {
                case Frame.DONE -> done(request);
                case Frame.PULL -> pull(request);
                case Frame.READ_PIECE -> readPiece(request);
                default -> throw new Violation("an unknown type of reply", replies.type());
            }
            replies.consume();
        }
        return count;
    }

    private void pull(Request request) {
        long length = replies.getLong(Frame.LENGTH);
        Violation.unless(
                request.stage == Request.Stage.OFFERED && length > 0 && length <= request.length,
                "a pull of bytes that are not on offer",
                length);
        request.length = length;
        request.stage = Request.Stage.STREAMING;
        streaming.addLast(request);
    }

    private void readPiece(Request request) {
        int length = replies.length() - Frame.SHORT;
        boolean reading = request.stage == Request.Stage.SENT && request.type == Frame.READ;
        Violation.unless(reading && length <= request.length - request.done, "bytes that no read asked for", length);
        if (request.operation != null) {
            request.operation.payload().copyFrom(request.done, segment.memory, replies.at() + Frame.SHORT, length);
        }
        request.done += length;
    }

    private void done(Request request) {
        Violation.unless(
                request.stage == Request.Stage.SENT || request.stage == Request.Stage.OFFERED,
                "a reply to no request",
                request.id);
        int status = replies.getInt(Frame.STATUS);
        Denial denial = status == Frame.OK ? null : Frame.denial(status);
        Operation operation = request.operation;
        if (operation != null && denial == null) {
            int fetched = replies.length() - Frame.SHORT;
            Violation.unless(fetched == operation.result().length(), "a result of the wrong length", fetched);
            Violation.unless(
                    request.type != Frame.READ || request.done == request.length,
                    "a read that is cut short",
                    request.done);
            operation.result().copyFrom(0, segment.memory, replies.at() + Frame.SHORT, fetched);
        }
        offeredWrites -= request.type == Frame.WRITE_OFFER ? 1 : 0;
        release(request);
        if (operation != null && denial == null) {
            host.complete(operation);
        } else if (operation != null) {
            host.fail(operation, requireNonNull(denial).of(operation));
        }
    }

    /** Voids every direct copy of what is on offer now. The receiver pulls instead, and so learns what still stands. */
    private void recallLoans() {
        segment.setEpoch(++epoch);
    }

    private boolean refuse() {
        refused = true;
        activate();
        return false;
    }

    private Request take(Operation operation) {
        Request request = free.pollLast();
        if (request == null) {
            request = new Request(this, byId.size());
            byId.add(request);
        }
        request.stage = Request.Stage.QUEUED;
        request.operation = operation;
        request.type = RequestEncoder.typeOf(operation);
        request.length = operation.length();
        request.done = 0;
        operation.carriedBy(request);
        operations++;
        return request;
    }

    private void release(Request request) {
        operations -= request.operation == null ? 0 : 1;
        request.operation = null;
        request.stage = Request.Stage.FREE;
        free.addLast(request);
    }
}
