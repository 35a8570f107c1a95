package org.fabric.prov.efa.rdm;

import org.fabric.prov.efa.device.DeviceError;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.RegistrationCache;
import org.jspecify.annotations.Nullable;

/**
 * A transfer that the device makes, in pieces that end where a range does, on either side, or at the device's largest
 * RDMA. It ends only when the device has finished with every piece, since until then it may touch the memory.
 */
abstract class Rdma extends Transfer {
    /** Keeps a length within an int, and the answers frequent enough to show that the peer lives. */
    private static final long MAX_PIECE = 1 << 30;

    final Ranges remote = new Ranges();
    private final Pins pins = new Pins();
    private boolean writes;
    private long length;
    private long started;
    private int pieces;
    private @Nullable Failure failure;
    private @Nullable DeviceError error;

    /** Opens it, or returns false if the memory cannot be registered. What fits a packet buffer goes through that. */
    final boolean open(Link link, Operation operation, boolean isWrite) {
        writes = isWrite;
        length = operation.length();
        RegistrationCache.Use use = writes ? RegistrationCache.Use.SOURCE : RegistrationCache.Use.SINK;
        if (length > link.transport.channel.packetBytes()
                && !pins.acquire(link.transport.lender, operation.payload(), length, use)) {
            recycle(link.transport.pools);
            return false;
        }
        open(link);
        carry(operation);
        started = 0;
        pieces = 0;
        failure = null;
        error = null;
        return true;
    }

    /** Leaves out the first bytes, which have come another way. */
    final void skip(long count) {
        started = Math.min(count, length);
    }

    final boolean writes() {
        return writes;
    }

    final boolean isSplit() {
        return pins.ranges().count() > 1 || length > maxPiece();
    }

    @Override
    final boolean advance() {
        while (started < length && failure == null && error == null) {
            if (!outbox().hasRoom(1)) {
                return false;
            }
            startPiece();
        }
        if (writes && isBounced() && failure == null) {
            memory.get(0).sourceCopied();
        }
        if (pieces == 0) {
            stopped(failure, error);
        }
        return true;
    }

    final void pieceEnded(Work work, @Nullable DeviceError pieceError) {
        pieces--;
        if (pieceError != null) {
            error = error == null ? pieceError : error;
        } else if (!writes && isBounced() && failure == null) {
            memory.fill(work.position, work.bytes, work.index, work.length);
        }
        if (pieces == 0 && (started == length || failure != null || error != null)) {
            cancelRun();
            stopped(failure, error);
        }
    }

    @Override
    final void fail(Failure why) {
        failure = failure == null ? why : failure;
        if (pieces == 0 || transport().channel.isClosed()) {
            stopped(failure, null);
        }
    }

    /** Is called when the device holds none of it. With neither a failure nor an error, every byte has been moved. */
    abstract void stopped(@Nullable Failure why, @Nullable DeviceError deviceError);

    @Override
    void recycle(Pools pools) {
        pins.release();
    }

    private boolean isBounced() {
        return pins.ranges().count() == 0;
    }

    private long maxPiece() {
        return Math.min(MAX_PIECE, transport().adapter.info().maxRdmaBytes());
    }

    private void startPiece() {
        int far = remote.rangeAt(started);
        long count = Math.min(Math.min(length - started, maxPiece()), remote.restAt(started));
        Work work = outbox().takeForRdma();
        Pin pin = null;
        long address = 0;
        if (!isBounced()) {
            count = Math.min(count, pins.ranges().restAt(started));
            pin = pins.get(pins.ranges().rangeAt(started));
            address = pins.ranges().addressAt(started);
        } else if (writes) {
            memory.appendTo(work, started, (int) count);
        }
        work.transferId = id;
        work.position = started;
        work.length = (int) count;
        started += count;
        pieces++;
        transport().channel.copy(work, writes, pin, address, remote.addressAt(work.position), (int) remote.key(far));
    }
}
