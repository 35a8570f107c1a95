package org.fabric.prov.efa.rdm;

import java.util.ArrayDeque;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.device.ErrorExplainer;
import org.fabric.prov.efa.link.Link;
import org.fabric.prov.efa.link.LinkTable;
import org.fabric.prov.efa.receive.Backpressure;
import org.fabric.prov.efa.receive.ReceiveQueue;
import org.fabric.prov.efa.send.SendQueue;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;
import org.fabric.util.verbs.Gid;
import org.jspecify.annotations.Nullable;

/**
 * Polls the queue pair, and passes each completion on: that of a send to the send queue, and a packet to its sender's
 * link. A packet that breaks the protocol ends that link, and no other.
 */
final class CompletionPoller implements EfaQueuePair.Listener {
    private static final int BATCH = 32;

    /** Empty polls after which the device counts as quiet: some round trips' worth. */
    private static final int PATIENCE = 1000;

    private final TransportHost host;
    private final EfaQueuePair queuePair;
    private final SendQueue sends;
    private final ReceiveQueue receives;
    private final LinkTable links;
    private final Backpressure backpressure;
    private final ErrorExplainer errors;
    private final Statistics statistics;
    private final Packet packet = new Packet();
    private final Envelope envelope = new Envelope();

    /** Work requests that have found their peer gone, which their links have yet to be told. */
    private final ArrayDeque<Loss> losses = new ArrayDeque<>();

    private int patience;
    private long postedAtLastPoll;
    private long failedReceives;

    private record Loss(long slot, DeviceError error) {}

    CompletionPoller(
            TransportHost host,
            EfaQueuePair queuePair,
            SendQueue sends,
            ReceiveQueue receives,
            LinkTable links,
            Backpressure backpressure,
            ErrorExplainer errors,
            Statistics statistics) {
        this.host = host;
        this.queuePair = queuePair;
        this.sends = sends;
        this.receives = receives;
        this.links = links;
        this.backpressure = backpressure;
        this.errors = errors;
        this.statistics = statistics;
    }

    /** Returns whether nothing has been sent or has completed for many polls. */
    boolean isQuiet() {
        return patience == 0 && sends.posted() == postedAtLastPoll;
    }

    /** Handles one batch of completions, and returns more than 0 if there were any. */
    int poll() {
        if (sends.failure() != null) {
            return 0;
        }
        if (receives.isWithholding() && !backpressure.isCongested() && !host.isQueueFull()) {
            receives.repostWithheld();
        }
        int count = queuePair.poll(this, BATCH);
        while (!losses.isEmpty()) {
            reportLosses();
        }
        Failure failure = queuePair.failure();
        if (failure != null) {
            stop(failure);
            return count + 1;
        }
        patience = count > 0 || sends.posted() != postedAtLastPoll ? PATIENCE : Math.max(0, patience - 1);
        postedAtLastPoll = sends.posted();
        return count;
    }

    @Override
    public void sent(long id) {
        sends.finished(id, null);
    }

    @Override
    public void sendFailed(long id, DeviceError error) {
        if (error.isPeerGone()) {
            losses.addLast(new Loss(id, error));
        } else {
            sends.finished(id, error);
        }
    }

    @Override
    public void received(long id, int length, @Nullable Gid sourceGid, int sourceQueuePair) {
        statistics.count(Statistic.PACKETS_RECEIVED);
        if (!dispatch(receives.index((int) id), length, sourceGid, sourceQueuePair)) {
            statistics.count(Statistic.PACKETS_DROPPED);
        }
        receives.recycle((int) id, backpressure.isCongested());
    }

    @Override
    public void receiveFailed(long id, DeviceError error) {
        statistics.count(Statistic.PACKETS_DROPPED);
        // This is reported ever more rarely, so that a device which fails every receive cannot flood the queue.
        if (Long.bitCount(++failedReceives) == 1) {
            Failure cause = errors.ofReceive(error);
            host.fault(null, new Failure(cause.code(), cause.message() + "; packets lost so far: " + failedReceives));
        }
        if (id != EfaQueuePair.NO_RECEIVE) {
            receives.recycle((int) id, false);
        }
    }

    @Override
    public void written(long id, int length, int immediate, @Nullable Gid sourceGid, int sourceQueuePair) {
        Link link = links.latest(sourceGid, sourceQueuePair);
        envelope.set(false, 0, true, Integer.toUnsignedLong(immediate), length);
        host.reportWrite(link == null ? null : link.peer().source(), envelope);
        if (id != EfaQueuePair.NO_RECEIVE) {
            receives.recycle((int) id, host.isQueueFull());
        }
    }

    /** Returns whether a link has taken the packet. */
    private boolean dispatch(int index, int length, @Nullable Gid gid, int sourceQueuePair) {
        Link link = null;
        try {
            link = links.from(packet.read(receives.bytes(), index, length), gid, sourceQueuePair);
            return link != null && link.received(packet);
        } catch (Violation violation) {
            Link culprit = link != null ? link : links.suspect(gid, sourceQueuePair);
            if (culprit != null) {
                culprit.violated(violation);
            }
            return false;
        }
    }

    /**
     * The device keeps no order between the completions of sends and those of receives. What a peer sent before it went
     * may therefore lie behind the news of its end, and would be turned away if that news were acted on first.
     */
    private void reportLosses() {
        int known = losses.size();
        queuePair.drain(this);
        for (int i = 0; i < known; i++) {
            Loss loss = losses.removeFirst();
            sends.finished(loss.slot(), loss.error());
        }
    }

    /** Delivers what had arrived, and then ends all that needs the device. */
    private void stop(Failure why) {
        queuePair.drain(this);
        losses.clear();
        queuePair.close();
        sends.stop(why);
        host.fault(null, why);
        links.queuePairStopped(why);
    }
}
