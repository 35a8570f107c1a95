package org.fabric.prov.verbs.rxm.rma;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/** Applies peers' atomics to an endpoint's regions. An atomic from libfabric may have several ranges. */
final class AtomicExecutor {
    static final Failure NOT_MADE = Failure.canceled("the access was not made");

    private final TransportHost host;
    private final List<Operation> targets = new ArrayList<>(Ranges.MAX_COUNT);
    private ByteBuffer operands = ByteBuffer.allocate(0);

    AtomicExecutor(TransportHost host) {
        this.host = host;
    }

    /** Applies an atomic to all its ranges, and fills any fetched values into the result. A denial changes nothing, unless a device has failed half way. */
    @Nullable
    Denial execute(Packet request, Packet result) {
        Atomic atomic = request.atomic();
        if (atomic == null) {
            return Denial.NO_CAPABILITY;
        }
        Denial denial = admit(request, atomic);
        if (denial == null) {
            denial = apply(request, atomic, result) ? null : Denial.OUT_OF_RANGE;
        } else {
            targets.forEach(target -> host.fail(target, NOT_MADE));
        }
        targets.clear();
        return denial;
    }

    private @Nullable Denial admit(Packet request, Atomic atomic) {
        Ranges ranges = request.ranges();
        for (int i = 0; i < ranges.count(); i++) {
            Admission admission =
                    host.admitAtomic(ranges.key(i), ranges.address(i), ranges.length(i), atomic, request.fetches());
            if (admission instanceof Denial denial) {
                return denial;
            }
            targets.add((Operation) admission);
        }
        return null;
    }

    private boolean apply(Packet request, Atomic atomic, Packet result) {
        int total = (int) request.ranges().totalLength();
        if (operands.capacity() < 2 * total) {
            operands = ByteBuffer.allocate(2 * Packet.MAX_BODY);
        }
        int at = 0;
        boolean applied = true;
        for (int i = 0; i < targets.size(); i++) {
            Operation target = targets.get(i);
            int length = (int) target.length();
            // The packet has all operands and then all compare values, and each range needs its own side by side.
            for (int from = at, to = 0; from < request.payloadLength(); from += total, to += length) {
                Bytes.copy(request.bytes(), request.payloadIndex() + from, operands, to, length);
            }
            ByteBuffer fetched = request.fetches() ? result.bytes() : null;
            atomic.apply(target.payload(), operands, 0, fetched, result.payloadIndex() + at);
            applied &= !target.payload().hasFailed();
            host.complete(target);
            at += length;
        }
        return applied;
    }
}
