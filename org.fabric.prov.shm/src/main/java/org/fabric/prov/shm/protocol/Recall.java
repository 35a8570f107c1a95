package org.fabric.prov.shm.protocol;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;

/** Takes back what a sealed channel has not delivered, in the order in which it was sent. */
final class Recall {
    private final ByteBuffer memory;
    private final FramePayload payload;
    private final Requests requests;
    private final long firstTicket;
    private final List<Consumer<Handover>> steps = new ArrayList<>();

    /**
     * Plans the steps. The ring is shared and may be spoilt, so all checks come before the first change.
     *
     * @param cut how far the receiver has served the ring
     * @param end how far it has been written
     */
    Recall(Segment segment, Requests requests, long firstTicket, long cut, long end) {
        this.requests = requests;
        this.firstTicket = firstTicket;
        memory = segment.memory();
        payload = new FramePayload(segment, Segment.REQUESTS);
        Violations.unless(cut <= end, "an impossible ring position", cut);
        ArrayDeque<Request> written = new ArrayDeque<>(requests.inOrder());
        written.removeIf(request -> request.stage == Request.Stage.QUEUED);
        while (!written.isEmpty() && written.getFirst().end <= cut) {
            unanswered(written.removeFirst());
        }
        long position = cut;
        while (position < end) {
            int at = Segment.REQUESTS.at(position);
            long header = memory.getLong(at);
            boolean intact =
                    Frame.markOf(header) == Frame.mark(position) && Frame.fits(header, Segment.REQUESTS.end() - at);
            Violations.unless(intact, "a damaged frame header", header);
            position += Frame.spanOf(header);
            if (!written.isEmpty() && written.getFirst().end == position) {
                unserved(written.removeFirst(), at, header);
            } else if (Frame.typeOf(header) != Frame.PADDING) {
                completed(at, header);
            }
        }
        Violations.unless(written.isEmpty(), "frames that have vanished", written.size());
    }

    /** Hands everything over, followed by the requests that had not reached the ring. */
    void to(Handover handover, Collection<Request> queued) {
        queued.forEach(this::restart);
        steps.forEach(step -> step.accept(handover));
    }

    /**
     * Only large transfers outlast the receiver's turn. A write or a read has no effect yet that starting again
     * repeats.
     */
    private void unanswered(Request request) {
        if (request.stage == Request.Stage.AT_THE_CUT) {
            steps.add(handover -> handover.complete(requireNonNull(requests.release(request))));
            return;
        }
        Violations.unless(
                request.isOffer() || request.type == Frame.READ,
                "no reply to a request that it has served",
                request.id);
        if (request.type == Frame.MESSAGE_OFFER) {
            steps.add(handover -> handover.resume(firstTicket + request.id, requests.release(request)));
        } else {
            restart(request);
        }
    }

    private void unserved(Request request, int at, long header) {
        Operation operation = request.operation;
        if (operation == null || request.isOffer() || request.type == Frame.READ) {
            restart(request);
            return;
        }
        FramePayload found =
                request.type == Frame.MESSAGE ? payload.ofMessage(at, header) : payload.of(at, header, Frame.LONG);
        long carried = request.length
                * (request.type == Frame.ATOMIC && operation.atomic().compares() ? 2 : 1);
        Violations.unless(found.length() == carried, "a changed frame length", found.length());
        byte[] bytes = found.toArray();
        steps.add(handover -> handover.repost(requireNonNull(requests.release(request)), bytes));
    }

    /** A message that has no request was reported as sent when it entered the ring. */
    private void completed(int at, long header) {
        byte[] bytes = payload.ofMessage(at, header).toArray();
        Envelope envelope = Frame.envelope(memory, at, header, bytes.length);
        steps.add(handover -> handover.resend(envelope, bytes));
    }

    private void restart(Request request) {
        steps.add(handover -> {
            Operation operation = requests.release(request);
            if (operation != null) {
                handover.repost(operation);
            }
        });
    }
}
