package org.fabric.prov.verbs.rxm;

import static java.util.Objects.requireNonNull;

import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Arrival;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The queue pair on which two of our endpoints make their RDMA. A bad key or a closed buffer stops it at both ends, so
 * it is expendable: its transfers start again in packets where that is safe, and the two make another.
 *
 * <p>A {@link PacketType#LANE} has a generation as its id, the number of its sender's pair or else 0 as its control
 * word, and a length of 1 once that pair has been joined to the receiver's. Either end may start a generation, or both
 * at once.
 *
 * <p>A long message's windows are bound on the lane, while the message is announced on the connection. So an empty send,
 * the <i>notice</i>, follows the bindings, and the announcement has a <i>mark</i>: the generation, and the number of
 * notices so far. The receiver reads once it has that many.
 */
final class Lane implements QueuePair.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Lane.class);

    private static final int NOTICE_BITS = 40;
    private static final long NOTICE_MASK = (1L << NOTICE_BITS) - 1;

    private final RxmLink link;
    private long generation;

    /** The latest generation that the peer has proposed. */
    private long proposed;

    private @Nullable QueuePair pair;
    private @Nullable Slab ring;
    private @Nullable Pipe pipe;
    private boolean joined;
    private boolean peerJoined;
    private long noticesSent;
    private long noticesReceived;

    /** The pair has been stopped, and is replaced once its last completions have been read. */
    private boolean stopping;

    /** A request of this end has failed, so the rest are flushed. */
    private boolean flushing;

    private boolean givenUp;
    private boolean warned;

    Lane(RxmLink link) {
        this.link = link;
    }

    /** Starts the first generation, unless one has begun. */
    void open() {
        if (generation == 0 && !givenUp) {
            renew();
        }
    }

    /** Returns whether the first generation is waiting for the peer's pair. */
    boolean isStarting() {
        return generation == 1 && !joined && !givenUp;
    }

    /** Returns whether either end lacks the resources for it. */
    boolean isGivenUp() {
        return givenUp && pair == null;
    }

    /** Returns a count that grows as the device sends the bytes of this end's writes. It is slow. */
    long packetsSent() {
        return pipe == null || pipe.isIdle() ? 0 : pipe.pair().packetsSent();
    }

    /** Returns its send queue, or null until both ends are ready. */
    @Nullable
    Pipe pipe() {
        open();
        if (stopping) {
            return null;
        }
        if (pipe == null && joined && peerJoined) {
            try {
                ring = ring != null ? ring : link.transport.memory.openSlab(1, Pipe.RING_BYTES);
                pipe = new Pipe(link, requireNonNull(pair), ring);
            } catch (FabricException e) {
                giveUp(e);
            }
        }
        return pipe;
    }

    /** Follows the bindings of a message with a notice, and returns false if there is no room for that. */
    boolean sendNotice() {
        Pipe.Work work = requireNonNull(pipe).reserve(0);
        if (work != null) {
            noticesSent++;
            pipe.send(work, Transfer.NONE);
        }
        return work != null;
    }

    /** Returns the mark for a message that is announced now. */
    long mark() {
        return generation << NOTICE_BITS | noticesSent;
    }

    /** Returns whether a peer's mark is of this generation. */
    boolean isCurrent(long mark) {
        return !givenUp && (mark & ~NOTICE_MASK) == generation << NOTICE_BITS;
    }

    /** Returns whether the windows of a message with a current mark are bound. */
    boolean hasReached(long mark) {
        return noticesReceived >= (mark & NOTICE_MASK);
    }

    void received(Packet packet) {
        if (givenUp || packet.id() < generation || !link.isUp()) {
            return;
        }
        if (packet.control() == 0) {
            givenUp = true;
            stop();
        } else if (pair != null && packet.id() > generation) {
            // The peer names its pair again when it hears of our next one.
            proposed = Math.max(proposed, packet.id());
            stop();
        } else if (!stopping) {
            join(packet);
        }
    }

    /** Stops the pair now. What the device has finished is reported first, so that it is neither lost nor in doubt. */
    void halt() {
        QueuePair halted = pair;
        if (halted != null && (pipe != null || stopping)) {
            stopping = true;
            halted.halt();
            if (halted.equals(pair)) {
                renew();
            }
        }
    }

    /** Stops the pair from within a listener's call, where its completions cannot be read yet. */
    private void stop() {
        QueuePair stopped = pair;
        if (stopped != null && !stopping) {
            stopping = true;
            stopped.stop();
            link.transport.adapter.later(() -> {
                if (stopped.equals(pair)) {
                    halt();
                }
            });
        }
        link.schedule();
    }

    private void join(Packet offer) {
        try {
            if (pair == null) {
                start(offer.id());
            }
            QueuePair own = requireNonNull(pair);
            if (!joined) {
                link.connection().join(own, (int) offer.control());
                while (own.receiveRoom() > 0) {
                    own.receive(0);
                }
                joined = true;
                tellPeer();
            }
            peerJoined |= offer.length() != 0;
        } catch (FabricException e) {
            giveUp(e);
        }
    }

    /** Destroys the pair, and proposes another. */
    private void renew() {
        drop();
        try {
            if (link.isUp() && !givenUp) {
                start(Math.max(generation + 1, proposed));
                tellPeer();
            }
        } catch (FabricException e) {
            giveUp(e);
        }
    }

    void close() {
        if (pair != null) {
            pair.close();
            pair = null;
        }
        if (ring != null) {
            ring.close();
        }
    }

    @Override
    public void transmitted(int id) {
        requireNonNull(pipe).transmitted();
    }

    @Override
    public void received(int id, Arrival arrival) {
        noticesReceived++;
        link.schedule();
        try {
            requireNonNull(pair).receive(0);
        } catch (FabricException e) {
            broke(Failure.of(e));
        }
    }

    @Override
    public void failed(int id, boolean receive, DeviceError error) {
        Failure why = receive || pipe == null ? error.explain("a receive from " + link.source()) : pipe.explain(error);
        if (!receive && !flushing) {
            flushing = true;
            requireNonNull(pipe).excuseWrites(error);
        }
        // A bad key gets its own error from the second try.
        if (!warned && !error.isFlush() && error.status() != WorkStatus.REMOTE_ACCESS) {
            warned = true;
            LOG.warn("the queue pair for RDMA is replaced: {}", why.message());
        }
        broke(why);
    }

    @Override
    public void broke(Failure why) {
        if (!stopping) {
            LOG.debug("the lane to {} is lost: {}", link.source(), why.message());
            stop();
        }
    }

    private void start(long newGeneration) {
        generation = newGeneration;
        RxmTransport transport = link.transport;
        // Notices that are unread have either an unread announcement, or were still in the peer's queue when that was
        // read.
        int notices = Math.min(
                transport.receiveDepth + transport.sendDepth,
                transport.adapter.port().maxDepth());
        pair = link.connection().openSibling(new QueuePair.Shape(transport.sendDepth, notices, 1), this);
    }

    private void tellPeer() {
        link.outbox.reply(PacketType.LANE, generation, pair == null ? 0 : pair.number(), joined ? 1 : 0);
    }

    private void giveUp(FabricException cause) {
        LOG.warn("transfers with {} are copied, for want of a queue pair: {}", link.source(), cause.getMessage());
        givenUp = true;
        drop();
        generation = Long.MAX_VALUE;
        tellPeer();
    }

    private void drop() {
        if (pair == null) {
            return;
        }
        pair.close();
        pair = null;
        pipe = null;
        joined = false;
        peerJoined = false;
        stopping = false;
        flushing = false;
        noticesSent = 0;
        noticesReceived = 0;
        link.transport.count(Statistic.LANES_LOST);
        // The transfers of a link that is ending fail for that cause.
        if (link.isUp()) {
            link.transfers.toList().forEach(Transfer::laneLost);
        }
        link.schedule();
    }
}
