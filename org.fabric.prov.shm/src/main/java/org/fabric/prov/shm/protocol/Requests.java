package org.fabric.prov.shm.protocol;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiConsumer;
import org.fabric.prov.shm.bulk.Piggyback;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.jspecify.annotations.Nullable;

/** The requests of one outbound channel, by the ids that its frames carry. */
final class Requests {
    private final BiConsumer<Request, Failure> onAbandon;
    private final List<Request> byId = new ArrayList<>();
    private final ArrayDeque<Request> free = new ArrayDeque<>();
    private int open;

    /** An abandoned request is open, but has no operation. */
    private int operations;

    private int offeredWrites;
    private int reads;

    Requests(BiConsumer<Request, Failure> onAbandon) {
        this.onAbandon = onAbandon;
    }

    boolean isFull() {
        return open == Frame.MAX_IDS;
    }

    boolean anyOpen() {
        return open > 0;
    }

    boolean anyOperation() {
        return operations > 0;
    }

    boolean anyOfferedWrite() {
        return offeredWrites > 0;
    }

    boolean anyRead() {
        return reads > 0;
    }

    /** Returns the request that a frame in shared memory names. */
    Request get(int id) {
        Violations.unless(id >= 0 && id < byId.size(), "an id of no request", id);
        return byId.get(id);
    }

    /** Returns the open requests: those that were written in the order of the ring, and then the queued ones. */
    List<Request> inOrder() {
        return byId.stream()
                .filter(request -> request.stage != Request.Stage.FREE)
                .sorted(Comparator.comparingLong(request -> request.end))
                .toList();
    }

    Request take(Operation operation) {
        Request request = free.pollLast();
        if (request == null) {
            request = new Request(byId.size(), onAbandon);
            byId.add(request);
        }
        request.stage = Request.Stage.QUEUED;
        request.operation = operation;
        request.type = RequestEncoder.typeOf(operation);
        request.length = operation.length();
        request.done = 0;
        request.piggybackWay = Piggyback.NOT_TIMED;
        request.end = Long.MAX_VALUE;
        operation.carriedBy(request);
        open++;
        operations++;
        return request;
    }

    /** Notes that a request's frame is in the ring, up to a position. */
    void written(Request request, long end) {
        request.stage = request.isOffer() ? Request.Stage.OFFERED : Request.Stage.SENT;
        request.end = end;
        count(request, 1);
    }

    /** Takes a request's operation away from it, and returns that if it had one. */
    @Nullable
    Operation detach(Request request) {
        Operation operation = request.operation;
        request.operation = null;
        operations -= operation == null ? 0 : 1;
        return operation;
    }

    /** Frees a request, and answers as {@link #detach} does. */
    @Nullable
    Operation release(Request request) {
        if (request.stage != Request.Stage.QUEUED) {
            count(request, -1);
        }
        request.stage = Request.Stage.FREE;
        free.addLast(request);
        open--;
        return detach(request);
    }

    private void count(Request request, int change) {
        offeredWrites += request.type == Frame.WRITE_OFFER ? change : 0;
        reads += request.type == Frame.READ ? change : 0;
    }
}
