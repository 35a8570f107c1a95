package org.fabric.prov.verbs.rxm.queue;

import static java.util.Objects.requireNonNull;

import org.fabric.api.FabricException;
import org.fabric.prov.verbs.connect.ConnectionPath;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.WorkCompletion;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The second queue pair of a link between two of our endpoints, on which they make their RDMA. A bad key or a closed
 * buffer stops a queue pair at both ends. This one carries no messages, so it can be replaced: its transfers start again
 * in packets where that is safe, and the two ends make the next <i>generation</i>. Either end may start one, or both.
 *
 * <p>The ends negotiate with {@link PacketType#LANE} packets on the connection:
 *
 * <pre>
 * id        the generation
 * control   the number of the sender's pair, or 0 if the sender has given up for want of resources
 * length    1 once the sender's pair has been joined to the receiver's, and 0 before
 * </pre>
 *
 * An empty send, the <i>notice</i>, follows the bindings of each message's windows. A {@linkplain RdmaPath mark} is the
 * generation and the number of notices sent so far, and the receiver reads once it has received that many.
 */
final class RdmaQueuePair implements RdmaPath, QueuePair.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaQueuePair.class);
    private static final int NOTICE_BITS = 40;
    private static final long NOTICE_MASK = (1L << NOTICE_BITS) - 1;

    private final LinkHandle link;
    private final ConnectionPath path;
    private final QueueFactory factory;
    private final SendChannel channel;
    private final WorkListener listener;
    private final Statistics statistics;
    private final boolean servesRdma;
    private State state = State.NONE;
    private long generation;
    /** The latest generation that the peer has proposed. */
    private long proposed;

    private @Nullable QueuePair pair;
    private @Nullable Slab ring;
    private @Nullable SendQueue queue;
    private long noticesSent;
    private long noticesReceived;
    private boolean warned;

    /**
     * The life of the pair, over its generations.
     *
     * <pre>{@code
     * NONE --> PROPOSED --the peer names its pair--> JOINED --the peer has joined--> READY
     *  ^          |                                    |                               |
     *  |          +----------+-------------------------+--------------+----------------+
     *  |                     | an error, a closed buffer,             | the peer gives up
     *  |                     v or the peer's next generation          v
     *  +---drained------- STOPPING --------the peer gives up----> GIVING_UP --drained--> GIVEN_UP
     * }</pre>
     *
     * A shortage at this end leads straight to {@code GIVEN_UP}, and so does the link's end.
     */
    private enum State {
        /** There is no pair. */
        NONE,
        /** There is a pair, which does not know the peer's yet. */
        PROPOSED,
        /** The pair can receive, and the peer's is not known to be able to. */
        JOINED,
        READY,
        /** The pair has been stopped, and is replaced once its last completions have been read. */
        STOPPING,
        /** The pair has been stopped, and is destroyed for good once its last completions have been read. */
        GIVING_UP,
        GIVEN_UP
    }

    /** Takes whether this endpoint's regions are open to the peer's device. */
    RdmaQueuePair(
            LinkHandle link,
            ConnectionPath path,
            QueueFactory factory,
            SendChannel channel,
            WorkListener listener,
            Statistics statistics,
            boolean servesRdma) {
        this.link = link;
        this.path = path;
        this.factory = factory;
        this.channel = channel;
        this.listener = listener;
        this.statistics = statistics;
        this.servesRdma = servesRdma;
    }

    @Override
    public @Nullable SendQueue sendQueue() {
        open();
        if (state == State.READY && queue == null) {
            try {
                ring = ring != null ? ring : factory.openRing();
                queue = new SendQueue(link, requireNonNull(pair), ring, listener, true);
            } catch (FabricException e) {
                giveUp(e);
            }
        }
        return state == State.READY ? queue : null;
    }

    @Override
    public boolean isGivenUp() {
        return state == State.GIVEN_UP;
    }

    @Override
    public boolean canRead() {
        return path.canRead();
    }

    /** A peer that has heard from this end must be able to use its regions, even if this end then stops polling. */
    @Override
    public boolean holdsRequestsBack() {
        return servesRdma && generation == 1 && state == State.PROPOSED;
    }

    @Override
    public boolean confirmBindings() {
        WorkRequest notice = requireNonNull(queue).reserve(0);
        if (notice != null) {
            noticesSent++;
            queue.send(notice, WorkRequest.NO_OWNER);
        }
        return notice != null;
    }

    @Override
    public long mark() {
        return generation << NOTICE_BITS | noticesSent;
    }

    @Override
    public boolean isStale(long mark) {
        return hasNoFuture() || (mark & ~NOTICE_MASK) != generation << NOTICE_BITS;
    }

    @Override
    public boolean isBound(long mark) {
        return noticesReceived >= (mark & NOTICE_MASK);
    }

    @Override
    public void stop(Failure why) {
        drainAndReplace();
    }

    @Override
    public long packetsSent() {
        return pair == null || queue == null || queue.isIdle() ? 0 : pair.packetsSent();
    }

    @Override
    public void transmitted(int id) {
        requireNonNull(queue).completeOldest();
    }

    @Override
    public void received(int id, WorkCompletion notice) {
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
        Failure why = receive
                ? error.explain("a receive from " + link.source())
                : requireNonNull(queue).explain(error);
        if (!receive) {
            requireNonNull(queue).reportSkipped(error);
        }
        // A refused access is no cause for a warning, as its operation gets the exact error from its second try.
        if (!warned && !error.isFlush() && error.status() != WorkStatus.REMOTE_ACCESS) {
            warned = true;
            LOG.warn("the queue pair for RDMA is replaced: {}", why.message());
        }
        broke(why);
    }

    @Override
    public void broke(Failure why) {
        if (!isStopped()) {
            LOG.debug("the queue pair for RDMA with {} is lost: {}", link.source(), why.message());
            stopSoon(State.STOPPING);
        }
    }

    /** Starts the first generation, unless one has begun. */
    void open() {
        if (state == State.NONE) {
            propose();
        }
    }

    /** Takes a {@link PacketType#LANE}. */
    void negotiate(Packet offer) {
        if (hasNoFuture() || offer.id() < generation || !link.isUp()) {
            return;
        }
        if (offer.control() == 0) {
            stopSoon(pair == null ? State.GIVEN_UP : State.GIVING_UP);
        } else if (pair != null && offer.id() > generation) {
            // This offer can be forgotten, as the peer names its pair again when it hears of our next one.
            proposed = Math.max(proposed, offer.id());
            stopSoon(State.STOPPING);
        } else if (!isStopped()) {
            join(offer);
        }
    }

    /** Stops a pair that may have requests, now. Those that have succeeded are reported first, and so are not in doubt. */
    void drainAndReplace() {
        QueuePair old = pair;
        if (old == null || (queue == null && !isStopped())) {
            return;
        }
        if (!isStopped()) {
            state = State.STOPPING;
        }
        old.stopAndDrain();
        // A listener that the drain has called may have replaced or closed the pair already.
        if (old.equals(pair)) {
            destroy(state == State.GIVING_UP ? State.GIVEN_UP : State.NONE);
            open();
        }
    }

    void close() {
        state = State.GIVEN_UP;
        if (pair != null) {
            pair.close();
            pair = null;
        }
        if (ring != null) {
            ring.close();
        }
    }

    private boolean isStopped() {
        return state == State.STOPPING || state == State.GIVING_UP;
    }

    private boolean hasNoFuture() {
        return state == State.GIVING_UP || state == State.GIVEN_UP;
    }

    /** Stops the pair from within a listener's call, where its completions cannot be read yet. */
    private void stopSoon(State next) {
        QueuePair old = pair;
        if (old != null && !isStopped()) {
            old.stop();
            factory.later(() -> {
                if (old.equals(pair)) {
                    drainAndReplace();
                }
            });
        }
        state = next;
        link.schedule();
    }

    private void propose() {
        try {
            if (link.isUp()) {
                create(Math.max(generation + 1, proposed));
                tellPeer();
            }
        } catch (FabricException e) {
            giveUp(e);
        }
    }

    private void join(Packet offer) {
        try {
            if (state == State.NONE) {
                create(offer.id());
            }
            if (state == State.PROPOSED) {
                QueuePair own = requireNonNull(pair);
                path.join(own, (int) offer.control());
                while (own.receiveRoom() > 0) {
                    own.receive(0);
                }
                state = State.JOINED;
                tellPeer();
            }
            if (offer.length() != 0) {
                state = State.READY;
            }
        } catch (FabricException e) {
            giveUp(e);
        }
    }

    private void create(long newGeneration) {
        generation = newGeneration;
        pair = path.openPair(factory.rdmaShape(), this);
        state = State.PROPOSED;
    }

    private void tellPeer() {
        channel.reply(PacketType.LANE, generation, pair == null ? 0 : pair.number(), state == State.JOINED ? 1 : 0);
    }

    private void giveUp(FabricException cause) {
        LOG.warn("transfers with {} are copied, for want of a queue pair: {}", link.source(), cause.getMessage());
        destroy(State.GIVEN_UP);
        // The peer heeds this generation whichever it has reached.
        generation = Long.MAX_VALUE;
        tellPeer();
    }

    private void destroy(State next) {
        state = next;
        if (pair == null) {
            return;
        }
        pair.close();
        pair = null;
        queue = null;
        noticesSent = 0;
        noticesReceived = 0;
        statistics.count(Statistic.LANES_LOST);
        // The transfers of a link that is ending fail for that cause instead.
        if (link.isUp()) {
            listener.rdmaPairLost();
        }
        link.schedule();
    }
}
