package org.fabric.prov.tcp.protocol;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import org.fabric.api.Completion;
import org.fabric.prov.tcp.stream.FrameWriter;
import org.fabric.prov.tcp.stream.StreamWriter;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Reasons;
import org.jspecify.annotations.Nullable;

/** The sending half of a connection. It feeds the frame writer, and follows each frame until its operation has ended. */
final class Sender implements FrameWriter.FrameSource<Frame> {
    private final Dialect dialect;
    private final RequestQueue requests;
    private final FrameLedger frames;
    private final ReplyQueue replies;
    private final OutstandingRequests outstanding;
    private final InjectTracker injects = new InjectTracker();
    private final AckPolicy acks;
    private final SendCredit credit;
    private final FrameScheduler scheduler;
    private final StreamWriter output;
    private final FrameWriter<Frame> writer;
    private final Statistics statistics;
    private final Consumer<Failure> abort;

    /** The bytes of the requests that have been held back to share a system call. */
    private long batchedBytes;

    /** The offset in the stream at which the last of the endpoint's own transmits ends. */
    private long transmitsEnd;

    /** Takes, last, what ends the connection when a transfer has lost its memory and the peer cannot be told. */
    Sender(
            Dialect dialect,
            RequestQueue requests,
            StreamWriter output,
            AckPolicy acks,
            Statistics statistics,
            Consumer<Failure> abort) {
        this.dialect = dialect;
        this.requests = requests;
        this.output = output;
        this.acks = acks;
        this.statistics = statistics;
        this.abort = abort;
        frames = requests.frames();
        replies = new ReplyQueue(frames, dialect);
        outstanding = new OutstandingRequests(frames, replies, injects);
        credit = new SendCredit(dialect);
        scheduler = new FrameScheduler(dialect, requests, replies, outstanding, credit, abort);
        writer = new FrameWriter<>(output, dialect, this);
    }

    FrameLedger frames() {
        return frames;
    }

    ReplyQueue replies() {
        return replies;
    }

    OutstandingRequests outstanding() {
        return outstanding;
    }

    InjectTracker injects() {
        return injects;
    }

    /** Sends an injected message at once if nothing is before it, and otherwise queues it. See {@link Route#inject}. */
    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        acks.onRequest();
        replies.beforeRequest();
        if (!requests.isEmpty() || !replies.isEmpty() || !writer.isReady() || !credit.tryPay(length)) {
            boolean queued = requests.inject(tagged, tag, hasData, data, buffer, offset, length);
            writer.flush();
            return queued;
        }
        Opcode opcode = tagged ? Opcode.TAGGED : Opcode.MESSAGE;
        writer.inject(opcode, hasData ? FrameHeader.HAS_DATA : 0, data, tag, buffer, offset, length);
        statistics.sentEager++;
        transmitsEnd = output.offset();
        injects.countSent(transmitsEnd);
        return true;
    }

    /** Queues an operation, and returns whether it had better wait for the next one or the next poll. */
    boolean post(Operation operation) {
        batchedBytes += FrameHeader.MAX_SIZE + operation.length();
        boolean waits = (operation.hasMore() && batchedBytes < Limits.MAX_EAGER) || followsAnRts(operation);
        acks.onRequest();
        replies.beforeRequest();
        requests.post(operation);
        return waits;
    }

    /** Sends what can be sent, unless the stream is full. Returns whether there was anything. */
    boolean flush() {
        return writer.flush();
    }

    /** Sends the replies to what has just been read. Returns whether it has left an acknowledgement corked. */
    boolean reply() {
        if (!(replies.holdsLoneAck() && requests.isEmpty() && writer.isReady() && acks.onLoneAck())) {
            writer.flush();
            return false;
        }
        Frame ack = requireNonNull(replies.poll());
        writer.sendCorked(ack);
        frames.recycle(ack);
        return true;
    }

    /** Carries on, now that the stream has room. */
    void resume() {
        writer.resume();
    }

    boolean isBlocked() {
        return writer.isBlocked();
    }

    /** Takes an {@link Opcode#ACK}. */
    void onAck(FrameHeader ack) {
        outstanding.onAcknowledged(ack.acknowledgements());
        credit.grant(ack.credit());
        injects.report(ack.injectsTaken(), ack.holdsMore());
    }

    @Override
    public @Nullable Frame next() {
        batchedBytes = 0;
        return scheduler.next();
    }

    @Override
    public void sent(Frame frame) {
        statistics.sentEager += frame.opcode.isMessage() ? 1 : 0;
        statistics.sentRendezvous += frame.opcode.isRts() ? 1 : 0;
        boolean isTransmit = frame.opcode.isTransmit();
        if (isTransmit) {
            transmitsEnd = output.offset();
        }
        if (!outstanding.keep(frame)) {
            if (isTransmit) {
                injects.countSent(transmitsEnd);
            }
            frames.succeed(frame);
        }
    }

    @Override
    public void retract(Frame frame, Failure damage) {
        scheduler.retract(frame, damage);
    }

    /** Fails the operation of a frame whose memory is going away, wherever the frame is. */
    void abandon(Frame frame, Failure why) {
        int reason = frame.opcode == Opcode.RESPONSE ? Reasons.of(Denial.after(why)) : 0;
        FrameWriter.Detachment outcome = writer.detach(frame, reason);
        frames.fail(frame, why);
        if (outcome == FrameWriter.Detachment.FINISHED) {
            sent(frame);
        } else if (outcome == FrameWriter.Detachment.IMPOSSIBLE) {
            abort.accept(why);
        }
    }

    /** Returns whether an operation or a request can go on only when the peer's next frames have been read. */
    boolean awaitsPeer() {
        return frames.hasPendingOperations() || !requests.isEmpty();
    }

    /** Returns whether no operation is pending, and the stream has taken every frame. */
    boolean isSettled() {
        return !awaitsPeer() && replies.isEmpty() && !writer.isBlocked();
    }

    /** Returns whether some injects that the peer has not confirmed may not even have reached its host. */
    boolean hasInjectsAtRisk() {
        return injects.inDoubt() > 0 && output.acknowledgedUpTo(injects.endOffset()) < injects.endOffset();
    }

    /** Returns a number that grows as the peer takes the endpoint's transmits. Replies that follow them do not count. */
    long drained() {
        Frame begun = writer.current();
        long end = begun != null && begun.opcode.isTransmit() ? output.offset() : transmitsEnd;
        return output.acknowledgedUpTo(end) + frames.succeededTransmits() + credit.granted();
    }

    /** Writes nothing more, because the stream has broken or is being given up. */
    void stop() {
        writer.stop();
        replies.liftLimit();
    }

    /** Fails every operation, and all that are posted later. */
    void failAll(Failure why) {
        outstanding.failAll(why);
        Frame begun = writer.dropCurrent();
        if (begun != null) {
            frames.fail(begun, why);
        }
        replies.close(why);
        requests.close(why);
    }

    /** Tells the peer how many of its injects were taken, as the last frame. Returns false if the stream is full. */
    boolean sendFinalAck() {
        Frame ack = replies.finalAck();
        boolean sent = writer.sendLast(ack);
        frames.recycle(ack);
        return sent;
    }

    void close() {
        writer.close();
    }

    /** An RTS leads nowhere until this side polls, so in a stream of them the later ones wait for that poll and leave together. */
    private boolean followsAnRts(Operation operation) {
        return operation.length() > Limits.MAX_EAGER
                && operation.kind() == Completion.Kind.SEND
                && dialect.isExtended()
                && outstanding.rendezvousCount() > 0;
    }
}
