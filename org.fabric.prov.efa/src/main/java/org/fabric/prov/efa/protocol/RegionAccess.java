package org.fabric.prov.efa.protocol;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.transfer.TransferMemory;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * Checks peers' requests against the endpoint's regions, and applies atomics to them. It holds the memory of one
 * request at a time, from its admission until the caller passes that on or ends it.
 */
final class RegionAccess {
    private static final Failure UNUSED = Failure.canceled("the access was not made");

    private final TransportHost host;
    private final int packetBytes;
    private final TransferMemory admitted;
    private final Envelope envelope = new Envelope();
    private ByteBuffer operands = ByteBuffer.allocate(0);
    private ByteBuffer results = operands;

    RegionAccess(TransportHost host, int packetBytes) {
        this.host = host;
        this.packetBytes = packetBytes;
        admitted = new TransferMemory(host);
    }

    /** Returns whether a write must wait, because its remote data would find the completion queue full. */
    boolean mustWait(Packet write) {
        return write.hasData() && host.isQueueFull();
    }

    /** Admits every range of a read or a write and returns null, or admits none and returns why. */
    @Nullable
    Denial admit(Source source, Packet request, boolean write) {
        Ranges targets = request.targets();
        Denial denial = null;
        for (int i = 0; i < targets.count() && denial == null; i++) {
            if (write) {
                boolean reported = request.hasData() && i == targets.count() - 1;
                envelope.set(false, 0, reported, request.data(), targets.length(i));
                denial = add(host.admitWrite(source, targets.key(i), targets.address(i), envelope));
            } else {
                denial = add(host.admitRead(targets.key(i), targets.address(i), targets.length(i)));
            }
        }
        return denial;
    }

    /** Returns the memory that was just admitted, which is empty after a denial. */
    TransferMemory admitted() {
        return admitted;
    }

    /** Lets go of the admitted memory without touching it. */
    void cancel() {
        admitted.end(UNUSED);
    }

    /**
     * Applies an atomic to all of its ranges and returns null, or returns why not. Only a failing device leaves it half made.
     *
     * @throws Violation if the operands do not fit
     */
    @Nullable
    Denial applyAtomic(Packet request) {
        Atomic atomic = Atomic.of(request.getInt(Field.OPERATION), request.getInt(Field.DATATYPE));
        if (atomic == null) {
            return Denial.NO_CAPABILITY;
        }
        checkOperands(request, atomic);
        Ranges targets = request.targets();
        boolean fetches = request.type().has(Field.RECEIVE_ID);
        for (int i = 0; i < targets.count(); i++) {
            Denial denial =
                    add(host.admitAtomic(targets.key(i), targets.address(i), targets.length(i), atomic, fetches));
            if (denial != null) {
                return denial;
            }
        }
        if (results.capacity() == 0) {
            operands = ByteBuffer.allocate(packetBytes);
            results = ByteBuffer.allocate(packetBytes);
        }
        boolean failed = false;
        for (int i = 0; i < targets.count(); i++) {
            apply(request, atomic, admitted.get(i).payload(), (int) targets.start(i));
            failed |= admitted.get(i).payload().hasFailed();
        }
        admitted.end(null);
        return failed ? Denial.OUT_OF_RANGE : null;
    }

    /** Returns the values that the last atomic found. */
    ByteBuffer results() {
        return results;
    }

    private @Nullable Denial add(Admission admission) {
        if (admission instanceof Denial denial) {
            cancel();
            return denial;
        }
        admitted.add((Operation) admission);
        return null;
    }

    /** An atomic read may come without operands. The results must fit one packet. */
    private void checkOperands(Packet request, Atomic atomic) {
        Ranges targets = request.targets();
        long length = targets.totalLength();
        boolean fits = length <= packetBytes - Packet.MAX_HEADER_SIZE / 2
                && atomic.compares() == (request.type() == PacketType.COMPARE_RTA)
                && (!atomic.writes() || request.payloadLength() == (atomic.compares() ? 2 * length : length));
        for (int i = 0; i < targets.count(); i++) {
            fits &= targets.length(i) % atomic.type().size() == 0;
        }
        if (!fits) {
            throw new Violation("a %s whose operands do not fit its operation or its %d bytes", request.type(), length);
        }
    }

    /** The packet has the operands of all ranges and then all compare values, but each range needs its own together. */
    private void apply(Packet request, Atomic atomic, Payload target, int position) {
        int length = (int) target.length();
        int index = request.payloadIndex() + position;
        if (atomic.writes()) {
            Bytes.copy(request.bytes(), index, operands, 0, length);
        }
        if (atomic.compares()) {
            Bytes.copy(request.bytes(), index + request.payloadLength() / 2, operands, length, length);
        }
        atomic.apply(target, operands, 0, results, position);
    }
}
