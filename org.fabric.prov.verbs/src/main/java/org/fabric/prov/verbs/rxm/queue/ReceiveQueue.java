package org.fabric.prov.verbs.rxm.queue;

import static java.util.Objects.requireNonNull;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.WorkCompletion;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The receives of one link. A request that cannot be taken yet is <i>held</i>: it stays in its buffer, as do the requests
 * behind it. Their credits are not returned, which holds back this peer and no other. Replies pass held requests.
 */
final class ReceiveQueue {
    private static final long NOT_A_WRITE = -1;

    private final LinkHandle link;
    private final ReceiveBuffers buffers;
    private final Packet reader = new Packet();
    /** For each buffer, the bytes that have arrived. */
    private final int[] lengths;
    /** For each buffer, the remote data of the write that used it up, or {@link #NOT_A_WRITE}. */
    private final long[] immediates;
    /** The buffers of the held requests, in a ring. */
    private final int[] held;

    private int oldestHeld;
    private int heldCount;
    private boolean violated;
    private @Nullable QueuePair pair;
    private @Nullable Credits credits;
    private @Nullable PacketHandler handler;

    ReceiveQueue(LinkHandle link, ReceiveBuffers buffers) {
        this.link = link;
        this.buffers = buffers;
        int depth = buffers.slab.capacity();
        lengths = new int[depth];
        immediates = new long[depth];
        held = new int[depth];
    }

    /** Gives every buffer to the pair of a new attempt to connect. */
    void postAll(QueuePair newPair) {
        pair = newPair;
        for (int buffer = 0; buffer < held.length; buffer++) {
            post(buffer);
        }
    }

    void connect(Credits agreed, PacketHandler taker) {
        credits = agreed;
        handler = taker;
    }

    void arrived(int buffer, WorkCompletion completion) {
        requireNonNull(credits).arrived();
        lengths[buffer] = (int) completion.length();
        immediates[buffer] = completion.isWrite() ? Integer.toUnsignedLong(completion.immediate()) : NOT_A_WRITE;
        if (violated) {
            // Whatever follows a violation is dropped, and the link is about to end.
            return;
        }
        if (!offer(buffer, heldCount > 0)) {
            held[(oldestHeld + heldCount++) % held.length] = buffer;
        }
        link.schedule();
    }

    /** Offers the held requests again, and returns how many were taken. */
    int retryHeld() {
        int taken = 0;
        for (; heldCount > 0 && offer(held[oldestHeld], false); taken++) {
            oldestHeld = (oldestHeld + 1) % held.length;
            heldCount--;
        }
        return taken;
    }

    int heldCount() {
        return heldCount;
    }

    void close() {
        heldCount = 0;
        buffers.release();
    }

    /** Returns whether the buffer has been dealt with. It is then posted again, and its credit is owed to the peer. */
    private boolean offer(int buffer, boolean behindOthers) {
        try {
            if (!dispatch(buffer, behindOthers)) {
                return false;
            }
        } catch (Violation violation) {
            violated = true;
            // The held requests that came before the violation are still good, and those that came after it are not.
            heldCount = behindOthers ? heldCount : Math.min(heldCount, 1);
            link.cut(new Failure(
                    ErrorCode.PROTOCOL_ERROR,
                    link.source() + " broke the ofi_rxm protocol, and was cut off: it sent " + violation.getMessage()));
        }
        if (link.isUp()) {
            post(buffer);
            requireNonNull(credits).reposted();
        }
        return true;
    }

    private boolean dispatch(int buffer, boolean behindOthers) {
        PacketHandler taker = requireNonNull(handler);
        if (immediates[buffer] != NOT_A_WRITE) {
            return !behindOthers && taker.written(lengths[buffer], immediates[buffer]);
        }
        Packet packet = reader.read(buffers.slab.bytes(), buffers.slab.index(buffer), lengths[buffer]);
        return !(behindOthers && packet.type().isRequest()) && taker.received(packet, buffers);
    }

    private void post(int buffer) {
        try {
            requireNonNull(pair)
                    .range(buffers.slab.address(buffer), Packet.MAX_SIZE, buffers.slab.localKey())
                    .receive(buffer);
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }
}
