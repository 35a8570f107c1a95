package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The frames that a connection has yet to send, or to have answered.
 *
 * <p>Requests leave in the order in which they were posted. Replies have a queue of their own, which goes first, so
 * that they never wait for credit. A frame whose operation is abandoned keeps its place, as the peer's answers come in
 * order.
 */
final class Outbox {
    /** Injects that wait for the connection, for credit or for the socket. They then leave together. */
    static final int MAX_INJECTS = 256;

    /** A peer that leaves this many replies unread is not listened to. One of ours never gets that far. */
    private static final int MAX_REPLIES = 4 * TcpOffers.TRANSMIT_QUEUE_SIZE;

    /** Nor is one that leaves this many bytes of fetched values unread. One of ours asks for half as many. */
    private static final int MAX_REPLY_BYTES = 256 * 1024;

    final InjectTracker tracker = new InjectTracker();

    private final Connection connection;
    private final Hub hub;
    private final ArrayDeque<Frame> requests = new ArrayDeque<>();
    private final ArrayDeque<Frame> replies = new ArrayDeque<>();
    private final Answers answers;

    private int credit = Credits.WINDOW;
    private int operations;
    private int injects;
    private long heldBytes;
    private long replyBytes;
    private long succeeded;
    private boolean refused;
    private @Nullable Failure severance;

    Outbox(Connection connection) {
        this.connection = connection;
        hub = connection.hub;
        answers = new Answers(this);
    }

    Answers answers() {
        return answers;
    }

    /** See {@link Route#inject}. */
    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        int op = tagged ? Header.TAGGED : Header.MESSAGE;
        int flags = hasData ? Header.HAS_DATA : 0;
        if (requests.isEmpty() && connection.writer.isIdle() && pay(length)) {
            hub.sentEager++;
            connection.writer.inject(op, flags, tag, data, buffer, offset, length);
        } else if (severance != null) {
            reportUnsent(tagged, tag, severance);
        } else if (injects == MAX_INJECTS || (injects > 0 && hub.poller.injectBudget.isSpent())) {
            refused = true;
            return false;
        } else {
            Frame frame = frame(op);
            frame.flags = flags;
            frame.tag = tag;
            frame.data = data;
            frame.length = length;
            frame.injected = true;
            buffer.copyTo(offset, frame.hold(length), 0, length);
            injects++;
            hub.poller.injectBudget.charge(frame.copy.capacity());
            requests.addLast(frame);
            connection.flush();
        }
        return true;
    }

    /** Takes a send, write, read or atomic. The endpoint limits how many there are. */
    void post(Operation operation) {
        if (severance != null) {
            hub.host.fail(operation, severance);
            return;
        }
        Frame request = request(operation);
        if (request.operation == null) {
            recycle(request);
            return;
        }
        requests.addLast(request);
        heldBytes += Header.MAX_SIZE + operation.length();
        if ((operation.hasMore() && heldBytes < Header.MAX_EAGER) || followsAnOffer(operation)) {
            connection.schedule();
        } else {
            connection.flush();
        }
    }

    Frame frame(int op) {
        return hub.poller.frames.take().reset(this, op);
    }

    /** Returns a frame that ends an operation. */
    Frame frame(int op, Operation operation) {
        Frame frame = frame(op);
        frame.operation = operation;
        frame.length = operation.length();
        operation.carriedBy(frame);
        operations++;
        return frame;
    }

    /** Queues a reply, for the next flush. */
    void reply(Frame frame) {
        if (severance == null) {
            replies.addLast(frame);
            replyBytes += fetchedBytes(frame);
        } else {
            fail(frame, severance);
        }
    }

    /** Queues an acknowledgement of the peer's oldest frame that wants one. */
    void acknowledge() {
        if (connection.isExtended()) {
            receipt().acknowledgements++;
        } else {
            Frame frame = frame(Header.MESSAGE);
            frame.detail = Header.ACKNOWLEDGES;
            reply(frame);
        }
    }

    /** Returns the receipt at the end of the replies, adding one if need be. */
    Frame receipt() {
        Frame last = replies.peekLast();
        if (last == null || last.op != Header.RECEIPT) {
            last = frame(Header.RECEIPT);
            reply(last);
        }
        return last;
    }

    /** Takes credit that the peer has returned. */
    void grant(int bytes) {
        if (bytes < 0 || bytes > Credits.WINDOW - credit) {
            throw new Violation("%d bytes of credit, where it owed %d", bytes, Credits.WINDOW - credit);
        }
        credit += bytes;
    }

    /** Takes the next frame that can be sent now. The writer gives it back to {@link #sent}. */
    @Nullable
    Frame next() {
        heldBytes = 0;
        Frame reply = replies.pollFirst();
        if (reply != null) {
            replyBytes -= fetchedBytes(reply);
            failIfDamaged(reply);
            return revise(reply);
        }
        for (Frame request = requests.peekFirst(); request != null; request = requests.peekFirst()) {
            if (request.op == Header.ATOMIC && !connection.isExtended()) {
                fail(request, noAtomics());
            }
            failIfDamaged(request);
            if (request.operation != null || request.injected) {
                return prepare(request) ? requests.pollFirst() : null;
            }
            recycle(requests.removeFirst());
        }
        return null;
    }

    /** Takes back a frame whose last byte has left its memory. */
    void sent(Frame frame) {
        if (!answers.expect(frame)) {
            if (frame.isTransmit()) {
                connection.writer.noteUnconfirmed();
            }
            succeed(frame);
        }
    }

    /** Ends a frame's operation, and the frame. */
    void succeed(Frame frame) {
        Operation operation = detach(frame);
        if (operation != null) {
            succeeded += frame.isTransmit() ? 1 : 0;
            hub.host.complete(operation);
        }
        recycle(frame);
    }

    /** Ends a frame's operation, and leaves the frame where it is. */
    void fail(Frame frame, Failure why) {
        Operation operation = detach(frame);
        if (operation != null) {
            frame.detail = frame.op == Header.RESPONSE ? Reasons.of(Responder.denialFor(why)) : frame.detail;
            hub.host.fail(operation, why);
        }
    }

    void recycle(Frame frame) {
        if (frame.injected) {
            hub.poller.injectBudget.charge(-frame.copy.capacity());
            if (--injects <= (hub.poller.injectBudget.isSpent() ? 0 : MAX_INJECTS / 2) && refused) {
                refused = false;
                hub.host.eased();
            }
        }
        frame.outbox = null;
        hub.poller.frames.give(frame);
    }

    void abandon(Frame frame, Failure why) {
        boolean finished = connection.writer.salvage(frame);
        fail(frame, why);
        if (finished) {
            sent(frame);
        }
        connection.schedule();
    }

    /** Fails every operation, including that of the frame which the writer had begun, and all that come later. */
    void sever(Failure why, @Nullable Frame begun) {
        severance = why;
        answers.clear().forEach(frame -> fail(frame, why));
        if (begun != null) {
            fail(begun, why);
        }
        replies.forEach(frame -> fail(frame, why));
        for (Frame request : requests) {
            fail(request, why);
            if (request.injected) {
                hub.poller.injectBudget.charge(-request.copy.capacity());
                reportUnsent(request.op == Header.TAGGED, request.tag, why);
            }
        }
        replies.clear();
        requests.clear();
        hub.host.eased();
    }

    boolean isSevered() {
        return severance != null;
    }

    /** Returns whether no operation is pending, and no frame waits. */
    boolean isSettled() {
        return operations == 0 && requests.isEmpty() && replies.isEmpty();
    }

    /** Returns whether something here can go on only when the peer's next frames have been read. */
    boolean awaitsPeer() {
        return operations > 0 || !requests.isEmpty();
    }

    /** Returns how many of the endpoint's transmits have succeeded. */
    long succeeded() {
        return succeeded;
    }

    boolean isOwingTooMuch() {
        return (replies.size() >= MAX_REPLIES || replyBytes >= MAX_REPLY_BYTES) && connection.canWrite();
    }

    /**
     * An offer leads nowhere until this side polls, so in a stream of them the later ones wait for that and leave
     * together.
     */
    private boolean followsAnOffer(Operation operation) {
        return operation.length() > Header.MAX_EAGER
                && operation.kind() == Completion.Kind.SEND
                && connection.isExtended()
                && answers.offers() > 0;
    }

    private Frame request(Operation operation) {
        int op = switch (operation.kind()) {
            case READ -> Header.READ;
            case WRITE -> Header.WRITE;
            case ATOMIC -> Header.ATOMIC;
            default -> operation.isTagged() ? Header.TAGGED : Header.MESSAGE;
        };
        Frame frame = frame(op, operation);
        frame.tag = operation.tag();
        frame.data = operation.data();
        frame.flags = operation.hasData() ? Header.HAS_DATA : 0;
        if (operation.fetches()) {
            frame.flags |= Header.FETCHES;
        } else if (op != Header.READ && !operation.completesLocally()) {
            frame.flags |= Header.CONFIRM;
        }
        if (op == Header.ATOMIC || operation.mustCopyNow()) {
            int length = (int) operation.length();
            int compared = (int) operation.compare().length();
            ByteBuffer copy = frame.hold(length + compared);
            operation.payload().copyTo(0, copy, 0, length);
            operation.compare().copyTo(0, copy, length, compared);
            failIfDamaged(frame);
            if (frame.operation != null) {
                operation.sourceCopied();
            }
        }
        return frame;
    }

    /** Fits a request to the dialect, which was not known when it was posted. Returns false if it must wait. */
    private boolean prepare(Frame request) {
        if (request.op == Header.MESSAGE || request.op == Header.TAGGED) {
            return prepareMessage(request);
        }
        if (request.op != Header.READ && !request.has(Header.FETCHES) && connection.isExtended()) {
            // Its refusal must find it.
            request.flags |= Header.CONFIRM;
        }
        // The peer applies an atomic at once, but reads memory only as its socket has room.
        return request.op != Header.ATOMIC || (!answers.awaitsRead() && answers.atomicBytes() < MAX_REPLY_BYTES / 2);
    }

    private boolean prepareMessage(Frame message) {
        Dialect dialect = connection.dialect();
        boolean tagged = message.op == Header.TAGGED;
        boolean offered = message.length > Header.MAX_EAGER
                && (dialect == Dialect.EXTENDED || (tagged && dialect == Dialect.RENDEZVOUS));
        if (!offered) {
            boolean paid = pay(message.length);
            hub.sentEager += paid ? 1 : 0;
            return paid;
        }
        if (answers.offers() == dialect.tickets || !pay(0)) {
            return false;
        }
        hub.sentRendezvous++;
        message.op = tagged ? Header.TAGGED_OFFER : Header.OFFER;
        answers.offer(message);
        return true;
    }

    /** Brings a receipt up to date, and turns a reply whose memory has gone into word of that. */
    private @Nullable Frame revise(Frame reply) {
        if (reply.op == Header.RECEIPT) {
            connection.credits.stamp(reply);
        }
        if (reply.op == Header.DATA) {
            answers.redeem(reply);
        }
        if (reply.operation != null || reply.copied || (reply.op != Header.DATA && reply.op != Header.RESPONSE)) {
            return reply;
        }
        if (!connection.isExtended()) {
            connection.giveUp();
            return null;
        }
        if (reply.op == Header.DATA) {
            reply.op = Header.WITHDRAWAL;
            reply.flags = 0;
        } else {
            reply.op = Header.REFUSAL;
            reply.flags = Header.FETCHES;
            reply.announced = 0;
        }
        return reply;
    }

    private void failIfDamaged(Frame frame) {
        Failure damage = frame.damage();
        if (damage != null) {
            fail(frame, damage);
        }
    }

    private static long fetchedBytes(Frame reply) {
        return reply.op == Header.RESPONSE && reply.copied ? reply.length : 0;
    }

    private boolean pay(long length) {
        if (!connection.isExtended()) {
            return true;
        }
        int cost = Credits.cost(length);
        if (cost > credit) {
            return false;
        }
        credit -= cost;
        return true;
    }

    private @Nullable Operation detach(Frame frame) {
        Operation operation = frame.operation;
        if (operation != null) {
            frame.operation = null;
            operations--;
        }
        return operation;
    }

    private void reportUnsent(boolean tagged, long tag, Failure why) {
        String which = tagged ? " with the tag 0x" + Long.toHexString(tag) : "";
        String text = why.message() + "; an injected message" + which + " was never sent";
        hub.host.fault(connection.source, new Failure(why.code(), text));
    }

    private Failure noAtomics() {
        return new Failure(
                ErrorCode.NOT_SUPPORTED,
                connection.source + " uses libfabric's tcp provider, whose protocol has no atomics;"
                        + " they work only between endpoints of this library");
    }
}
