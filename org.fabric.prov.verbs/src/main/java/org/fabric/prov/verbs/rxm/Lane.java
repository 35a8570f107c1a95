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
 * it is expendable: its transfers start again in packets, and the two make another.
 *
 * <p>A {@link PacketType#LANE} has a generation as its id, the number of its sender's pair or else 0 as its control
 * word, and a length of 1 once that pair has been joined to the receiver's. Either end may start a generation, or both
 * at once.
 */
final class Lane implements QueuePair.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Lane.class);

    private final RxmLink link;
    private long generation;
    private @Nullable QueuePair pair;
    private @Nullable Slab ring;
    private @Nullable Pipe pipe;
    private boolean joined;
    private boolean peerJoined;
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
        return givenUp;
    }

    /** Returns its send queue, or null until both ends are ready. */
    @Nullable
    Pipe pipe() {
        open();
        if (pipe == null && joined && peerJoined) {
            try {
                ring = ring != null ? ring : link.transport.adapter.openSlab(1, Pipe.RING_BYTES);
                pipe = new Pipe(link, requireNonNull(pair), ring);
            } catch (FabricException e) {
                giveUp(e);
            }
        }
        return pipe;
    }

    void received(Packet packet) {
        if (givenUp || packet.id() < generation || !link.isUp()) {
            return;
        }
        if (packet.control() == 0) {
            givenUp = true;
            drop();
            return;
        }
        try {
            if (packet.id() > generation || pair == null) {
                drop();
                start(packet.id());
            }
            if (!joined) {
                link.connection().join(requireNonNull(pair), (int) packet.control());
                joined = true;
                tellPeer();
            }
            peerJoined |= packet.length() != 0;
        } catch (FabricException e) {
            giveUp(e);
        }
    }

    /** Stops the pair. What the device has finished is reported first, so that it is neither lost nor made again. */
    void halt() {
        long halted = generation;
        if (pipe != null) {
            requireNonNull(pair).halt();
            if (generation == halted) {
                renew();
            }
        }
    }

    /** Destroys the pair, and proposes another. */
    private void renew() {
        drop();
        try {
            if (link.isUp()) {
                start(generation + 1);
                tellPeer();
            }
        } catch (FabricException e) {
            giveUp(e);
        }
    }

    void close() {
        if (pair != null) {
            pair.close();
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
        throw new IllegalStateException("a lane posts no receives");
    }

    @Override
    public void failed(int id, boolean receive, DeviceError error) {
        Failure why = requireNonNull(pipe).explain(error);
        // A bad key gets its own error from the second try.
        if (!warned && !error.isFlush() && error.status() != WorkStatus.REMOTE_ACCESS) {
            warned = true;
            LOG.warn("an RDMA is tried again in packets: {}", why.message());
        }
        broke(why);
    }

    @Override
    public void broke(Failure why) {
        LOG.debug("what was on the lane to {} is tried again in packets: {}", link.source(), why.message());
        renew();
    }

    private void start(long newGeneration) {
        generation = newGeneration;
        pair = link.connection().openSibling(new QueuePair.Shape(link.transport.sendDepth, 0, 1), this);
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
        link.transport.count(Statistic.LANES_LOST);
        for (Transfer transfer : link.transfers.toList()) {
            if (transfer instanceof Rdma rdma) {
                rdma.laneLost();
            }
        }
        link.schedule();
    }
}
