package org.fabric.prov.efa.transfer;

import org.fabric.api.Completion;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.RegistrationCache;
import org.jspecify.annotations.Nullable;

/**
 * A transfer that the device makes by RDMA, in pieces. A piece ends where a local or a remote range does, or at the
 * device's largest RDMA. The transfer ends only when the device has finished every piece, because until then the device
 * may touch the memory.
 *
 * <p>What fits a packet buffer is copied through one, and so needs no registration.
 */
abstract class RdmaTransfer extends Transfer {
    /** Keeps a length within an int, and the device's answers frequent enough to show that the peer lives. */
    private static final long MAX_PIECE = 1 << 30;

    final Ranges remote = new Ranges();

    private final Pins.Policy pinning;
    private final int packetBytes;
    private final long maxPiece;
    private final Pins pins = new Pins();
    private boolean writes;
    private long length;
    private long started;
    private int pendingPieces;
    private @Nullable Failure failure;
    private @Nullable DeviceError error;

    RdmaTransfer(TransportHost host, Statistics statistics, Pins.Policy pinning, AdapterInfo device) {
        super(host, statistics);
        this.pinning = pinning;
        packetBytes = device.packetBytes();
        maxPiece = Math.min(MAX_PIECE, device.maxRdmaBytes());
    }

    /** Is called when every byte has been moved or, with a failure, when this endpoint has given the transfer up. */
    abstract void finished(@Nullable Failure why);

    /** Is called instead when the device has failed a piece. */
    abstract void refused(DeviceError deviceError);

    /** Opens it, or returns false if the memory cannot be registered. */
    final boolean open(TransferTable table, Kind newKind, Operation operation) {
        writes = operation.kind() == Completion.Kind.WRITE;
        length = operation.length();
        RegistrationCache.Use use = writes ? RegistrationCache.Use.SOURCE : RegistrationCache.Use.SINK;
        if (length > packetBytes && !pins.acquire(pinning, operation.payload(), length, use)) {
            recycle();
            return false;
        }
        open(table, newKind);
        carry(operation);
        started = 0;
        pendingPieces = 0;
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
        return pins.ranges().count() > 1 || length > maxPiece;
    }

    @Override
    final boolean advance() {
        while (hasMoreToStart()) {
            if (!sender().hasRoom(1)) {
                return false;
            }
            startPiece();
        }
        if (writes && usesPacketBuffer() && failure == null) {
            memory.get(0).sourceCopied();
        }
        if (pendingPieces == 0) {
            stop();
        }
        return true;
    }

    @Override
    final void rdmaEnded(WorkRequest piece, @Nullable DeviceError pieceError) {
        pendingPieces--;
        if (pieceError != null) {
            error = error == null ? pieceError : error;
        } else if (!writes && usesPacketBuffer() && failure == null) {
            memory.fill(piece.position(), piece.bytes(), piece.index(), piece.length());
        }
        if (pieceError == null && kind == Kind.TRANSMIT) {
            statistics.countDrained();
        }
        if (pendingPieces == 0 && !hasMoreToStart()) {
            awaitingRoom.unlink();
            stop();
        }
    }

    @Override
    final void fail(Failure why) {
        failure = failure == null ? why : failure;
        if (pendingPieces == 0 || sender().queuePairFailure() != null) {
            stop();
        }
    }

    @Override
    final void release() {
        pins.release();
    }

    private boolean hasMoreToStart() {
        return started < length && failure == null && error == null;
    }

    private boolean usesPacketBuffer() {
        return pins.ranges().count() == 0;
    }

    private void stop() {
        if (failure == null && error != null) {
            refused(error);
        } else {
            finished(failure);
        }
    }

    private void startPiece() {
        long count = Math.min(Math.min(length - started, maxPiece), remote.restAt(started));
        WorkRequest piece = sender().prepareRdma(id, started);
        Pin pin = null;
        long address = 0;
        if (!usesPacketBuffer()) {
            count = Math.min(count, pins.ranges().restAt(started));
            pin = pins.get(pins.ranges().rangeAt(started));
            address = pins.ranges().addressAt(started);
        } else if (writes) {
            memory.appendTo(piece, started, (int) count);
        }
        started += count;
        pendingPieces++;
        sender().startRdma(piece, writes, (int) count, pin, address, remote);
    }
}
