package org.fabric.prov.tcp.protocol;

import java.util.ArrayDeque;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Reasons;
import org.jspecify.annotations.Nullable;

/**
 * The frames that the peer has asked for and that wait to be sent. They leave before any request, so they never wait
 * for credit. Acknowledgements that follow each other share one {@link Opcode#ACK}.
 */
final class ReplyQueue {
    /** A peer that leaves this many replies unread is no longer read from. One of ours never gets that far. */
    static final int MAX_REPLIES = 4 * Limits.TRANSMIT_QUEUE_SIZE;

    /** The same holds for this many bytes that atomics have fetched. One of ours asks for half as many. */
    static final int MAX_FETCHED_BYTES = 256 * 1024;

    /** Credit is collected until it is worth a system call of its own. */
    private static final int CREDIT_WORTH_A_CALL = Limits.CREDIT_WINDOW / 4;

    /** Less is worth an ACK that travels with a request. A conversation then never needs that system call. */
    private static final int CREDIT_WORTH_A_FRAME = Limits.CREDIT_WINDOW / 16;

    private final FrameLedger frames;
    private final Dialect dialect;
    private final ArrayDeque<Frame> queue = new ArrayDeque<>();
    private long fetchedBytes;
    private boolean limited = true;

    /** Credit that is due to the peer, and is in no ACK yet. */
    private int owedCredit;

    // What each ACK tells the peer about its injected messages.
    private int injectsTaken;
    private boolean holdsMore;

    /** The signals of parting that the next ACK carries. */
    private int signals;

    /** Why nothing can be sent any more. */
    private @Nullable Failure closure;

    ReplyQueue(FrameLedger frames, Dialect dialect) {
        this.frames = frames;
        this.dialect = dialect;
    }

    void add(Frame reply) {
        if (closure == null) {
            queue.addLast(reply);
            fetchedBytes += fetchedBytes(reply);
        } else {
            frames.fail(reply, closure);
        }
    }

    /** Returns a reply without an inline payload to the front of the queue. */
    void putBack(Frame reply) {
        queue.addFirst(reply);
    }

    /** Acknowledges the peer's oldest frame that needs it. */
    void acknowledge() {
        if (dialect.isExtended()) {
            lastAck().acknowledgements++;
            returnCredit();
        } else {
            add(frames.take(Opcode.PLAIN_ACK));
        }
    }

    int owedCredit() {
        return owedCredit;
    }

    /** Adds to the credit that is due to the peer. */
    void oweCredit(int bytes) {
        owedCredit += bytes;
        if (owedCredit >= CREDIT_WORTH_A_CALL) {
            returnCredit();
        }
    }

    /** Hears that a request is about to be written, with which credit can travel. */
    void beforeRequest() {
        if (owedCredit >= CREDIT_WORTH_A_FRAME) {
            returnCredit();
        }
    }

    /** Queues all the credit that is due, however little. */
    void returnCredit() {
        if (owedCredit > 0) {
            lastAck().credit += owedCredit;
            owedCredit = 0;
        }
    }

    /** Asks for the bytes of an announced message. */
    void clearToSend(int rendezvousId) {
        Frame cts = frames.take(Opcode.CTS);
        cts.detail = rendezvousId;
        add(cts);
    }

    /** Denies an access, in place of its response if it fetches and otherwise of its acknowledgement. */
    void deny(Denial reason, boolean fetches) {
        Frame nak = frames.take(Opcode.NAK);
        nak.flags = fetches ? FrameHeader.FETCHES : 0;
        nak.detail = Reasons.of(reason);
        add(nak);
    }

    /** Counts a message that has been taken and that needs no acknowledgement. The next ACK carries the count. */
    void countInject() {
        injectsTaken++;
    }

    /** Tells the peer when this side begins or ceases to hold a frame that it has read and cannot take. */
    void setHoldsMore(boolean holds) {
        if (holdsMore != holds && dialect.isExtended()) {
            holdsMore = holds;
            lastAck();
        }
    }

    /** Queues a frame that asks nothing of the peer, if the dialect has one. A closed socket answers it with a reset. */
    void probe() {
        if (dialect.isExtended()) {
            lastAck();
        }
    }

    /** Queues signals of parting, if the dialect has them. */
    void signal(int newSignals) {
        signals |= newSignals;
        probe();
    }

    /** Returns the ACK that ends the stream. It tells the peer that any inject which it does not count is lost. */
    Frame finalAck() {
        Frame ack = frames.take(Opcode.ACK);
        ack.detail = injectsTaken;
        ack.flags = FrameHeader.HOLDS_MORE;
        return ack;
    }

    /** Removes the oldest reply and returns it, or returns null. */
    @Nullable
    Frame poll() {
        Frame reply = queue.pollFirst();
        if (reply == null) {
            return null;
        }
        fetchedBytes -= fetchedBytes(reply);
        if (reply.opcode == Opcode.ACK) {
            reply.detail = injectsTaken;
            reply.flags = (holdsMore ? FrameHeader.HOLDS_MORE : 0) | signals << FrameHeader.SIGNALS_SHIFT;
            signals = 0;
        }
        return reply;
    }

    boolean isEmpty() {
        return queue.isEmpty();
    }

    /** Returns whether all that waits is one ACK, which acknowledges one frame. */
    boolean holdsLoneAck() {
        return queue.size() == 1 && queue.getFirst().acknowledgements == 1 && signals == 0;
    }

    /** Returns whether the peer must read some replies before it may ask for more. */
    boolean isFull() {
        return limited && (queue.size() >= MAX_REPLIES || fetchedBytes >= MAX_FETCHED_BYTES);
    }

    /** Takes any number of replies from now on. A peer that has gone reads none, and its last frames must still be taken. */
    void liftLimit() {
        limited = false;
    }

    boolean isClosed() {
        return closure != null;
    }

    /** Fails the operations of all replies that wait, and of all that come later. */
    void close(Failure why) {
        closure = why;
        queue.forEach(reply -> frames.fail(reply, why));
        queue.clear();
    }

    /** Returns the ACK at the end of the queue, adding one if need be. */
    private Frame lastAck() {
        Frame last = queue.peekLast();
        if (last == null || last.opcode != Opcode.ACK) {
            last = frames.take(Opcode.ACK);
            add(last);
        }
        return last;
    }

    private static long fetchedBytes(Frame reply) {
        return reply.inlinePayload() == null ? 0 : reply.length;
    }
}
