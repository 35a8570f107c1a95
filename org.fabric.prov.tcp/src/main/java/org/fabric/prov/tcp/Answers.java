package org.fabric.prov.tcp;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The frames that have been sent and wait for the peer's answer. As a sink, it takes the response to the oldest read.
 */
final class Answers implements Sink {
    private final Outbox outbox;
    private final ArrayDeque<Frame> unconfirmed = new ArrayDeque<>();
    private final ArrayDeque<Frame> fetching = new ArrayDeque<>();
    private final Tickets<Frame> offered = new Tickets<>();
    private int reads;
    private long atomicBytes;

    Answers(Outbox outbox) {
        this.outbox = outbox;
    }

    /** Keeps a frame that has been sent, and returns true, if the peer will answer it. */
    boolean expect(Frame frame) {
        if (frame.isOffer()) {
            return true;
        }
        if (frame.op == Header.READ || (frame.op == Header.ATOMIC && frame.has(Header.FETCHES))) {
            count(frame, 1);
            fetching.addLast(frame);
            return true;
        }
        if (!frame.has(Header.CONFIRM)) {
            return false;
        }
        if (frame.operation != null) {
            frame.operation.sourceCopied();
        }
        frame.injectsBefore = outbox.tracker.sent();
        unconfirmed.addLast(frame);
        return true;
    }

    boolean awaitsRead() {
        return reads > 0;
    }

    /** Returns the bytes that atomics have asked for, which the peer keeps until its socket has room. */
    long atomicBytes() {
        return atomicBytes;
    }

    int offers() {
        return offered.count();
    }

    void offer(Frame message) {
        message.detail = offered.issue(message);
    }

    /** Frees a ticket, as its data is about to leave; a new offer with that ticket can only follow it. */
    void redeem(Frame data) {
        offered.remove(data.detail);
    }

    void cleared(int ticket) {
        Frame message = offered.find(ticket);
        if (message == null || !message.isOffer()) {
            throw new Violation("a clearance for ticket %d, which is not out", ticket);
        }
        message.op = Header.DATA;
        outbox.reply(message);
    }

    void acknowledged(int count) {
        if (count < 0 || count > unconfirmed.size()) {
            throw new Violation("%d acknowledgements for %d frames", count, unconfirmed.size());
        }
        for (int i = 0; i < count; i++) {
            Frame frame = unconfirmed.removeFirst();
            outbox.tracker.confirm(frame.injectsBefore);
            outbox.succeed(frame);
        }
    }

    void refused(boolean fetches, int reason) {
        Denial denial = Reasons.denial(reason);
        if (denial == null || (fetches ? fetching : unconfirmed).isEmpty()) {
            throw new Violation("a refusal of nothing, or for the unknown reason %d", reason);
        }
        deny(fetches ? takeFetch() : unconfirmed.removeFirst(), denial);
    }

    /** Checks the header of a response, whose payload then comes here. */
    void responding(long length) {
        Frame oldest = fetching.peekFirst();
        if (oldest == null || oldest.length != length) {
            throw new Violation("a response of %d bytes that no read has asked for", length);
        }
    }

    @Override
    public @Nullable Payload memory() {
        Frame oldest = fetching.peekFirst();
        Operation operation = oldest == null ? null : oldest.operation;
        return operation == null ? null : operation.fetches() ? operation.result() : operation.payload();
    }

    @Override
    public void finish() {
        // There is none if the connection was severed during the response.
        if (!fetching.isEmpty()) {
            outbox.succeed(takeFetch());
        }
    }

    /** The peer has closed the region. */
    @Override
    public void cut() {
        if (!fetching.isEmpty()) {
            deny(takeFetch(), Denial.UNKNOWN_KEY);
        }
    }

    /** Forgets every frame, and returns them. */
    List<Frame> clear() {
        List<Frame> all = new ArrayList<>(unconfirmed);
        all.addAll(fetching);
        all.addAll(offered.clear());
        unconfirmed.clear();
        fetching.clear();
        reads = 0;
        atomicBytes = 0;
        return all;
    }

    private Frame takeFetch() {
        Frame frame = fetching.removeFirst();
        count(frame, -1);
        return frame;
    }

    private void count(Frame fetch, int change) {
        if (fetch.op == Header.READ) {
            reads += change;
        } else {
            atomicBytes += change * fetch.length;
        }
    }

    private void deny(Frame frame, Denial denial) {
        if (frame.operation != null) {
            outbox.fail(frame, denial.failureOf(frame.operation));
        }
        outbox.recycle(frame);
    }
}
