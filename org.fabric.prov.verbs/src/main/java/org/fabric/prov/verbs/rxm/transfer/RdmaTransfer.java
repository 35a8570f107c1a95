package org.fabric.prov.verbs.rxm.transfer;

import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.rxm.queue.RdmaPath;
import org.fabric.prov.verbs.rxm.queue.SendQueue;
import org.fabric.prov.verbs.rxm.queue.WorkRequest;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.RegistrationCache.Use;
import org.jspecify.annotations.Nullable;

/**
 * A transfer whose bytes the device reads or writes. It is cut into <i>pieces</i>, one work request each, which end where
 * a local or a remote range does, or at the device's largest message. Local memory that is short, or that cannot be
 * registered, is copied through the send queue's ring.
 */
public abstract class RdmaTransfer extends Transfer {
    private static final int MAX_COPIED_PIECE = 64 << 10;

    /** The peer's memory. */
    protected final Ranges remote = new Ranges();

    private final Pins pins = new Pins();
    private final Pins.Policy pinning;
    private final int maxRequestBytes;
    private boolean writes;
    /** Whether it has begun to use the present RDMA queue pair, and so is affected by its loss. */
    private boolean onDevice;

    private int pendingPieces;
    /** The pieces that the device has been given, less those that it is known not to have carried out. */
    private int possiblyMade;
    /** Why it fails once the device has let go of its memory. */
    private @Nullable Failure deferredFailure;

    /** Takes what registers local memory, and the most bytes that the device moves in one request. */
    protected RdmaTransfer(TransportHost host, Pins.Policy pinning, int maxRequestBytes) {
        super(host);
        this.pinning = pinning;
        this.maxRequestBytes = maxRequestBytes;
    }

    /** Is called when the device has moved every byte. */
    protected abstract void moved();

    /** Starts again in packets, which needs the extension. */
    protected abstract void moveInPackets();

    /** Is called when the device has moved the bytes before a position, and has more to move. */
    protected void movedUpTo(long end) {}

    /** Is called when the queue pair was lost under a write that may have been made, in whole or in part. */
    protected void writeInterrupted() {}

    /** Returns whether the last piece carries the operation's remote data as its immediate data. */
    protected boolean hasImmediate() {
        return false;
    }

    /** Returns the most bytes of registered memory to put in one piece. */
    protected long maxRegisteredPiece() {
        return maxRequestBytes;
    }

    /** Registers the operation's memory, where that is worthwhile and possible. */
    protected final void prepare(boolean write) {
        writes = write;
        deferredFailure = null;
        // The buffer of a shorter write may have been given back to the application already.
        if (length > MAX_INJECT_BYTES) {
            pins.acquire(pinning, operation().payload(), length, write ? Use.SOURCE : Use.SINK);
        }
    }

    protected final boolean hasPendingPieces() {
        return pendingPieces > 0;
    }

    /** Returns whether a prepared transfer to one remote range takes several pieces. */
    protected final boolean isSplit() {
        return pins.ranges().count() > 1 || length > maxPiece();
    }

    /** Posts the pieces that there is room for, and returns false if some have to wait. */
    protected final boolean move() {
        RdmaPath path = channel().rdma();
        SendQueue queue = path.sendQueue();
        if (queue == null) {
            if (path.isGivenUp()) {
                leaveDevice();
                moveInPackets();
            }
            return path.isGivenUp();
        }
        onDevice = true;
        do {
            if (!postPiece(queue)) {
                Failure damage = writes ? damage() : null;
                if (damage != null) {
                    aborted(damage);
                }
                return damage != null;
            }
        } while (position < length);
        return true;
    }

    /** Forgets its pieces, and gives its registrations back. */
    protected final void leaveDevice() {
        onDevice = false;
        pendingPieces = 0;
        possiblyMade = 0;
        position = 0;
        pins.release();
    }

    @Override
    protected final void workCompleted(WorkRequest work) {
        if (!writes && isCopied(work.length())) {
            operation().payload().copyFrom(work.position(), work.bytes(), work.index(), work.length());
        }
        if (--pendingPieces == 0 && deferredFailure != null) {
            fail(deferredFailure);
        } else if (pendingPieces == 0 && position == length) {
            leaveDevice();
            moved();
        } else {
            movedUpTo(work.position() + work.length());
        }
    }

    @Override
    protected final void workSkipped() {
        possiblyMade--;
    }

    /** A read can be made again. A write cannot, because the target may have seen its bytes and changed them since. */
    @Override
    protected final void rdmaPairLost() {
        if (!onDevice) {
            return;
        }
        boolean repeatable = !writes || possiblyMade == 0;
        leaveDevice();
        leaveQueue();
        if (deferredFailure != null) {
            fail(deferredFailure);
        } else if (repeatable) {
            moveInPackets();
        } else {
            writeInterrupted();
        }
    }

    /** It waits for its pieces, which end soon. Stopping the queue pair would put the writes of other transfers in doubt. */
    @Override
    protected final void aborted(Failure why) {
        if (pendingPieces == 0) {
            fail(why);
        } else {
            deferredFailure = why;
            leaveQueue();
        }
    }

    /** Only stopping its queue pair keeps the device from the memory that it has been given. */
    @Override
    protected void fail(Failure why) {
        RdmaPath inUse = pendingPieces > 0 && isRegistered() ? channel().rdma() : null;
        super.fail(why);
        if (inUse != null) {
            inUse.stop(why);
        }
    }

    @Override
    protected long backlog() {
        return super.backlog() + pendingPieces;
    }

    private boolean isRegistered() {
        return pins.ranges().count() > 0;
    }

    /** Returns whether a piece goes through the send queue's ring. */
    private boolean isCopied(int count) {
        return !isRegistered()
                || (!writes
                        && count <= QueuePair.MAX_COPIED_BY_HOST
                        && operation().payload().isOnDevice());
    }

    private long maxPiece() {
        return isRegistered() ? maxRegisteredPiece() : MAX_COPIED_PIECE;
    }

    private boolean postPiece(SendQueue queue) {
        // An empty access lies in no range.
        int range = length == 0 ? 0 : remote.rangeAt(position);
        long offset = position - remote.start(range);
        long most = Math.min(Math.min(length - position, maxPiece()), remote.length(range) - offset);
        int count = (int) (isRegistered() ? Math.min(most, pins.ranges().restAt(position)) : most);
        boolean immediate = hasImmediate() && position + count == length;
        WorkRequest work = queue.reserve(isCopied(count) ? count : 0);
        if (work == null) {
            return false;
        }
        fill(work, count);
        if ((writes && damage() != null) || (immediate && !channel().spendCredit())) {
            return false;
        }
        position += count;
        pendingPieces++;
        possiblyMade++;
        long address = remote.address(range) + offset;
        int key = (int) remote.key(range);
        if (writes) {
            queue.write(work, id, address, key, immediate, (int) operation().data());
        } else {
            queue.read(work, id, address, key);
        }
        return true;
    }

    /** Gives a request the local memory of the next piece. */
    private void fill(WorkRequest work, int count) {
        work.position(position);
        if (!isCopied(count)) {
            Ranges local = pins.ranges();
            work.use(
                    local.addressAt(position),
                    count,
                    pins.get(local.rangeAt(position)).localKey());
        } else if (writes) {
            copyOut(position, work.bytes(), work.index(), count);
        }
    }
}
