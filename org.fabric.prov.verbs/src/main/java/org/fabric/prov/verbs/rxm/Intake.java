package org.fabric.prov.verbs.rxm;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Arrival;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Violation;
import org.fabric.util.verbs.Slab;

/**
 * The receives of one link. A request that cannot be taken yet stays in its buffer, as do the requests behind it. Their
 * credits are not returned, and that holds back this peer and no other.
 */
final class Intake implements AutoCloseable {
    private static final long PACKET = -1;

    private final RxmLink link;
    private final Slab buffers;
    private final int[] lengths;

    /** For each buffer, the remote data of the write that used it up, or {@link #PACKET}. */
    private final long[] immediates;

    private final int[] held;
    private int oldestHeld;
    private int heldCount;
    private boolean violated;

    /** The link, and each {@link Orphan} in the buffers. */
    private int users = 1;

    Intake(RxmLink link, int depth) {
        this.link = link;
        buffers = link.transport.memory.openSlab(depth, Packet.MAX_SIZE);
        lengths = new int[depth];
        immediates = new long[depth];
        held = new int[depth];
    }

    /** Gives every buffer to a new connection. */
    void postAll() {
        for (int buffer = 0; buffer < held.length; buffer++) {
            post(buffer);
        }
    }

    void arrived(int buffer, Arrival arrival) {
        link.credits().arrived();
        lengths[buffer] = (int) arrival.length();
        immediates[buffer] = arrival.isWrite() ? Integer.toUnsignedLong(arrival.immediate()) : PACKET;
        if (!take(buffer, heldCount > 0)) {
            held[(oldestHeld + heldCount++) % held.length] = buffer;
        }
        link.schedule();
    }

    /** Offers the held requests again, and returns how many were taken. */
    int retry() {
        int taken = 0;
        while (heldCount > 0 && take(held[oldestHeld], false)) {
            oldestHeld = (oldestHeld + 1) % held.length;
            heldCount--;
            taken++;
        }
        return taken;
    }

    int heldCount() {
        return heldCount;
    }

    /** Keeps the buffers beyond the link's end. */
    void retain() {
        users++;
        link.transport.orphanages.add(buffers);
    }

    void release() {
        if (--users == 0) {
            link.transport.orphanages.remove(buffers);
            buffers.close();
        }
    }

    @Override
    public void close() {
        heldCount = 0;
        release();
    }

    private boolean take(int buffer, boolean behindOthers) {
        try {
            // What came before a violation is still good.
            boolean skipped = violated && (behindOthers || heldCount == 0);
            if (!skipped && !dispatch(buffer, behindOthers)) {
                return false;
            }
        } catch (Violation violation) {
            violated = true;
            heldCount = behindOthers ? heldCount : Math.min(heldCount, 1);
            link.cut(new Failure(
                    ErrorCode.PROTOCOL_ERROR,
                    link.source() + " broke the ofi_rxm protocol, and was cut off: it sent " + violation.getMessage()));
        }
        if (link.isUp()) {
            post(buffer);
            link.credits().reposted();
        }
        return true;
    }

    private boolean dispatch(int buffer, boolean behindOthers) {
        RxmTransport transport = link.transport;
        if (immediates[buffer] != PACKET) {
            return !behindOthers && transport.responder.written(link, lengths[buffer], immediates[buffer]);
        }
        Packet packet = transport.reader.read(buffers.bytes(), buffers.index(buffer), lengths[buffer]);
        return !(behindOthers && packet.type().isRequest()) && transport.dispatcher.dispatch(link, packet);
    }

    private void post(int buffer) {
        try {
            link.connection()
                    .pair()
                    .range(buffers.address(buffer), Packet.MAX_SIZE, buffers.localKey())
                    .receive(buffer);
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }
}
