package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * Serves the peer's reads, writes and atomics. As a sink, it takes the payload of the current write, one range at a
 * time.
 *
 * <p>libfabric's protocol cannot say that an access was refused, so there a refusal ends the connection, as it does in
 * C.
 */
final class Responder implements Sink, Carrier {
    private final Connection connection;
    private final TransportHost host;
    private final Outbox outbox;
    private final Envelope envelope = new Envelope();

    // The current access.
    private final Ranges ranges = new Ranges();
    private int range;
    private boolean hasData;
    private long data;
    private boolean confirm;
    private @Nullable Operation write;
    private @Nullable Denial denial;

    Responder(Connection connection, Outbox outbox) {
        this.connection = connection;
        this.outbox = outbox;
        host = connection.hub.host;
    }

    /** Begins a write, or returns false if its completion would find the queue full. */
    boolean write(Header header) {
        if (header.hasData() && host.isQueueFull()) {
            return false;
        }
        if (header.ranges(ranges).totalLength() != header.payload) {
            throw new Violation("a write of %d bytes to ranges of %d", header.payload, ranges.totalLength());
        }
        hasData = header.hasData();
        data = header.data();
        confirm = header.wantsConfirmation();
        denial = null;
        // A trial, so that no byte changes unless all may. The failure of a served operation goes unreported.
        for (range = 0; ranges.count() > 1 && range < ranges.count(); range++) {
            host.fail(granted(admitRange()), Failure.canceled("it was a trial"));
        }
        if (ranges.count() == 0 && hasData) {
            host.reportWrite(connection.source, envelope.set(false, 0, true, data, 0));
        }
        range = 0;
        proceed();
        return true;
    }

    void read(Header header) {
        if (header.ranges(ranges).count() == 0) {
            Frame response = outbox.frame(Header.RESPONSE);
            response.hold(0);
            outbox.reply(response);
        }
        for (int i = 0; i < ranges.count(); i++) {
            Admission admission = host.admitRead(ranges.key(i), ranges.address(i), ranges.length(i));
            if (admission instanceof Denial refusal && connection.isExtended()) {
                refuse(refusal, true);
            } else {
                Frame response = outbox.frame(Header.RESPONSE, granted(admission));
                response.announced = i == 0 ? ranges.totalLength() : -1;
                outbox.reply(response);
            }
        }
    }

    void atomic(Header header, ByteBuffer bytes, int index) {
        Atomic atomic = header.atomic();
        long length = header.ranges(ranges).totalLength();
        if (atomic == null
                || length == 0
                || length > Header.MAX_ATOMIC
                || length % atomic.type().size() != 0
                || header.payload != (atomic.compares() ? 2 * length : length)) {
            throw new Violation("an unknown atomic, or one of %d bytes with a payload of %d", length, header.payload);
        }
        Admission admission = host.admitAtomic(ranges.key(0), ranges.address(0), length, atomic, header.fetches());
        if (!(admission instanceof Operation target)) {
            refuse((Denial) admission, header.fetches());
            return;
        }
        if (header.fetches()) {
            Frame response = outbox.frame(Header.RESPONSE);
            response.length = length;
            atomic.apply(target.payload(), bytes, index, response.hold((int) length), 0);
            outbox.reply(response);
        } else {
            atomic.apply(target.payload(), bytes, index, null, 0);
            outbox.acknowledge();
        }
        host.complete(target);
    }

    @Override
    public @Nullable Payload memory() {
        return write == null ? null : write.payload();
    }

    @Override
    public void finish() {
        Operation written = write;
        write = null;
        if (written != null) {
            if (written.payload().damage(written.length()) != null) {
                deny(Denial.OUT_OF_RANGE);
            }
            host.complete(written);
        }
        range++;
        proceed();
    }

    @Override
    public void cut() {
        close(Failure.canceled("its initiator closed its buffer"));
    }

    /** The region has been closed under a write. */
    @Override
    public void abandon(Failure why) {
        close(why);
        deny(denialFor(why));
    }

    /** Returns what to tell the initiator of an access whose region was closed, or whose memory has vanished. */
    static Denial denialFor(Failure why) {
        return why.code() == ErrorCode.CANCELED ? Denial.UNKNOWN_KEY : Denial.OUT_OF_RANGE;
    }

    private void deny(Denial reason) {
        denial = reason;
        if (!connection.isExtended()) {
            connection.giveUp();
        }
    }

    void close(Failure why) {
        Operation unfinished = write;
        write = null;
        if (unfinished != null) {
            host.fail(unfinished, why);
        }
    }

    /** Begins the next range of a write, or answers it after the last. */
    private void proceed() {
        if (range < ranges.count()) {
            beginRange();
        } else if (denial != null && connection.isExtended()) {
            refuse(denial, false);
        } else if (denial == null && confirm) {
            outbox.acknowledge();
        }
    }

    private void beginRange() {
        Admission admission = denial != null ? denial : admitRange();
        if (admission instanceof Denial refusal && (connection.isExtended() || denial != null)) {
            denial = refusal;
        } else {
            write = granted(admission);
            write.carriedBy(this);
        }
        connection.reader.stream(this, ranges.length(range));
    }

    /** The remote data goes with the last range. */
    private Admission admitRange() {
        envelope.set(false, 0, hasData && range == ranges.count() - 1, data, ranges.length(range));
        return host.admitWrite(connection.source, ranges.key(range), ranges.address(range), envelope);
    }

    private void refuse(Denial reason, boolean fetches) {
        Frame refusal = outbox.frame(Header.REFUSAL);
        refusal.flags = fetches ? Header.FETCHES : 0;
        refusal.detail = Reasons.of(reason);
        outbox.reply(refusal);
    }

    private static Operation granted(Admission admission) {
        if (admission instanceof Operation operation) {
            return operation;
        }
        throw new Violation("an access that was refused (%s)", admission);
    }
}
