package org.fabric.prov.verbs.rxm;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** This endpoint's half of one exchange with a peer. It goes back to its pool when it ends. */
abstract class Transfer extends IdTable.Entry implements Carrier {
    static final int NONE = -1;

    /** The id of the other half, once that is known. */
    long peerId;

    /** The bytes to move. */
    long length;

    /** The bytes that have been sent, received or given to the device. */
    long position;

    /** The queue of the outbox in which it waits for room. */
    @Nullable
    ArrayDeque<Transfer> queue;

    private @Nullable RxmLink link;
    private @Nullable Operation operation;
    private @Nullable ByteBuffer copy;
    private boolean copied;

    /** Sends what it can, and returns false to keep its place until there is more room. */
    abstract boolean advance();

    /** Lets go of what it holds, and returns to its pool. */
    abstract void recycle(Pools pools);

    /** Returns whether a closing endpoint lingers for it. */
    boolean isTransmit() {
        return true;
    }

    /** Takes a reply that names it. */
    void received(Packet reply) {
        throw new Violation("a %s for a transfer that expects none", reply.type());
    }

    /** Is told that the device has finished work that bears its id. */
    void finished(Pipe.Work work) {}

    /** Is told that the peer's device is known not to have made a write that bears its id. */
    void skipped() {}

    /** Is told that the lane has closed, with whatever it held. */
    void laneLost() {}

    /** Returns a measure of what is left to do for this endpoint's own operation. It shrinks as the peer takes data. */
    long backlog() {
        return 1 + length - position;
    }

    /** Ends it because the peer has, with the reason if that was a refusal. */
    final void abortedByPeer(@Nullable Denial denial) {
        aborted(
                denial != null && operation != null
                        ? denial.failureOf(operation)
                        : Failure.canceled(link().source() + " gave the transfer up, as its buffer was closed"));
    }

    /** Ends it, now or soon, because the peer has. */
    void aborted(Failure why) {
        fail(why);
    }

    /** Ends it in error, and tells the peer nothing. */
    void fail(Failure why) {
        failOperation(why);
        end();
    }

    @Override
    public void abandon(Failure why) {
        fail(why);
    }

    final void open(RxmLink owner, long bytes) {
        link = owner;
        length = bytes;
        position = 0;
        peerId = NONE;
        copied = false;
        owner.transfers.add(this);
        owner.awaited();
    }

    /** Takes an operation, and a copy of its bytes if they may not be read later. */
    final void carry(Operation carried) {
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
    final ByteBuffer keepCopy(int bytes) {
        if (copy == null || copy.capacity() < bytes) {
            copy = ByteBuffer.allocate(Math.max(Long.SIZE, 2 * Integer.highestOneBit(bytes)));
        }
        copied = true;
        return copy;
    }

    /** Copies from the bytes to send. An atomic's compare values follow its operands. */
    final void copyOut(long from, ByteBuffer to, int index, int count) {
        if (copied) {
            to.put(index, requireNonNull(copy), (int) from, count);
        } else if (from < length) {
            operation().payload().copyTo(from, to, index, count);
        } else {
            operation().compare().copyTo(from - length, to, index, count);
        }
    }

    final RxmLink link() {
        return requireNonNull(link);
    }

    final Outbox outbox() {
        return link().outbox;
    }

    final boolean hasOperation() {
        return operation != null;
    }

    final Operation operation() {
        return requireNonNull(operation);
    }

    final void count(Statistic statistic) {
        link().transport.count(statistic);
    }

    /** Asks the other half for the bytes, which then come to {@link #absorb}. */
    final void pull() {
        position = 0;
        outbox().reply(PacketType.PULL, peerId, id, length);
    }

    /** Answers a pull: {@link #advance()} must now {@link #stream()}. */
    final void pulled(Packet pull) {
        if (pull.length() > length) {
            throw new Violation("a pull of %d bytes from %d", pull.length(), length);
        }
        peerId = pull.control();
        length = pull.length();
        position = 0;
        outbox().queueStream(this);
    }

    /** Sends the bytes as one packet or more, and answers as {@link #advance()}. */
    final boolean stream() {
        do {
            int count = (int) Math.min(Packet.MAX_BODY, length - position);
            Packet packet = outbox().start(PacketType.DATA, count);
            if (packet == null) {
                return false;
            }
            copyOut(position, packet.bytes(), packet.payloadIndex(), count);
            position += count;
            outbox().send(packet.id(peerId), NONE);
        } while (position < length);
        return true;
    }

    /** Takes a packet of a stream, and returns whether it was the last. */
    final boolean absorb(Packet data) {
        int count = data.payloadLength();
        if (count > length - position) {
            throw new Violation("%d bytes at offset %d of a transfer of %d", count, position, length);
        }
        operation().payload().copyFrom(position, data.bytes(), data.payloadIndex(), count);
        position += count;
        return position == length;
    }

    /** Tells the other half to end. It needs the extension. */
    final void abortPeer(@Nullable Denial denial) {
        outbox().reply(PacketType.ABORT, peerId, id, Reasons.of(denial));
    }

    final void complete() {
        link().transport.host.complete(operation());
        end();
    }

    final void failOperation(Failure why) {
        if (operation != null) {
            link().transport.host.fail(operation, why);
            operation = null;
        }
    }

    final void leaveQueue() {
        if (queue != null) {
            queue.remove(this);
            queue = null;
            // What was behind it may not need the room that it did.
            link().schedule();
        }
    }

    final void end() {
        leaveQueue();
        link().transfers.remove(this);
        recycle(link().transport.pools);
        operation = null;
        link = null;
    }
}
