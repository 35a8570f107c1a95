package org.fabric.prov.verbs.rxm;

import java.nio.ByteBuffer;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The segmented message that is arriving on a link; a sender finishes one before it starts another. If a receive waits
 * for it, the segments go straight there. Otherwise they are collected, and the matcher gets the message whole.
 */
final class Assembly extends Rendezvous implements Carrier {
    static final int USUAL_BYTES = 128 << 10;

    /** A longer message is not collected, but waits for its receive. */
    static final int MAX_COLLECTED_BYTES = 1 << 20;

    private static final Failure WITHDRAWN =
            Failure.canceled("its sender withdrew the message, as its buffer was closed");

    private final RxmLink link;
    private final TransportHost host;
    private final Envelope envelope = new Envelope();
    private boolean active;
    private long id;
    private long length;
    private long position;
    private @Nullable Operation receive;
    private @Nullable ByteBuffer collected;

    Assembly(RxmLink link) {
        this.link = link;
        host = link.transport.host;
    }

    boolean isActive() {
        return active;
    }

    /** Returns false if the segment must be offered again. */
    boolean take(Packet segment) {
        if (!active && segment.isFirstSegment() && !begin(segment)) {
            return false;
        }
        int count = segment.payloadLength();
        if (active && segment.isWithdrawal() && link.isExtended()) {
            fail(WITHDRAWN);
            return true;
        }
        if (!active
                || segment.id() != id
                || count > length - position
                || segment.isLastSegment() != (position + count == length)) {
            throw new Violation("a segment that does not continue a message");
        }
        if (collected != null) {
            collected.put((int) position, segment.bytes(), segment.payloadIndex(), count);
        } else if (receive != null && position < receive.length()) {
            int wanted = (int) Math.min(count, receive.length() - position);
            receive.payload().copyFrom(position, segment.bytes(), segment.payloadIndex(), wanted);
        }
        if (segment.isLastSegment()) {
            return finish(segment);
        }
        position += count;
        return true;
    }

    /** Gives up the message, if there is one. */
    void fail(Failure why) {
        abandon(why);
        clear();
    }

    /** The remaining segments are dropped. */
    @Override
    public void abandon(Failure why) {
        if (receive != null) {
            host.fail(receive, why);
            receive = null;
        }
    }

    @Override
    protected void start(Operation matched) {
        receive = matched;
        matched.carriedBy(this);
    }

    @Override
    protected void discard() {
        throw new IllegalStateException("a segmented message never waits in the matcher");
    }

    private boolean begin(Packet first) {
        length = first.length();
        envelope.set(first.isTagged(), first.tag(), first.hasData(), first.data(), length);
        host.announce(link.source(), envelope, this);
        if (receive == null) {
            host.withdraw(this, WITHDRAWN);
            if (length > MAX_COLLECTED_BYTES) {
                return false;
            }
            collected = length <= USUAL_BYTES ? link.transport.pools.buffers.take() : ByteBuffer.allocate((int) length);
        }
        active = true;
        id = first.id();
        position = 0;
        link.awaited();
        return true;
    }

    private boolean finish(Packet last) {
        if (collected != null && !host.deliver(link.source(), envelope, collected, 0, link.hasFailed())) {
            return false;
        }
        if (receive != null) {
            host.complete(receive);
            receive = null;
        }
        clear();
        link.transport.count(Statistic.RECEIVED_SEGMENTED);
        link.outbox.acknowledge(last);
        return true;
    }

    private void clear() {
        if (collected != null && collected.capacity() == USUAL_BYTES) {
            link.transport.pools.buffers.give(collected);
        }
        collected = null;
        active = false;
    }
}
