package org.fabric.prov.tcp.protocol;

import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.fabric.prov.tcp.stream.PayloadReader;
import org.fabric.prov.tcp.stream.PayloadSink;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * Serves the peer's reads, writes and atomics. As a sink, it takes the payload of the current write, one range at a
 * time.
 *
 * <p>libfabric's protocol cannot say that an access was denied, so there a denial ends the connection, as it does in C.
 */
final class RmaTarget implements PayloadSink, Carrier {
    private final TransportHost host;
    private final Source peer;
    private final Dialect dialect;
    private final FrameLedger frames;
    private final ReplyQueue replies;
    private final PayloadReader payloads;
    private final Consumer<Failure> abort;
    private final Envelope envelope = new Envelope();
    private final Ranges ranges = new Ranges();

    // The current write.
    private int range;
    private boolean hasData;
    private long data;
    private boolean needsAck;
    private @Nullable Operation write;

    /** Why the current write is denied. The rest of its payload is then dropped. */
    private @Nullable Denial denial;

    /** Takes, last, what ends the connection when a write has lost its memory and the peer cannot be told. */
    RmaTarget(
            TransportHost host,
            Source peer,
            Dialect dialect,
            FrameLedger frames,
            ReplyQueue replies,
            PayloadReader payloads,
            Consumer<Failure> abort) {
        this.host = host;
        this.peer = peer;
        this.dialect = dialect;
        this.frames = frames;
        this.replies = replies;
        this.payloads = payloads;
        this.abort = abort;
    }

    /** Begins a write, or returns false if its completion would find the queue full. */
    boolean onWrite(FrameHeader header) {
        if (header.hasData() && host.isQueueFull()) {
            return false;
        }
        if (header.ranges(ranges).totalLength() != header.payloadLength()) {
            throw new Violation("a write of %d bytes to ranges of %d", header.payloadLength(), ranges.totalLength());
        }
        hasData = header.hasData();
        data = header.data();
        needsAck = header.needsAck();
        denial = null;
        if (ranges.count() > 1) {
            checkAllRanges();
        } else if (ranges.count() == 0 && hasData) {
            host.reportWrite(peer, envelope.set(false, 0, true, data, 0));
        }
        range = 0;
        proceed();
        return true;
    }

    /** Queues the response to a read. A read of several ranges gets one header, and a frame for each range. */
    void onRead(FrameHeader header) {
        if (header.ranges(ranges).count() == 0) {
            replies.add(frames.take(Opcode.RESPONSE));
        }
        for (int i = 0; i < ranges.count(); i++) {
            Admission admission = host.admitRead(ranges.key(i), ranges.address(i), ranges.length(i));
            if (admission instanceof Denial reason && dialect.isExtended()) {
                replies.deny(reason, true);
            } else {
                Frame response = frames.take(Opcode.RESPONSE, granted(admission));
                response.announced = i == 0 ? ranges.totalLength() : Frame.CONTINUATION;
                replies.add(response);
            }
        }
    }

    /** Applies an atomic whose operands start at an index. */
    void onAtomic(FrameHeader header, ByteBuffer bytes, int index) {
        long length = header.ranges(ranges).totalLength();
        Atomic atomic = checkAtomic(header, length);
        Admission admission = host.admitAtomic(ranges.key(0), ranges.address(0), length, atomic, header.fetches());
        if (!(admission instanceof Operation target)) {
            replies.deny((Denial) admission, header.fetches());
            return;
        }
        Frame response = header.fetches() ? frames.take(Opcode.RESPONSE) : null;
        atomic.apply(target.payload(), bytes, index, response == null ? null : response.holdPayload((int) length), 0);
        if (target.payload().hasFailed()) {
            refuse(response);
        } else if (response != null) {
            response.length = length;
            replies.add(response);
        } else {
            replies.acknowledge();
        }
        host.complete(target);
    }

    /** Ends the write whose payload is half way, without an answer. */
    void failArriving(Failure why) {
        Operation unfinished = write;
        write = null;
        if (unfinished != null) {
            host.fail(unfinished, why);
        }
    }

    @Override
    public @Nullable Payload memory() {
        return write == null ? null : write.payload();
    }

    @Override
    public void finish() {
        Failure damage = write == null ? null : Failure.ofMemory(write.payload(), write.length());
        if (damage != null) {
            abandon(damage);
        }
        Operation written = write;
        write = null;
        if (written != null) {
            host.complete(written);
        }
        range++;
        proceed();
    }

    @Override
    public void cut(int reason) {
        failArriving(Failure.canceled("its initiator has lost its buffer"));
    }

    /** Hears that the region has been closed under a write, or that its memory has vanished. */
    @Override
    public void abandon(Failure why) {
        failArriving(why);
        denial = Denial.after(why);
        if (!dialect.isExtended()) {
            abort.accept(why);
        }
    }

    /** Denies an atomic whose memory has failed, in place of its response if it was to have one. */
    private void refuse(@Nullable Frame response) {
        if (response != null) {
            frames.recycle(response);
        }
        replies.deny(Denial.OUT_OF_RANGE, response != null);
    }

    private static Atomic checkAtomic(FrameHeader header, long length) {
        Atomic atomic = header.atomic();
        if (atomic == null
                || length == 0
                || length > Limits.MAX_ATOMIC
                || length % atomic.type().size() != 0
                || header.payloadLength() != (atomic.compares() ? 2 * length : length)) {
            throw new Violation(
                    "an unknown atomic, or one of %d bytes with a payload of %d", length, header.payloadLength());
        }
        return atomic;
    }

    /** Admits each range on trial, so that no byte changes unless all may. The application sees nothing of that. */
    private void checkAllRanges() {
        for (range = 0; range < ranges.count(); range++) {
            host.fail(granted(admitRange()), Failure.canceled("it was a trial"));
        }
    }

    /** Begins the next range of a write, or answers the write after the last. */
    private void proceed() {
        if (range < ranges.count()) {
            beginRange();
        } else if (denial != null && dialect.isExtended()) {
            replies.deny(denial, false);
        } else if (denial == null && needsAck) {
            replies.acknowledge();
        }
    }

    private void beginRange() {
        if (denial == null) {
            Admission admission = admitRange();
            if (admission instanceof Denial reason && dialect.isExtended()) {
                denial = reason;
            } else {
                write = granted(admission);
                write.carriedBy(this);
            }
        }
        payloads.begin(this, ranges.length(range));
    }

    /** The remote data goes with the last range. */
    private Admission admitRange() {
        envelope.set(false, 0, hasData && range == ranges.count() - 1, data, ranges.length(range));
        return host.admitWrite(peer, ranges.key(range), ranges.address(range), envelope);
    }

    private static Operation granted(Admission admission) {
        if (admission instanceof Operation operation) {
            return operation;
        }
        throw new Violation("an access that was refused (%s)", admission);
    }
}
