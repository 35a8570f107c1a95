package org.fabric.prov.tcp.protocol;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.fabric.api.Completion;
import org.fabric.prov.tcp.stream.MemoryBudget;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The sends, writes, reads and atomics that wait to be sent to one peer, in the order in which they were posted. The
 * queue can exist before its {@link Connection}, and so holds operations while the peer is being dialled.
 */
public final class RequestQueue {
    /** The most injected messages that may wait. The endpoint itself limits the operations. */
    static final int MAX_INJECTS = 256;

    private final TransportHost host;
    private final Source peer;
    private final FrameLedger frames;
    private final MemoryBudget injectBudget;
    private final ArrayDeque<Frame> queue = new ArrayDeque<>();
    private int injects;

    /** An inject has been refused, so the endpoint must be told when there is room again. */
    private boolean refused;

    /** Why nothing can be sent any more. */
    private @Nullable Failure closure;

    RequestQueue(TransportHost host, Source peer, FrameLedger frames, MemoryBudget injectBudget) {
        this.host = host;
        this.peer = peer;
        this.frames = frames;
        this.injectBudget = injectBudget;
    }

    /** Queues a copy of a message, as {@link Route#inject} describes. */
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (closure != null) {
            reportUnsent(tagged, tag, closure);
            return true;
        }
        if (injects == MAX_INJECTS || (injects > 0 && injectBudget.isSpent())) {
            refused = true;
            return false;
        }
        Frame frame = frames.take(tagged ? Opcode.TAGGED : Opcode.MESSAGE);
        frame.flags = hasData ? FrameHeader.HAS_DATA : 0;
        frame.tag = tag;
        frame.data = data;
        frame.length = length;
        frame.injected = true;
        buffer.copyTo(offset, frame.holdPayload(length), 0, length);
        injects++;
        injectBudget.charge(frame.heldBytes());
        queue.addLast(frame);
        return true;
    }

    /** Queues a send, write, read or atomic, or fails it at once. */
    public void post(Operation operation) {
        if (closure != null) {
            host.fail(operation, closure);
            return;
        }
        Frame frame = frames.take(opcodeOf(operation), operation);
        frame.tag = operation.tag();
        frame.data = operation.data();
        frame.flags = flagsOf(operation);
        if (frame.opcode == Opcode.ATOMIC || operation.mustCopyNow()) {
            copyPayload(operation, frame);
        }
        queue.addLast(frame);
    }

    public boolean isEmpty() {
        return queue.isEmpty();
    }

    /** Fails all that waits and all that comes later. Each injected message is reported as a fault. */
    public void close(Failure why) {
        closure = why;
        for (Frame request : queue) {
            frames.fail(request, why);
            if (request.injected) {
                injectBudget.refund(request.heldBytes());
                reportUnsent(request.opcode.isTagged(), request.tag, why);
            }
        }
        queue.clear();
        host.eased();
    }

    Source peer() {
        return peer;
    }

    FrameLedger frames() {
        return frames;
    }

    /** Returns the oldest request, after dropping any whose operation has failed meanwhile, or null. */
    @Nullable
    Frame peek() {
        Frame request = queue.peekFirst();
        while (request != null && request.operation == null && !request.injected) {
            frames.recycle(queue.removeFirst());
            request = queue.peekFirst();
        }
        return request;
    }

    /** Removes the request that {@link #peek()} has returned. */
    Frame remove() {
        Frame request = queue.removeFirst();
        if (request.injected) {
            injectBudget.refund(request.heldBytes());
            injects--;
            if (refused && injects <= (injectBudget.isSpent() ? 0 : MAX_INJECTS / 2)) {
                refused = false;
                host.eased();
            }
        }
        return request;
    }

    private static Opcode opcodeOf(Operation operation) {
        return switch (operation.kind()) {
            case READ -> Opcode.READ;
            case WRITE -> Opcode.WRITE;
            case ATOMIC -> Opcode.ATOMIC;
            default -> operation.isTagged() ? Opcode.TAGGED : Opcode.MESSAGE;
        };
    }

    private static int flagsOf(Operation operation) {
        int flags = operation.hasData() ? FrameHeader.HAS_DATA : 0;
        if (operation.fetches()) {
            return flags | FrameHeader.FETCHES;
        }
        boolean needsAck = operation.kind() != Completion.Kind.READ && !operation.completesLocally();
        return needsAck ? flags | FrameHeader.NEEDS_ACK : flags;
    }

    private void copyPayload(Operation operation, Frame frame) {
        int length = (int) operation.length();
        int compared = (int) operation.compare().length();
        ByteBuffer copy = frame.holdPayload(length + compared);
        operation.payload().copyTo(0, copy, 0, length);
        operation.compare().copyTo(0, copy, length, compared);
        Failure damage = Failure.ofMemory(operation.payload(), length);
        damage = damage != null ? damage : Failure.ofMemory(operation.compare(), compared);
        if (damage == null) {
            operation.sourceCopied();
        } else {
            frames.fail(frame, damage);
        }
    }

    private void reportUnsent(boolean tagged, long tag, Failure why) {
        String which = tagged ? " with the tag 0x" + Long.toHexString(tag) : "";
        host.fault(peer, new Failure(why.code(), why.message() + "; an injected message" + which + " was never sent"));
    }
}
