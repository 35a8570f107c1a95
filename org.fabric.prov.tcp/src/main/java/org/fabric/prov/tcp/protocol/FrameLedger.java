package org.fabric.prov.tcp.protocol;

import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/** Hands out the frames of one connection, and is the one place where their operations end. */
final class FrameLedger implements Frame.Owner {
    private final TransportHost host;
    private final Pool<Frame> pool;

    /** Until there is a stream, no frame has begun, and abandoning one only ends its operation. */
    private Frame.Owner onAbandon = this::fail;

    private int pendingOperations;
    private long succeededTransmits;

    FrameLedger(TransportHost host, Pool<Frame> pool) {
        this.host = host;
        this.pool = pool;
    }

    void onAbandon(Frame.Owner handler) {
        onAbandon = handler;
    }

    Frame take(Opcode opcode) {
        return pool.take().reset(this, opcode);
    }

    /** Returns a frame that carries an operation. */
    Frame take(Opcode opcode, Operation operation) {
        Frame frame = take(opcode);
        frame.operation = operation;
        frame.length = operation.length();
        operation.carriedBy(frame);
        pendingOperations++;
        return frame;
    }

    /** Completes a frame's operation, if it still has one, and recycles the frame. */
    void succeed(Frame frame) {
        Operation operation = detach(frame);
        if (operation != null) {
            succeededTransmits += frame.opcode.isTransmit() ? 1 : 0;
            host.complete(operation);
        }
        recycle(frame);
    }

    /** Fails a frame's operation, if it still has one. The frame keeps its place, as the peer answers frames in order. */
    void fail(Frame frame, Failure why) {
        Operation operation = detach(frame);
        if (operation != null) {
            frame.failure = why;
            host.fail(operation, why);
        }
    }

    void recycle(Frame frame) {
        frame.release();
        pool.give(frame);
    }

    @Override
    public void abandon(Frame frame, Failure why) {
        onAbandon.abandon(frame, why);
    }

    boolean hasPendingOperations() {
        return pendingOperations > 0;
    }

    long succeededTransmits() {
        return succeededTransmits;
    }

    private @Nullable Operation detach(Frame frame) {
        Operation operation = frame.operation;
        if (operation != null) {
            frame.operation = null;
            pendingOperations--;
        }
        return operation;
    }
}
