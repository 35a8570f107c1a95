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
 * for it, the segments go straight there. Otherwise they are collected, and the matcher gets the message whole. The heap
 * for that is bounded over all links, and a message for which there is none waits in its receive buffers.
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
    private @Nullable Orphan orphan;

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
        store(segment, count);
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
    public long filled() {
        return receive == null ? -1 : Math.min(position, receive.length());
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
        position = 0;
        host.announce(link.source(), envelope, this);
        if (receive == null) {
            host.withdraw(this, WITHDRAWN);
            collected = mayCollect() ? link.transport.pools.takeBuffer((int) length) : null;
            if (collected == null && !link.hasFailed()) {
                return false;
            }
            orphan = collected == null ? new Orphan(link) : null;
        }
        active = true;
        id = first.id();
        link.awaited();
        return true;
    }

    private void store(Packet segment, int count) {
        if (collected != null) {
            collected.put((int) position, segment.bytes(), segment.payloadIndex(), count);
        } else if (orphan != null) {
            orphan.add(segment);
        } else if (receive != null && position < receive.length()) {
            int wanted = (int) Math.min(count, receive.length() - position);
            receive.payload().copyFrom(position, segment.bytes(), segment.payloadIndex(), wanted);
        }
    }

    private boolean mayCollect() {
        long budget = Math.max(length, host.engine().settings().unexpectedLimit() / 8);
        return length <= MAX_COLLECTED_BYTES
                && link.transport.pools.lentBytes() + length <= budget
                && (link.hasFailed() ? host.canOverdraw() : !host.isAtLimit());
    }

    private boolean finish(Packet last) {
        boolean owed = link.mustKeep(last);
        if (collected != null && !host.deliver(link.source(), envelope, collected, 0, owed) && !link.hasFailed()) {
            return false;
        }
        if (orphan != null && owed) {
            orphan.announce(envelope);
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
        if (collected != null) {
            link.transport.pools.giveBuffer(collected);
        }
        orphan = null;
        collected = null;
        active = false;
    }
}
