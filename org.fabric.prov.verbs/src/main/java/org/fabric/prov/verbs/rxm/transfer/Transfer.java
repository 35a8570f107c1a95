package org.fabric.prov.verbs.rxm.transfer;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.SendChannel;
import org.fabric.prov.verbs.rxm.queue.WorkListener;
import org.fabric.prov.verbs.rxm.queue.WorkRequest;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.IntrusiveList;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * This endpoint's half of one exchange with a peer. It belongs to a link from {@link TransferTable#add} until it ends, and
 * then goes back to its pool. It usually carries an operation, which it ends exactly once.
 *
 * <p>Under the extension, any transfer's bytes can travel as a <i>stream</i>: the receiving half sends a {@link
 * PacketType#PULL}, and the sending half answers with {@link PacketType#DATA} packets.
 */
public abstract class Transfer extends IdTable.Entry implements Carrier, TransmitQueues.Task {
    /** The most bytes of an inject, and of the operands of an atomic. */
    public static final int MAX_INJECT_BYTES = 4096;
    /** In place of a transfer's id, it says that there is none, or that it is not known. */
    public static final int NO_ID = -1;

    /** The bytes to move. */
    protected long length;
    /** The bytes that have been sent, received or given to the device. */
    protected long position;

    final PeerIdIndex.Entry<Transfer> indexEntry = new PeerIdIndex.Entry<>(this);

    private final TransportHost host;
    private final IntrusiveList.Node<TransmitQueues.Task> node = new IntrusiveList.Node<>(this);
    private @Nullable LinkHandle link;
    private @Nullable SendChannel channel;
    private @Nullable TransferTable table;
    private @Nullable TransmitQueues queues;
    private @Nullable Operation operation;
    private long peerId;
    private @Nullable ByteBuffer copy;
    private boolean copied;

    protected Transfer(TransportHost host) {
        this.host = host;
    }

    // What a subclass decides.

    /** Lets go of what it holds, and returns to its pool. */
    protected abstract void recycle();

    /** Takes a reply that names it. */
    protected void received(Packet reply) {
        throw new Violation("a %s for a transfer that expects none", reply.type());
    }

    /** See {@link WorkListener#completed}. */
    protected void workCompleted(WorkRequest work) {}

    /** See {@link WorkListener#refused}. A transfer that ignores it fails with its link. */
    protected void workRefused(Failure why) {}

    /** See {@link WorkListener#skipped}. */
    protected void workSkipped() {}

    /** See {@link WorkListener#rdmaPairLost}. */
    protected void rdmaPairLost() {}

    /** Returns whether a closing endpoint lingers for it. */
    protected boolean isTransmit() {
        return true;
    }

    /** Returns whether the device is reading or writing for this endpoint's own transmit. */
    protected boolean isTransmittingByRdma() {
        return false;
    }

    /** Returns a measure of what is left of this endpoint's own transmit. It shrinks as the peer takes data. */
    protected long backlog() {
        return 1 + length - position;
    }

    /** Ends it, now or soon, because the peer has ended the other half. */
    protected void aborted(Failure why) {
        fail(why);
    }

    /** Ends it in error, and tells the peer nothing. */
    protected void fail(Failure why) {
        failOperation(why);
        end();
    }

    @Override
    public void abandon(Failure why) {
        fail(why);
    }

    // Its link and its operation.

    protected final LinkHandle link() {
        return requireNonNull(link);
    }

    protected final SendChannel channel() {
        return requireNonNull(channel);
    }

    protected final TransferTable table() {
        return requireNonNull(table);
    }

    protected final boolean hasOperation() {
        return operation != null;
    }

    protected final Operation operation() {
        return requireNonNull(operation);
    }

    /** Returns the id of the other half, or {@link #NO_ID} until that is known. */
    protected final long peerId() {
        return peerId;
    }

    protected final void peerId(long known) {
        peerId = known;
        if (known != NO_ID) {
            table().indexByPeerId(this);
        }
    }

    /** Takes an operation, and a copy of its bytes if they may not be read later. */
    protected final void carry(Operation carried) {
        operation = carried;
        length = carried.length();
        carried.carriedBy(this);
        if (carried.mustCopyNow()) {
            int compareBytes = (int) carried.compare().length();
            ByteBuffer bytes = keepCopy((int) length + compareBytes);
            carried.payload().copyTo(0, bytes, 0, (int) length);
            carried.compare().copyTo(0, bytes, (int) length, compareBytes);
            carried.sourceCopied();
        }
    }

    /** Returns room for the bytes that {@link #copyOut} will give in place of an operation's. */
    protected final ByteBuffer keepCopy(int bytes) {
        if (copy == null || copy.capacity() < bytes) {
            copy = ByteBuffer.allocate(Math.max(Long.SIZE, 2 * Integer.highestOneBit(bytes)));
        }
        copied = true;
        return copy;
    }

    /** Copies from the bytes to send. An atomic's compare values follow its operands. */
    protected final void copyOut(long from, ByteBuffer to, int index, int count) {
        if (copied) {
            to.put(index, requireNonNull(copy), (int) from, count);
        } else if (from < length) {
            operation().payload().copyTo(from, to, index, count);
        } else {
            operation().compare().copyTo(from - length, to, index, count);
        }
    }

    /** Returns why a copy to or from its operation's memory has failed, or null if none has. */
    protected final @Nullable Failure damage() {
        return operation != null && operation.payload().hasFailed()
                ? Failure.ofMemory(operation.payload(), length)
                : null;
    }

    // Its place in the link's queues. It is in at most one, and advances when its turn comes.

    @Override
    public final IntrusiveList.Node<TransmitQueues.Task> node() {
        return node;
    }

    protected final void queueRequest() {
        enter(requireNonNull(queues).requests);
    }

    protected final void queueStream() {
        enter(requireNonNull(queues).streams);
    }

    protected final void queueRdma() {
        enter(requireNonNull(queues).rdma);
    }

    protected final void leaveQueue() {
        if (node.isLinked()) {
            node.unlink();
            // The transfer behind it may need less room.
            link().schedule();
        }
    }

    // Streams.

    /** Asks the other half for a stream, whose packets the subclass passes to {@link #receiveStream}. */
    protected final void pull() {
        position = 0;
        channel().reply(PacketType.PULL, peerId, id, length);
    }

    /** Takes a pull. When its turn comes, the subclass must call {@link #sendStream()}. */
    protected final void pulled(Packet pull) {
        if (pull.length() > length) {
            throw new Violation("a pull of %d bytes from %d", pull.length(), length);
        }
        peerId(pull.control());
        length = pull.length();
        position = 0;
        queueStream();
    }

    /** Sends the bytes as one packet or more, and returns false if there is no room for all of them yet. If its memory fails, it is abandoned. */
    protected final boolean sendStream() {
        do {
            int count = (int) Math.min(Packet.MAX_BODY, length - position);
            Packet packet = channel().start(PacketType.DATA, count);
            if (packet == null) {
                return false;
            }
            copyOut(position, packet.bytes(), packet.payloadIndex(), count);
            Failure damage = damage();
            if (damage != null) {
                abandon(damage);
                return true;
            }
            position += count;
            channel().send(packet.id(peerId));
        } while (position < length);
        return true;
    }

    /** Takes a packet of a stream, and returns whether it was the last. */
    protected final boolean receiveStream(Packet data) {
        int count = data.payloadLength();
        if (count > length - position) {
            throw new Violation("%d bytes at offset %d of a transfer of %d", count, position, length);
        }
        operation().payload().copyFrom(position, data.bytes(), data.payloadIndex(), count);
        position += count;
        return position == length;
    }

    // Its end.

    /** Tells the other half to end, with the reason if that is a refusal. It needs the extension. */
    protected final void abortPeer(@Nullable Denial denial) {
        channel().reply(PacketType.ABORT, peerId, id, Reasons.of(denial));
    }

    /** Ends its operation in success, and then ends itself. */
    protected final void complete() {
        host.complete(operation());
        end();
    }

    /** Ends its operation in error, if it has one. The transfer itself goes on. */
    protected final void failOperation(Failure why) {
        if (operation != null) {
            host.fail(operation, why);
            operation = null;
        }
    }

    /** Leaves its link, and returns to its pool. Any operation must have been ended. */
    protected final void end() {
        leaveQueue();
        table().remove(this);
        recycle();
        operation = null;
        // A spare transfer must not keep a link that has ended from being collected.
        link = null;
        channel = null;
        table = null;
        queues = null;
    }

    final void attach(
            LinkHandle owner, SendChannel ownerChannel, TransferTable ownerTable, TransmitQueues ownerQueues) {
        link = owner;
        channel = ownerChannel;
        table = ownerTable;
        queues = ownerQueues;
        position = 0;
        peerId = NO_ID;
        copied = false;
    }

    final void abortedByPeer(@Nullable Denial denial) {
        aborted(
                denial != null && operation != null
                        ? denial.failureOf(operation)
                        : Failure.canceled(link().source() + " gave the transfer up, as its buffer was closed"));
    }

    private void enter(IntrusiveList<TransmitQueues.Task> queue) {
        queue.addLast(node);
        link().schedule();
    }
}
