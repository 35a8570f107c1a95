package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the reads, writes and atomics that peers send as packets. A request is checked in full before any byte
 * changes.
 */
final class Responder {
    private static final Logger LOG = LoggerFactory.getLogger(Responder.class);
    private static final Failure UNUSED = Failure.canceled("the access was not made");

    private final RdmTransport transport;
    private final Extent admitted = new Extent();
    private final Envelope envelope = new Envelope();
    private ByteBuffer operands = ByteBuffer.allocate(0);
    private ByteBuffer results = operands;

    Responder(RdmTransport transport) {
        this.transport = transport;
    }

    /** Returns false if the request must wait for room in the completion queue. */
    boolean serve(Link link, Packet request) {
        PacketType type = request.type();
        if (request.targets().count() == 0) {
            throw new Violation("a %s without a target", type);
        }
        if (type.has(Field.LENGTH)
                && request.get(Field.LENGTH) != request.targets().totalLength()) {
            throw new Violation("a %s whose ranges do not add up to its length", type);
        }
        if (type.has(Field.OPERATION)) {
            atomic(link, request);
        } else if (type.has(Field.FIRST_WINDOW)) {
            read(link, request);
        } else if (request.hasData() && transport.host.isQueueFull() && !link.hasFailed()) {
            return false;
        } else {
            write(link, request);
        }
        return true;
    }

    /** Says whether an access would be granted, without making it. */
    void inquire(Link link, Packet inquiry) {
        if (admit(link, inquiry, inquiry.get(Field.WRITES) != 0, null)) {
            admitted.end(transport.host, UNUSED);
            link.outbox.receipt(inquiry.getInt(Field.SEND_ID), 0);
        }
    }

    private void read(Link link, Packet request) {
        if (admit(link, request, false, null)) {
            transport.count(Statistic.SERVED_READS);
            transport.pools.outflows.take().serve(link, admitted, request);
        }
    }

    private void write(Link link, Packet request) {
        PacketType type = request.type();
        long length = request.targets().totalLength();
        int count = request.payloadLength();
        if (type.has(Field.LENGTH) ? count > length : count != length) {
            throw new Violation("a write of %d bytes to a range of %d", count, length);
        }
        if (type == PacketType.LONGREAD_RTW) {
            // Sent as packets, the bytes stop when their region closes.
            link.outbox.declineToRead(request.getInt(Field.SEND_ID), 0);
            return;
        }
        if (count < length && link.hasFailed()) {
            return;
        }
        boolean granted = admit(link, request, true, null);
        if (granted) {
            transport.count(Statistic.SERVED_WRITES);
        }
        // libfabric cannot be told of a denial, so its bytes are taken and dropped.
        if (granted || !link.isExtended()) {
            int sendId = type.has(Field.SEND_ID) ? request.getInt(Field.SEND_ID) : Transfer.NONE;
            Inflow inflow = transport.pools.inflows.take().open(link, Inflow.Role.WRITE, length, sendId, 0);
            inflow.serves();
            admitted.moveTo(inflow);
            inflow.accept(granted && type.wantsReceipt(), request.bytes(), request.payloadIndex(), count);
        }
    }

    private void atomic(Link link, Packet request) {
        Atomic atomic = Atomic.of(request.getInt(Field.OPERATION), request.getInt(Field.DATATYPE));
        if (atomic == null) {
            deny(link, request, Denial.NO_CAPABILITY);
            return;
        }
        int length = checkOperands(request, atomic);
        if (!admit(link, request, true, atomic)) {
            return;
        }
        if (results.capacity() == 0) {
            operands = ByteBuffer.allocate(transport.channel.packetBytes());
            results = ByteBuffer.allocate(transport.channel.packetBytes());
        }
        for (int i = 0, at = 0;
                i < admitted.count();
                at += (int) admitted.get(i++).length()) {
            apply(request, atomic, admitted.get(i).payload(), at);
        }
        admitted.end(transport.host, null);
        transport.count(Statistic.SERVED_ATOMICS);
        if (request.type().has(Field.RECEIVE_ID)) {
            Packet response = link.outbox.header(PacketType.ATOMRSP);
            response.set(Field.RECEIVE_ID, request.get(Field.RECEIVE_ID)).set(Field.SEGMENT_LENGTH, length);
            link.outbox.reply(response, results, length);
        } else if (request.type().wantsReceipt()) {
            link.outbox.receipt(request.getInt(Field.SEND_ID), request.getInt(Field.MESSAGE_ID));
        }
    }

    /** Returns the bytes that an atomic applies to. A read may come without operands. */
    private int checkOperands(Packet request, Atomic atomic) {
        Ranges targets = request.targets();
        long length = targets.totalLength();
        boolean fits = length <= transport.channel.packetBytes() - Packet.MAX_HEADER_SIZE / 2
                && atomic.compares() == (request.type() == PacketType.COMPARE_RTA)
                && (!atomic.writes() || request.payloadLength() == (atomic.compares() ? 2 * length : length));
        for (int i = 0; i < targets.count(); i++) {
            fits &= targets.length(i) % atomic.type().size() == 0;
        }
        if (!fits) {
            throw new Violation("a %s whose operands do not fit its operation or its %d bytes", request.type(), length);
        }
        return (int) length;
    }

    /** The packet has the operands of all ranges and then their compare values, which are wanted side by side. */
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

    /** Admits every range of a request, or else none and denies it. */
    private boolean admit(Link link, Packet request, boolean write, @Nullable Atomic atomic) {
        Ranges targets = request.targets();
        for (int i = 0; i < targets.count(); i++) {
            long key = targets.key(i);
            long address = targets.address(i);
            Admission admission;
            if (atomic != null) {
                boolean fetches = request.type().has(Field.RECEIVE_ID);
                admission = transport.host.admitAtomic(key, address, targets.length(i), atomic, fetches);
            } else if (write) {
                boolean reported = request.hasData() && i == targets.count() - 1;
                envelope.set(false, 0, reported, request.data(), targets.length(i));
                admission = transport.host.admitWrite(link.source, key, address, envelope);
            } else {
                admission = transport.host.admitRead(key, address, targets.length(i));
            }
            if (admission instanceof Denial denial) {
                admitted.end(transport.host, UNUSED);
                deny(link, request, denial);
                return false;
            }
            admitted.add((Operation) admission);
        }
        return true;
    }

    private void deny(Link link, Packet request, Denial denial) {
        long denials = transport.count(Statistic.SERVED_DENIALS);
        Field id = request.type().has(Field.RECEIVE_ID) ? Field.RECEIVE_ID : Field.SEND_ID;
        if (link.isExtended() && request.type().has(id)) {
            link.outbox.abort(request.getInt(id), Transfer.NONE, denial);
        } else if (Long.bitCount(denials) == 1) {
            // Ever more rarely, so that a peer cannot flood the log.
            LOG.warn("refused a {} from {}, which cannot be told so: {}", request.type(), link.source, denial);
        }
    }
}
