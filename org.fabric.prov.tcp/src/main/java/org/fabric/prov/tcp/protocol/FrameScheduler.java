package org.fabric.prov.tcp.protocol;

import java.util.function.Consumer;
import org.fabric.api.ErrorCode;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Reasons;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the next frame to send: any reply, or else the oldest request if the protocol lets it go. A request that must
 * wait, as for credit, holds up those behind it, which keeps their order.
 */
final class FrameScheduler {
    /** A message behind this many unacknowledged frames may wait for others to share its segment. A shorter burst never does. */
    static final int PIPELINE_DEPTH = 8;

    private final Dialect dialect;
    private final RequestQueue requests;
    private final ReplyQueue replies;
    private final OutstandingRequests outstanding;
    private final SendCredit credit;
    private final FrameLedger frames;
    private final Consumer<Failure> abort;

    /** Takes, last, what ends the connection when a reply has lost its memory and the peer cannot be told. */
    FrameScheduler(
            Dialect dialect,
            RequestQueue requests,
            ReplyQueue replies,
            OutstandingRequests outstanding,
            SendCredit credit,
            Consumer<Failure> abort) {
        this.dialect = dialect;
        this.requests = requests;
        this.replies = replies;
        this.outstanding = outstanding;
        this.credit = credit;
        this.abort = abort;
        frames = requests.frames();
    }

    /** Removes the next frame that can be sent now from its queue, and returns it, or returns null. */
    @Nullable
    Frame next() {
        Frame reply = replies.poll();
        if (reply != null) {
            if (reply.opcode == Opcode.DATA) {
                outstanding.endRendezvous(reply);
            }
            return reply.failure == null || convertToNotice(reply, reply.failure) ? reply : null;
        }
        Frame request = requests.peek();
        while (request != null && request.opcode == Opcode.ATOMIC && !dialect.isExtended()) {
            frames.fail(request, noAtomics());
            request = requests.peek();
        }
        return request != null && prepare(request) ? requests.remove() : null;
    }

    /** Undoes {@link #next()} for a frame whose memory has vanished before any of it was sent, and fails its operation. */
    void retract(Frame frame, Failure damage) {
        frames.fail(frame, damage);
        if (frame.opcode == Opcode.DATA || frame.opcode == Opcode.RESPONSE) {
            if (convertToNotice(frame, damage)) {
                replies.putBack(frame);
            }
            return;
        }
        if (frame.opcode.isMessage()) {
            credit.refund(frame.length);
        }
        frames.recycle(frame);
    }

    /** Fits a request to the dialect, which may have been unknown when it was posted. Returns false if it must wait. */
    private boolean prepare(Frame request) {
        if (request.opcode.isMessage()) {
            return prepareMessage(request);
        }
        if (dialect.isExtended() && !request.fetches()) {
            // A NAK can only find a request that waits for an answer.
            request.flags |= FrameHeader.NEEDS_ACK;
        }
        // The peer applies an atomic at once, but reads its memory only as its socket has room. So an atomic could
        // overtake a read, and fetched values could pile up.
        return request.opcode != Opcode.ATOMIC
                || (!outstanding.hasReads() && outstanding.atomicBytes() < ReplyQueue.MAX_FETCHED_BYTES / 2);
    }

    private boolean prepareMessage(Frame message) {
        if (!dialect.usesRendezvous(message.opcode.isTagged(), message.length)) {
            // libfabric may not acknowledge a message until it has a receive for it.
            message.pipelined = dialect.isExtended()
                    && message.has(FrameHeader.NEEDS_ACK)
                    && outstanding.unacknowledged() >= PIPELINE_DEPTH;
            return credit.tryPay(message.length);
        }
        if (outstanding.rendezvousCount() == dialect.maxRendezvous() || !credit.tryPay(0)) {
            return false;
        }
        outstanding.beginRendezvous(message);
        return true;
    }

    /**
     * Turns a DATA or a RESPONSE that has lost its memory into the frame that tells the peer so. libfabric's protocol
     * has no such frame, so there it aborts the connection and returns false.
     */
    private boolean convertToNotice(Frame reply, Failure why) {
        if (!dialect.isExtended()) {
            abort.accept(why);
            return false;
        }
        if (reply.opcode == Opcode.DATA) {
            reply.opcode = Opcode.CANCEL;
            reply.flags = 0;
        } else {
            reply.opcode = Opcode.NAK;
            reply.flags = FrameHeader.FETCHES;
            reply.detail = Reasons.of(Denial.after(why));
            reply.announced = 0;
        }
        reply.failure = null;
        return true;
    }

    private Failure noAtomics() {
        return new Failure(
                ErrorCode.NOT_SUPPORTED,
                requests.peer() + " uses libfabric's tcp provider, whose protocol has no atomics;"
                        + " they work only between endpoints of this library");
    }
}
