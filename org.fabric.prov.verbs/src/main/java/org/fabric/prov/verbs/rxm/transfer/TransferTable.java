package org.fabric.prov.verbs.rxm.transfer;

import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.SendChannel;
import org.fabric.prov.verbs.rxm.queue.WorkListener;
import org.fabric.prov.verbs.rxm.queue.WorkRequest;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.Reasons;

/**
 * The transfers of one link. Packets and work requests name a transfer by its id, so those that come after its end find
 * nothing. An injected message mostly needs no transfer, and is only counted until it has arrived.
 */
public final class TransferTable implements WorkListener {
    /** In place of a transfer's id, it marks the work request of an injected message. */
    public static final int INJECTED = -2;

    private final LinkHandle link;
    private final SendChannel channel;
    private final TransmitQueues queues;
    private final IdTable<Transfer> byId = new IdTable<>();
    private final PeerIdIndex<Transfer> byPeerId = new PeerIdIndex<>();
    private int injects;

    public TransferTable(LinkHandle link, SendChannel channel, TransmitQueues queues) {
        this.link = link;
        this.channel = channel;
        this.queues = queues;
    }

    /** Gives a spare transfer to this link until the transfer ends, and returns it to be started. */
    public <T extends Transfer> T add(T transfer) {
        byId.add(transfer);
        transfer.attach(link, channel, this, queues);
        link.awaited();
        return transfer;
    }

    public int size() {
        return byId.size();
    }

    /** Takes a reply that names a transfer. If that has ended, the reply has crossed the news of the end on its way. */
    public void replied(Packet reply) {
        Transfer transfer = byId.find(reply.id());
        if (transfer != null) {
            transfer.received(reply);
        } else if (reply.type() == PacketType.PULL) {
            channel.reply(PacketType.ABORT, reply.control(), Transfer.NO_ID, Reasons.of(null));
        }
    }

    /** Takes a {@link PacketType#ABORT}. A peer that has not heard from this end's half yet can name only its own. */
    public void aborted(Packet abort) {
        Transfer transfer = abort.id() != Transfer.NO_ID ? byId.find(abort.id()) : byPeerId.find(abort.control());
        if (transfer != null) {
            transfer.abortedByPeer(Reasons.denial((int) abort.length()));
        }
    }

    /** Ends every transfer in error, and tells the peer nothing. */
    public void failAll(Failure why) {
        byId.toList().forEach(transfer -> transfer.fail(why));
    }

    public void injectStarted() {
        injects++;
    }

    public void injectArrived() {
        injects--;
    }

    /** Returns how many injected messages are not known to have arrived. */
    public int injects() {
        return injects;
    }

    /** Returns whether a closing endpoint has nothing left to linger for here. */
    public boolean isFlushed() {
        return injects == 0 && !byId.anyMatch(Transfer::isTransmit);
    }

    /** Returns a number that changes as the peer takes this endpoint's data. Probes and replies do not count. */
    public long drained() {
        long backlog =
                injects + byId.toList().stream().mapToLong(Transfer::backlog).sum();
        // One read or write may take longer than a close waits, so the device's packets count too.
        boolean onDevice = link.isUp() && byId.anyMatch(Transfer::isTransmittingByRdma);
        return (onDevice ? channel.rdma().packetsSent() : 0) - backlog;
    }

    @Override
    public void completed(WorkRequest work) {
        Transfer transfer = byId.find(work.owner());
        if (transfer != null) {
            transfer.workCompleted(work);
        } else if (work.owner() == INJECTED) {
            injectArrived();
        }
    }

    @Override
    public void refused(WorkRequest work, Failure why) {
        Transfer transfer = byId.find(work.owner());
        if (transfer != null) {
            transfer.workRefused(why);
        }
    }

    @Override
    public void skipped(WorkRequest work) {
        Transfer transfer = byId.find(work.owner());
        if (transfer != null) {
            transfer.workSkipped();
        }
    }

    @Override
    public void rdmaPairLost() {
        byId.toList().forEach(Transfer::rdmaPairLost);
    }

    @Override
    public String describe(WorkRequest work) {
        Transfer transfer = byId.find(work.owner());
        return transfer != null && transfer.hasOperation()
                ? "the " + transfer.operation()
                : "a request of " + work.length() + " bytes";
    }

    void indexByPeerId(Transfer transfer) {
        byPeerId.put(transfer.indexEntry, transfer.peerId());
    }

    void remove(Transfer transfer) {
        byId.remove(transfer);
        byPeerId.remove(transfer.indexEntry);
    }
}
