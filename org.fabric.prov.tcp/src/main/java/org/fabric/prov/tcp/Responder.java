package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * Serves the peer's reads, writes and atomics. As a sink, it takes the payload of the current write, one range at a time.
 *
 * <p>libfabric's protocol cannot say that an access was refused, so there a refusal ends the connection, as it does in C.
 */
final class Responder implements Sink, Carrier {
    private final Connection connection;
    private final TransportHost host;
    private final Outbox outbox;
    private final Envelope envelope = new Envelope();

    // The current write.
    private final long[] addresses = new long[Header.MAX_RANGES];
    private final long[] lengths = new long[Header.MAX_RANGES];
    private final long[] keys = new long[Header.MAX_RANGES];
    private int ranges;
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
        if (totalLength(header) != header.payload) {
            throw new Violation("a write of %d bytes to ranges of %d", header.payload, totalLength(header));
        }
        ranges = header.ranges;
        hasData = header.hasData();
        data = header.data();
        confirm = header.wantsConfirmation();
        denial = null;
        for (range = 0; range < ranges; range++) {
            addresses[range] = header.address(range);
            lengths[range] = header.length(range);
            keys[range] = header.key(range);
            // A trial, so that no byte changes unless all may. The failure of a served operation goes unreported.
            if (ranges > 1) {
                host.fail(granted(admitRange()), Failure.canceled("it was a trial"));
            }
        }
        range = 0;
        beginRange();
        return true;
    }

    void read(Header header) {
        long total = totalLength(header);
        for (int i = 0; i < header.ranges; i++) {
            Admission admission = host.admitRead(header.key(i), header.address(i), header.length(i));
            if (admission instanceof Denial refusal && connection.isExtended()) {
                refuse(refusal, true);
            } else {
                Frame response = outbox.frame(Header.RESPONSE, granted(admission));
                response.announced = i == 0 ? total : -1;
                outbox.reply(response);
            }
        }
    }

    void atomic(Header header, ByteBuffer bytes, int index) {
        Atomic atomic = header.atomic();
        long length = header.length(0);
        if (atomic == null
                || length == 0
                || length > Header.MAX_ATOMIC
                || length % atomic.type().size() != 0
                || header.payload != (atomic.compares() ? 2 * length : length)) {
            throw new Violation("an unknown atomic, or one of %d bytes with a payload of %d", length, header.payload);
        }
        Admission admission = host.admitAtomic(header.key(0), header.address(0), length, atomic, header.fetches());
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
            host.complete(written);
        }
        if (++range < ranges) {
            beginRange();
        } else if (denial != null && connection.isExtended()) {
            refuse(denial, false);
        } else if (denial == null && confirm) {
            outbox.acknowledge();
        }
    }

    @Override
    public void cut() {
        close(Failure.canceled("its initiator closed its buffer"));
    }

    /** The region has been closed under a write. */
    @Override
    public void abandon(Failure why) {
        close(why);
        denial = Denial.UNKNOWN_KEY;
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

    private void beginRange() {
        Admission admission = denial != null ? denial : admitRange();
        if (admission instanceof Denial refusal && (connection.isExtended() || denial != null)) {
            denial = refusal;
        } else {
            write = granted(admission);
            write.carriedBy(this);
        }
        connection.reader.stream(this, lengths[range]);
    }

    /** The remote data goes with the last range. */
    private Admission admitRange() {
        envelope.set(false, 0, hasData && range == ranges - 1, data, lengths[range]);
        return host.admitWrite(connection.source, keys[range], addresses[range], envelope);
    }

    private long totalLength(Header header) {
        if (header.ranges > 1 && connection.isExtended()) {
            throw new Violation("an access to %d ranges", header.ranges);
        }
        long total = 0;
        for (int i = 0; i < header.ranges; i++) {
            total += header.length(i);
        }
        return total;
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
