package org.fabric.prov.efa.transfer;

import static java.util.Objects.requireNonNull;

import java.util.function.Supplier;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.send.PeerSender;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.IntrusiveList;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** This endpoint's half of one exchange with a peer. It goes back to its pool when it ends. */
public abstract class Transfer extends IdTable.Entry implements Carrier {
    /** In place of an id that is not known. */
    public static final int NONE = PeerSender.NO_TRANSFER;

    /** What a transfer means to its link. */
    public enum Kind {
        /** An operation of this endpoint, or the answer to a peer's read. A close waits for it. */
        TRANSMIT,
        /** An injected message that awaits its receipt. A close waits for it, and its loss is a fault. */
        INJECT,
        /** Bytes that the peer sends in packets. */
        RECEIVE,
        /** A message that this endpoint's device is reading, which its sender cannot see. */
        LONG_READ,
        /** A long message that waits for a receive. It is the only kind that does not wait for the peer. */
        UNMATCHED
    }

    final TransportHost host;
    final Statistics statistics;
    final TransferMemory memory;

    // What its table keeps in it.
    final IntrusiveList.Node<Transfer> awaitingRoom = new IntrusiveList.Node<>(this);
    final IntIndex.Entry<Transfer> byPeerId = new IntIndex.Entry<>(this);
    Kind kind = Kind.TRANSMIT;

    private @Nullable TransferTable table;
    private Runnable returnToPool = () -> {};
    private int peerId;
    private boolean serving;

    Transfer(TransportHost host, Statistics statistics) {
        this.host = host;
        this.statistics = statistics;
        memory = new TransferMemory(host);
    }

    /** Returns a pool of transfers, each of which goes back to it when it ends. */
    static <T extends Transfer> Supplier<T> pooled(Supplier<T> factory) {
        return new Supplier<>() {
            private final Pool<T> pool = new Pool<>(this::create);

            @Override
            public T get() {
                return pool.take();
            }

            private T create() {
                T transfer = factory.get();
                ((Transfer) transfer).returnToPool = () -> pool.give(transfer);
                return transfer;
            }
        };
    }

    /**
     * Takes a packet that names this transfer.
     *
     * @throws Violation if it expects no such packet now
     */
    public void received(Packet packet) {
        throw new Violation("a %s for a transfer that expects none", packet.type());
    }

    /** Ends it because the peer has ended the other half, with the reason if that was a refusal. */
    public void aborted(@Nullable Denial denial) {
        fail(
                denial != null && !memory.isEmpty()
                        ? denial.failureOf(memory.get(0))
                        : Failure.canceled(peer().source() + " withdrew the transfer, as its buffer was closed"));
    }

    @Override
    public void abandon(Failure why) {
        fail(why);
    }

    /** Is told that the packet which was sent with its id has arrived, as have all before it. */
    void arrived() {}

    /** Takes the device's verdict on one of its RDMAs. */
    void rdmaEnded(WorkRequest rdma, @Nullable DeviceError error) {}

    /** Sends what it has to while there is room, and returns false if the room ran out. */
    boolean advance() {
        return true;
    }

    /** Ends it in error, and tells the peer nothing. */
    void fail(Failure why) {
        end(why);
    }

    /** Lets go of what it holds beside its operations. */
    void release() {}

    /** Enters a peer's table, which gives it its id. */
    final void open(TransferTable owner, Kind newKind) {
        table = owner;
        peerId = NONE;
        owner.add(this, newKind);
    }

    /** Takes over the memory of a peer's access. Serving it counts against that peer's heap. */
    final void serve(TransferMemory admitted) {
        serving = true;
        table().chargeAccesses(1);
        admitted.moveTo(memory, this);
    }

    final void carry(Operation operation) {
        memory.add(operation);
        operation.carriedBy(this);
    }

    final TransferTable table() {
        return requireNonNull(table);
    }

    final PeerSender sender() {
        return table().sender;
    }

    final RemoteEndpoint peer() {
        return table().peer;
    }

    /** Returns the id of the other half, or {@link #NONE}. */
    final int peerId() {
        return peerId;
    }

    final void setPeerId(int newPeerId) {
        if (newPeerId != peerId) {
            peerId = newPeerId;
            table().indexByPeerId(this);
        }
    }

    /** Advances now, and again whenever there is room, until it has no more to send. */
    final void run() {
        if (!awaitingRoom.isLinked() && !advance()) {
            table().awaitRoom(this);
        }
    }

    /** Starts the headers of a message. */
    final Packet messageHeader(PacketType type, Operation send, int messageId) {
        return sender().header(type)
                .withTag(send.isTagged(), send.tag())
                .withData(send.hasData(), send.data())
                .set(Field.MESSAGE_ID, messageId);
    }

    /** Starts the headers of a write, a read or an atomic. */
    final Packet accessHeader(PacketType type, Operation access) {
        Packet header = sender().header(type).withData(access.hasData(), access.data());
        header.targets().add(access.remoteAddress(), access.length(), access.key());
        return header;
    }

    /** An access to a peer that reports refusals must stay pending until it is known that there is none. */
    final boolean needsReceipt(Operation access) {
        return access.wantsDelivery() || peer().isExtended();
    }

    /** Tells the other half to end, if the peer understands that. */
    final void abortPeer(@Nullable Denial denial) {
        table().replies.abort(peerId, id, denial);
    }

    /** Ends its operations, in error if there is a failure, and then itself. */
    final void end(@Nullable Failure failure) {
        if (serving) {
            serving = false;
            table().chargeAccesses(-1);
        } else if (failure == null && (kind == Kind.TRANSMIT || kind == Kind.INJECT)) {
            statistics.countDrained();
        }
        memory.end(failure);
        table().remove(this);
        recycle();
        table = null;
    }

    /** Returns to its pool. Only a transfer that has not been opened calls this itself. */
    final void recycle() {
        release();
        returnToPool.run();
    }
}
