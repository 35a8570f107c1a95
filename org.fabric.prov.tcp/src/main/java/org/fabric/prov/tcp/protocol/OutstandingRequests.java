package org.fabric.prov.tcp.protocol;

import java.util.ArrayDeque;
import org.fabric.prov.tcp.stream.PayloadSink;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The requests that have been sent and wait for the peer's answer. Acknowledgements come in order, and so do responses.
 * As a sink, it takes the response to the oldest read or fetching atomic.
 */
final class OutstandingRequests implements PayloadSink {
    private final FrameLedger frames;
    private final ReplyQueue replies;
    private final InjectTracker injects;
    private final ArrayDeque<Frame> awaitingAck = new ArrayDeque<>();
    private final ArrayDeque<Frame> awaitingResponse = new ArrayDeque<>();
    private final RendezvousTable<Frame> announced = new RendezvousTable<>();
    private final RendezvousIds ids = new RendezvousIds();
    private int reads;
    private long atomicBytes;

    OutstandingRequests(FrameLedger frames, ReplyQueue replies, InjectTracker injects) {
        this.frames = frames;
        this.replies = replies;
        this.injects = injects;
    }

    /** Keeps a frame that has been sent, and returns true, if the peer will answer it. */
    boolean keep(Frame frame) {
        if (frame.opcode.isRts()) {
            return true;
        }
        if (frame.fetches()) {
            countFetch(frame, 1);
            awaitingResponse.addLast(frame);
            return true;
        }
        if (!frame.has(FrameHeader.NEEDS_ACK)) {
            return false;
        }
        if (frame.operation != null) {
            frame.operation.sourceCopied();
        }
        frame.injectsBefore = injects.sent();
        awaitingAck.addLast(frame);
        return true;
    }

    int unacknowledged() {
        return awaitingAck.size();
    }

    boolean hasReads() {
        return reads > 0;
    }

    /** Returns the bytes that atomics have asked for, which the peer must hold until its socket has room. */
    long atomicBytes() {
        return atomicBytes;
    }

    int rendezvousCount() {
        return ids.inUse();
    }

    /** Turns a message that is about to be sent into its RTS. */
    void beginRendezvous(Frame message) {
        message.opcode = message.opcode.isTagged() ? Opcode.TAGGED_RTS : Opcode.RTS;
        message.detail = ids.take();
        announced.put(message.detail, message);
    }

    /** Frees the id of a DATA frame that is about to be sent. A new RTS with that id can only follow it. */
    void endRendezvous(Frame data) {
        announced.remove(data.detail);
        ids.release(data.detail);
    }

    /** Turns the RTS that the peer has cleared into its DATA, and queues that. */
    void onClearToSend(int id) {
        Frame message = announced.get(id);
        if (message == null || !message.opcode.isRts()) {
            throw new Violation("a CTS for the rendezvous id %d, which is not in use", id);
        }
        message.opcode = Opcode.DATA;
        replies.add(message);
    }

    void onAcknowledged(int count) {
        if (count < 0 || count > awaitingAck.size()) {
            throw new Violation("%d acknowledgements for %d frames", count, awaitingAck.size());
        }
        for (int i = 0; i < count; i++) {
            Frame frame = awaitingAck.removeFirst();
            injects.confirm(frame.injectsBefore);
            frames.succeed(frame);
        }
    }

    void onDenied(boolean fetches, int reason) {
        Denial denial = Reasons.denial(reason);
        if (denial == null || (fetches ? awaitingResponse : awaitingAck).isEmpty()) {
            throw new Violation("a NAK of nothing, or for the unknown reason %d", reason);
        }
        deny(fetches ? removeFetch() : awaitingAck.removeFirst(), denial);
    }

    /** Checks the header of a response, whose payload then comes to this sink. */
    void onResponse(long length) {
        Frame oldest = awaitingResponse.peekFirst();
        if (oldest == null || oldest.length != length) {
            throw new Violation("a response of %d bytes that no read has asked for", length);
        }
    }

    @Override
    public @Nullable Payload memory() {
        Frame oldest = awaitingResponse.peekFirst();
        Operation operation = oldest == null ? null : oldest.operation;
        return operation == null ? null : operation.fetches() ? operation.result() : operation.payload();
    }

    @Override
    public void finish() {
        // Nothing waits any more if the requests were failed in the middle of the response.
        if (!awaitingResponse.isEmpty()) {
            frames.succeed(removeFetch());
        }
    }

    /** A peer that gives no reason has closed the region. */
    @Override
    public void cut(int reason) {
        Denial denial = Reasons.denial(reason);
        if (!awaitingResponse.isEmpty()) {
            deny(removeFetch(), denial == null ? Denial.UNKNOWN_KEY : denial);
        }
    }

    /** Fails every request, as no answer will come. */
    void failAll(Failure why) {
        awaitingAck.forEach(frame -> frames.fail(frame, why));
        awaitingResponse.forEach(frame -> frames.fail(frame, why));
        announced.removeAll().forEach(frame -> frames.fail(frame, why));
        awaitingAck.clear();
        awaitingResponse.clear();
    }

    private Frame removeFetch() {
        Frame frame = awaitingResponse.removeFirst();
        countFetch(frame, -1);
        return frame;
    }

    private void countFetch(Frame fetch, int change) {
        if (fetch.opcode == Opcode.READ) {
            reads += change;
        } else {
            atomicBytes += change * fetch.length;
        }
    }

    private void deny(Frame frame, Denial denial) {
        if (frame.operation != null) {
            frames.fail(frame, denial.failureOf(frame.operation));
        }
        frames.recycle(frame);
    }
}
