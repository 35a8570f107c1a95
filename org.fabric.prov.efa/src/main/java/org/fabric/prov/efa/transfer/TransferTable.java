package org.fabric.prov.efa.transfer;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.send.PeerSender;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.transfer.Transfer.Kind;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.IntrusiveList;
import org.jspecify.annotations.Nullable;

/** The transfers under way with one peer. Finding, counting or ending one takes constant time, however many there are. */
@SuppressWarnings("EnumOrdinal") // An EnumMap would box the counts.
public final class TransferTable {
    /** The heap that a peer's access is taken to need while it is being served. */
    private static final int ACCESS_BYTES = 512;

    final RemoteEndpoint peer;
    final PeerSender sender;
    final Replies replies;

    /** The receives that have declined to read their message, by its id. Its sender will request them again. */
    final IntIndex<Transfer> awaitingResend = new IntIndex<>();

    private final HeapBudget.Account account;
    private final Runnable onAwaitsPeer;
    private final IdTable<Transfer> byId = new IdTable<>();
    private final IntIndex<Transfer> byPeerId = new IntIndex<>();
    private final IntrusiveList<Transfer> awaitingRoom = new IntrusiveList<>();
    private final int[] counts = new int[Kind.values().length];
    private long unconfirmedBytes;

    /** {@code onAwaitsPeer} is told of each new transfer that would wait for ever if the peer died. */
    public TransferTable(
            RemoteEndpoint peer,
            PeerSender sender,
            Replies replies,
            HeapBudget.Account account,
            Runnable onAwaitsPeer) {
        this.peer = peer;
        this.sender = sender;
        this.replies = replies;
        this.account = account;
        this.onAwaitsPeer = onAwaitsPeer;
    }

    public int size() {
        return byId.size();
    }

    public int count(Kind kind) {
        return counts[kind.ordinal()];
    }

    /** Returns the bytes of the eager and medium messages that await their receipts. */
    public long unconfirmedBytes() {
        return unconfirmedBytes;
    }

    public @Nullable Transfer find(int id) {
        return byId.find(id);
    }

    /** Finds a transfer by the id of its other half, for a peer that has not learned this one's. */
    public @Nullable Transfer findByPeerId(int peerId) {
        return byPeerId.get(peerId);
    }

    /** Finds the receive that has declined to read a message. */
    public @Nullable Transfer findAwaitingResend(int messageId) {
        return awaitingResend.get(messageId);
    }

    /** Tells a transfer, unless it has ended, that the packet which it was waiting for has arrived. */
    public void arrived(int id) {
        Transfer transfer = find(id);
        if (transfer != null) {
            transfer.arrived();
        }
    }

    /** Passes the device's verdict on an RDMA to its transfer. */
    public void rdmaEnded(WorkRequest rdma, @Nullable DeviceError error) {
        Transfer transfer = find(rdma.transferId());
        if (transfer != null) {
            transfer.rdmaEnded(rdma, error);
        }
    }

    /** Lets the transfers that ran out of room go on, in turn, for as long as there is room. */
    public void resume() {
        while (!awaitingRoom.isEmpty() && sender.hasRoom(1)) {
            requireNonNull(awaitingRoom.pollFirst()).run();
        }
    }

    /** Fails every transfer. One whose memory the device may still touch ends when the device has finished. */
    public void failAll(Failure why) {
        for (Transfer transfer : byId.toList()) {
            transfer.awaitingRoom.unlink();
            transfer.fail(why);
        }
    }

    void add(Transfer transfer, Kind kind) {
        byId.add(transfer);
        transfer.kind = kind;
        counts[kind.ordinal()]++;
        if (kind != Kind.UNMATCHED) {
            onAwaitsPeer.run();
        }
    }

    void remove(Transfer transfer) {
        byId.remove(transfer);
        byPeerId.remove(transfer.byPeerId);
        transfer.awaitingRoom.unlink();
        counts[transfer.kind.ordinal()]--;
    }

    void changeKind(Transfer transfer, Kind kind) {
        counts[transfer.kind.ordinal()]--;
        transfer.kind = kind;
        counts[kind.ordinal()]++;
    }

    void indexByPeerId(Transfer transfer) {
        if (transfer.peerId() == Transfer.NONE) {
            byPeerId.remove(transfer.byPeerId);
        } else {
            byPeerId.put(transfer.peerId(), transfer.byPeerId);
        }
    }

    void awaitRoom(Transfer transfer) {
        awaitingRoom.addLast(transfer.awaitingRoom);
    }

    void chargeAccesses(int change) {
        account.charge((long) change * ACCESS_BYTES);
    }

    void addUnconfirmed(long bytes) {
        unconfirmedBytes += bytes;
    }
}
