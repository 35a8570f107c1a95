package org.fabric.prov.verbs.rxm.queue;

import static java.util.Objects.requireNonNull;

import org.fabric.api.FabricException;
import org.fabric.prov.verbs.connect.Connection;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.WorkCompletion;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.wire.Handshake;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/**
 * The queues of one link, and their memory. The memory is taken for the first attempt to connect, and serves all later
 * ones. The queues themselves start when a connection stands.
 */
public final class LinkQueues {
    private final LinkHandle link;
    private final QueueFactory factory;
    private final Statistics statistics;
    private final SendChannel channel;
    private @Nullable ReceiveQueue receives;
    private @Nullable Slab ring;
    private @Nullable SendQueue sends;
    private @Nullable Credits credits;
    /** It stays null where the peer is libfabric. */
    private @Nullable RdmaQueuePair rdmaPair;

    public LinkQueues(LinkHandle link, QueueFactory factory, Statistics statistics) {
        this.link = link;
        this.factory = factory;
        this.statistics = statistics;
        channel = factory.newChannel(link);
    }

    public SendChannel channel() {
        return channel;
    }

    /** Takes the memory that it does not have yet, or throws a {@link FabricException}. */
    public void allocate() {
        if (receives == null) {
            receives = new ReceiveQueue(link, factory.openReceiveBuffers());
        }
        if (ring == null) {
            ring = factory.openRing();
        }
    }

    /** Posts all receives to the pair of a new attempt, so that they are there before the peer can send. */
    public void postReceives(QueuePair pair) {
        requireNonNull(receives).postAll(pair);
    }

    /** Starts the queues on a connection that stands, on the terms of the two handshakes. */
    public void connect(
            Connection connection, Handshake own, Handshake peer, WorkListener listener, PacketHandler handler) {
        boolean extended = peer.has(Feature.EXTENSION);
        credits = extended
                ? Credits.extended(own.receives(), peer.receives())
                : Credits.plain(own.receives(), peer.has(Feature.CREDITS));
        requireNonNull(receives).connect(credits, handler);
        sends = new SendQueue(link, connection.pair(), requireNonNull(ring), listener, false);
        if (!extended) {
            channel.connect(sends, credits, peer, new SharedRdmaPath(link, connection, sends));
            return;
        }
        rdmaPair = new RdmaQueuePair(link, connection.path(), factory, channel, listener, statistics, own.servesRdma());
        channel.connect(sends, credits, peer, rdmaPair);
        // Otherwise only long messages need the pair, and the first of them opens it.
        if (own.servesRdma() || peer.servesRdma()) {
            rdmaPair.open();
        }
    }

    /** Takes the success of the oldest request on the connection's pair. */
    public void transmitted() {
        requireNonNull(sends).completeOldest();
    }

    /** Takes the failure of the oldest request on the connection's pair, and returns its explanation. */
    public Failure transmitFailed(DeviceError error) {
        Failure why = requireNonNull(sends).explain(error);
        if (error.status() != WorkStatus.RETRIES_EXCEEDED) {
            sends.reportRefused(why);
        }
        return why;
    }

    public void received(int buffer, WorkCompletion completion) {
        requireNonNull(receives).arrived(buffer, completion);
    }

    /** Takes a packet that concerns the queues themselves: a credit update, or an offer of an RDMA queue pair. */
    public void control(Packet packet) {
        if (packet.type() == PacketType.CREDIT) {
            requireNonNull(credits).add(packet.control());
        } else {
            requireNonNull(rdmaPair).negotiate(packet);
        }
    }

    /** Offers the requests that were held back again, and returns how many were taken. */
    public int retryHeld() {
        return receives == null ? 0 : receives.retryHeld();
    }

    public int heldCount() {
        return receives == null ? 0 : receives.heldCount();
    }

    /** Tests whether the peer's device still answers on a connection that stands. If not, the connection ends. */
    public void probe(Connection connection) {
        if (requireNonNull(sends).isIdle()) {
            statistics.count(Statistic.PROBES);
            sends.probe(connection);
        } else if (channel.isExtended()) {
            // The oldest request is a packet for which the peer has a receive, so it is as good as a probe.
            connection.expectAnswer();
        }
    }

    /** Reports the RDMA that has succeeded, once the connection has ended. */
    public void drainRdma() {
        if (rdmaPair != null) {
            rdmaPair.drainAndReplace();
        }
    }

    /** Destroys the RDMA queue pair, after which the device touches no transfer's memory through it. */
    public void closeRdma() {
        if (rdmaPair != null) {
            rdmaPair.close();
        }
    }

    /** Frees the memory. No queue pair may still have it. */
    public void free() {
        if (receives != null) {
            receives.close();
            receives = null;
        }
        if (ring != null) {
            ring.close();
            ring = null;
        }
    }
}
