package org.fabric.prov.verbs.rxm;

import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.RegistrationCache.Use;
import org.jspecify.annotations.Nullable;

/**
 * A transfer that the device makes, in pieces that end where a range does, on either side, or at the device's largest
 * message. Memory that is short, or that cannot be registered, is copied through the pipe's own.
 */
abstract class Rdma extends Transfer {
    private static final int MAX_COPIED_PIECE = 64 << 10;

    final Ranges remote = new Ranges();

    private final Pins pins = new Pins();
    private boolean writes;
    private boolean onDevice;
    private int pieces;

    /** The pieces that the device has been given, less those that it is known not to have made. */
    private int possiblyMade;

    /** Why it fails once the device has let go of its memory. */
    private @Nullable Failure doom;

    /** Is told that the device has moved every byte. */
    abstract void moved();

    /** Starts again in packets, which needs the extension. */
    abstract void moveBySoftware();

    /** Is told that the lane was lost under a write that may have been made, in whole or in part. */
    void interrupted() {}

    /** Is told that the device has moved the bytes before a position, and has more to move. */
    void advanced(long moved) {}

    /** Returns the most bytes to give the device at once. */
    long maxPinnedPiece() {
        return link().transport.adapter.port().maxBytes();
    }

    /** Readies the memory. */
    final void prepare(boolean write) {
        writes = write;
        doom = null;
        if (length > RxmTransport.MAX_SHORT_BYTES) {
            pins.acquire(link().transport.lender, operation().payload(), length, write ? Use.SOURCE : Use.SINK);
        }
    }

    final boolean isOnDevice() {
        return pieces > 0;
    }

    final boolean isSplit() {
        return pins.ranges().count() > 1 || length > maxPiece();
    }

    /** Gives the device what it has room for, and answers as {@link #advance()}. */
    final boolean move() {
        Pipe pipe = link().rdmaPipe();
        if (pipe == null && link().lane.isGivenUp()) {
            leaveDevice();
            moveBySoftware();
            return true;
        }
        onDevice |= pipe != null;
        do {
            if (pipe == null || !startPiece(pipe)) {
                return false;
            }
        } while (position < length);
        return true;
    }

    /** Returns whether its last piece has the operation's remote data as its immediate. */
    boolean hasImmediate() {
        return false;
    }

    @Override
    final void finished(Pipe.Work work) {
        if (!writes && !isPinned()) {
            operation().payload().copyFrom(work.position, work.bytes(), work.index, work.length);
        }
        if (--pieces == 0 && doom != null) {
            fail(doom);
        } else if (pieces == 0 && position == length) {
            leaveDevice();
            moved();
        } else {
            advanced(work.position + work.length);
        }
    }

    @Override
    final void skipped() {
        possiblyMade--;
    }

    /** A read can be made again. A write cannot, as the target may have seen it and changed those bytes since. */
    @Override
    final void laneLost() {
        if (!onDevice) {
            return;
        }
        boolean repeatable = !writes || possiblyMade == 0;
        leaveDevice();
        leaveQueue();
        if (doom != null) {
            fail(doom);
        } else if (repeatable) {
            moveBySoftware();
        } else {
            interrupted();
        }
    }

    /** Stopping the lane would put its writes in doubt, and the device ends these pieces soon without that. */
    @Override
    final void aborted(Failure why) {
        if (pieces == 0) {
            fail(why);
        } else {
            doom = why;
            leaveQueue();
        }
    }

    @Override
    long backlog() {
        return super.backlog() + pieces;
    }

    /** The device can be kept from an operation's memory only by stopping its queue pair. */
    @Override
    final void fail(Failure why) {
        RxmLink link = link();
        boolean inUse = pieces > 0 && isPinned();
        withdrawn(why);
        super.fail(why);
        if (inUse) {
            link.stopRdma(why);
        }
    }

    /** Is told that it is about to fail. */
    void withdrawn(Failure why) {}

    final void leaveDevice() {
        onDevice = false;
        pieces = 0;
        possiblyMade = 0;
        position = 0;
        pins.release();
    }

    private boolean isPinned() {
        return pins.ranges().count() > 0;
    }

    private long maxPiece() {
        return isPinned() ? maxPinnedPiece() : MAX_COPIED_PIECE;
    }

    private boolean startPiece(Pipe pipe) {
        // An empty access lies in no range.
        int far = length == 0 ? 0 : remote.rangeAt(position);
        long start = position - remote.start(far);
        long count = Math.min(Math.min(length - position, maxPiece()), remote.length(far) - start);
        Ranges near = pins.ranges();
        if (isPinned()) {
            count = Math.min(count, near.restAt(position));
        }
        boolean immediate = hasImmediate() && position + count == length;
        Pipe.Work work = pipe.reserve(isPinned() ? 0 : (int) count);
        if (work == null || (immediate && !outbox().spendCredit())) {
            return false;
        }
        if (isPinned()) {
            work.use(
                    near.addressAt(position),
                    (int) count,
                    pins.get(near.rangeAt(position)).localKey());
        } else if (writes) {
            copyOut(position, work.bytes(), work.index, work.length);
        }
        work.position = position;
        position += count;
        pieces++;
        possiblyMade++;
        long address = remote.address(far) + start;
        int key = (int) remote.key(far);
        if (writes) {
            pipe.write(work, id, address, key, immediate, (int) operation().data());
        } else {
            pipe.read(work, id, address, key);
        }
        return true;
    }
}
