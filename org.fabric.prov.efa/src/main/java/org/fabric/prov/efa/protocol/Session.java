package org.fabric.prov.efa.protocol;

import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.peer.Features;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.receive.Backpressure;
import org.fabric.prov.efa.receive.ReorderBuffer;
import org.fabric.prov.efa.send.PeerSender;
import org.fabric.prov.efa.send.SendScheduler;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.transfer.Replies;
import org.fabric.prov.efa.transfer.Transfer;
import org.fabric.prov.efa.transfer.Transfer.Kind;
import org.fabric.prov.efa.transfer.TransferPools;
import org.fabric.prov.efa.transfer.TransferTable;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Handshake;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The protocol's state with one peer. It starts the application's operations, hands each of the peer's packets to the
 * part that it is for, and ends everything when the link fails.
 */
public final class Session {
    /** Far more than the transmit queues of two endpoints hold. */
    private static final int MAX_OBLIGATIONS = 1 << 16;

    private final RemoteEndpoint peer;
    private final PeerSender sender;
    private final Features features;
    private final Statistics statistics;
    private final Listener listener;
    private final Replies replies;
    private final TransferTable transfers;
    private final SendCredits sendCredits;
    private final ReceiveCredits receiveCredits;
    private final TransmitQueue transmits;
    private final MessageReceiver messages;
    private final Responder responder;
    private final ReorderBuffer requests;

    /** The link that a session works for. */
    public interface Listener {
        /** Is told that something now waits for the peer. */
        void awaitsPeer();

        /** Is told that a request which had waited turned out to break the protocol. */
        void violated(Violation violation);
    }

    /** Makes the sessions of one endpoint. */
    public static final class Factory {
        private final TransportHost host;
        private final Features features;
        private final Thresholds thresholds;
        private final HeapBudget heap;
        private final Backpressure backpressure;
        private final SendScheduler scheduler;
        private final Statistics statistics;
        private final TransferPools pools;
        private final RegionAccess regions;
        private final ReorderBuffer.Factory reorderBuffers;
        private final Pool<TransmitQueue.Entry> queueEntries = new Pool<>(TransmitQueue.Entry::new);

        public Factory(
                TransportHost host,
                Features features,
                Thresholds thresholds,
                TransferPools pools,
                HeapBudget heap,
                Backpressure backpressure,
                SendScheduler scheduler,
                Statistics statistics) {
            this.host = host;
            this.features = features;
            this.thresholds = thresholds;
            this.pools = pools;
            this.heap = heap;
            this.backpressure = backpressure;
            this.scheduler = scheduler;
            this.statistics = statistics;
            regions = new RegionAccess(host, thresholds.packetBytes());
            reorderBuffers = new ReorderBuffer.Factory(backpressure, statistics);
        }

        public Session open(RemoteEndpoint peer, PeerSender sender, HeapBudget.Account account, Listener listener) {
            return new Session(this, peer, sender, account, listener);
        }
    }

    private Session(
            Factory endpoint, RemoteEndpoint peer, PeerSender sender, HeapBudget.Account account, Listener listener) {
        this.peer = peer;
        this.sender = sender;
        this.listener = listener;
        features = endpoint.features;
        statistics = endpoint.statistics;
        TransferPools pools = endpoint.pools;
        replies = new Replies(peer, sender, statistics);
        transfers = new TransferTable(peer, sender, replies, account, listener::awaitsPeer);
        sendCredits = new SendCredits(peer, endpoint.scheduler.timer(this::resume), statistics);
        receiveCredits = new ReceiveCredits(peer, sender, endpoint.backpressure);
        Initiator initiator = new Initiator(
                endpoint.host, peer, sender, sendCredits, transfers, pools, features, endpoint.thresholds, statistics);
        transmits = new TransmitQueue(endpoint.host, initiator, sender, endpoint.queueEntries);
        messages = new MessageReceiver(
                endpoint.host, peer, replies, transfers, pools, endpoint.heap, features.canRead(), statistics);
        responder = new Responder(peer, replies, transfers, pools, endpoint.regions, statistics);
        requests = endpoint.reorderBuffers.open(peer, account, new RequestServer());
    }

    /** See {@link Route#inject}. */
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        return transmits.inject(tagged, tag, hasData, data, buffer, offset, length);
    }

    /** See {@link Route#post}. */
    public boolean post(Operation operation) {
        return transmits.post(operation);
    }

    /** Starts this endpoint's handshake. */
    public Packet handshake() {
        Handshake own = features.handshake(receiveCredits.pressureForHandshake());
        return sender.header(PacketType.HANDSHAKE).withHandshake(own.inGeneration(peer.generation()));
    }

    /**
     * Takes any packet but a GOODBYE or a PARTING from a peer that has not failed.
     *
     * @throws Violation if the peer has broken the protocol
     */
    public void received(Packet packet) {
        if (transfers.size() + sender.queuedPackets() > MAX_OBLIGATIONS) {
            throw new Violation("more than %d requests without finishing them", MAX_OBLIGATIONS);
        }
        switch (packet.type()) {
            case CTS, EOR, READ_NACK -> forward(packet, Field.SEND_ID);
            case CTSDATA, READRSP, ATOMRSP -> forward(packet, Field.RECEIVE_ID);
            case RECEIPT -> {
                forward(packet, Field.SEND_ID);
                resume();
            }
            case HANDSHAKE -> {
                sendCredits.handshakeReceived(peer.handshake());
                // Credit may be owed from before it was known that the peer takes any.
                receiveCredits.consumed(0);
                resume();
            }
            case CREDIT -> {
                sendCredits.creditReceived(packet);
                resume();
            }
            case ABORT -> aborted(packet);
            case INQUIRY -> responder.inquire(packet);
            default -> request(packet);
        }
    }

    /** See {@link TransferTable#arrived}. */
    public void arrived(int transferId) {
        transfers.arrived(transferId);
    }

    /** See {@link TransferTable#rdmaEnded}. */
    public void rdmaEnded(WorkRequest rdma, @Nullable DeviceError error) {
        transfers.rdmaEnded(rdma, error);
    }

    /** Sends and starts whatever has been waiting and now can. */
    public void resume() {
        if (peer.hasFailed() || !sender.flush()) {
            return;
        }
        receiveCredits.announcePressure();
        transmits.startWaiting();
        transfers.resume();
        transmits.easeIfRefused();
    }

    /** Tells the peer that this endpoint has come under pressure, or no longer is. */
    public void pressureChanged() {
        if (!peer.hasFailed()) {
            receiveCredits.announcePressure();
        }
    }

    /** Returns whether the peer's death would end anything here. */
    public boolean awaitsPeer() {
        return transmits.hasRefusedCaller()
                || !transmits.isEmpty()
                || !requests.isEmpty()
                || transfers.size() > transfers.count(Kind.UNMATCHED);
    }

    /** Returns whether a close has nothing here to wait for. */
    public boolean isFlushed() {
        return transmits.isEmpty() && transfers.count(Kind.TRANSMIT) + transfers.count(Kind.INJECT) == 0;
    }

    /**
     * Repeats the last credit, and returns true, if a message of the peer's is being read. The peer cannot see that, and
     * would otherwise stop waiting if it is closing.
     */
    public boolean signalReading() {
        boolean due = peer.isExtended() && !sender.hasPackets() && transfers.count(Kind.LONG_READ) > 0;
        if (due) {
            sender.probe(receiveCredits.lastReport());
        }
        return due;
    }

    /** Returns the id of the peer's first message or atomic that has not been served. */
    public int nextMessageId() {
        return requests.nextId();
    }

    /** Serves what a peer that has just failed had sent in full and in order. */
    public void serveLast() {
        requests.serveLast();
    }

    /** Fails all that is under way, and returns how many injected messages were still waiting for their receipts. */
    public int failAll(Failure why) {
        int injects = transfers.count(Kind.INJECT);
        transfers.failAll(why);
        transmits.failAll(why);
        requests.clear();
        return injects;
    }

    private void request(Packet packet) {
        if (packet.isResent()) {
            messages.takeResent(packet);
        } else if (!packet.isProbe()) {
            receiveCredits.arrived();
            requests.add(packet);
            if (!requests.isEmpty()) {
                listener.awaitsPeer();
            }
        }
    }

    /** A transfer that was given up here is unknown, and its other half learns that when it asks for more. */
    private void forward(Packet packet, Field id) {
        Transfer transfer = transfers.find(packet.getInt(id));
        if (transfer != null) {
            transfer.received(packet);
            return;
        }
        statistics.count(Statistic.PACKETS_DROPPED);
        if (packet.type() == PacketType.CTS || packet.type() == PacketType.READ_NACK) {
            // This can overtake the first ABORT, so it repeats the reason: a read is given up only with its region.
            Denial denial = packet.isForRead() ? Denial.UNKNOWN_KEY : null;
            replies.abort(packet.getInt(Field.RECEIVE_ID), Transfer.NONE, denial);
        }
    }

    private void aborted(Packet abort) {
        int id = abort.getInt(Field.YOUR_ID);
        Transfer transfer =
                id != Transfer.NONE ? transfers.find(id) : transfers.findByPeerId(abort.getInt(Field.MY_ID));
        if (transfer != null) {
            transfer.aborted(Reasons.denial(abort.getInt(Field.REASON)));
        }
    }

    /** Serves the requests that leave the reorder buffer. */
    private final class RequestServer implements ReorderBuffer.Listener {
        @Override
        public boolean serve(Packet request) {
            return request.type().isMessage() ? messages.take(request) : responder.serve(request);
        }

        @Override
        public void consumed(int packets) {
            receiveCredits.consumed(packets);
        }

        @Override
        public void violated(Violation violation) {
            listener.violated(violation);
        }
    }
}
