package org.fabric.prov.verbs.rxm;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Reasons;
import org.jspecify.annotations.Nullable;

/** Serves peers' accesses to regions. Each method returns false if its request must wait, and has then done nothing. */
final class Responder {
    private static final Failure UNUSED = Failure.canceled("the access was not made");

    private final TransportHost host;
    private final Envelope envelope = new Envelope();
    private final List<Operation> targets = new ArrayList<>(Ranges.MAX_COUNT);
    private ByteBuffer operands = ByteBuffer.allocate(0);

    Responder(TransportHost host) {
        this.host = host;
    }

    /** Reports a write that libfabric's device has made. */
    boolean written(RxmLink link, int length, long data) {
        if (host.isQueueFull() && !link.hasFailed()) {
            return false;
        }
        host.reportWrite(link.source(), envelope.set(false, 0, true, data, length));
        return true;
    }

    /** Serves one of the extension's requests. */
    boolean access(RxmLink link, Packet request) {
        if (request.hasData() && host.isQueueFull()) {
            // The write has not succeeded at an initiator that has gone without the answer.
            return link.hasFailed();
        }
        Admission admission = admit(link, request);
        if (admission instanceof Denial denial) {
            deny(link, request, denial);
            return true;
        }
        Operation access = (Operation) admission;
        PacketType type = request.type();
        if (type == PacketType.INQUIRY) {
            host.fail(access, UNUSED);
        } else if (type == PacketType.READ || (type == PacketType.WRITE && request.payloadLength() < access.length())) {
            link.transport.pools.services.take().start(link, access, request);
            return true;
        } else {
            if (type == PacketType.WRITE) {
                access.payload().copyFrom(0, request.bytes(), request.payloadIndex(), request.payloadLength());
            }
            host.complete(access);
        }
        link.outbox.done(request.id());
        return true;
    }

    /** The result goes straight into its packet, so an atomic waits until there is room for that. */
    boolean atomic(RxmLink link, Packet request) {
        if (link.hasFailed()) {
            return true;
        }
        int length = (int) request.ranges().totalLength();
        Packet result = link.outbox.start(PacketType.ATOMIC_RESULT, request.fetches() ? length : 0);
        if (result == null) {
            return false;
        }
        Atomic atomic = request.atomic();
        Denial denial = atomic == null ? Denial.NO_CAPABILITY : admitTargets(request, atomic);
        if (atomic != null && denial == null) {
            apply(request, atomic, result);
            link.transport.count(Statistic.SERVED_ATOMICS);
            link.outbox.send(result.answer(request, 0), Transfer.NONE);
        } else if (link.isExtended()) {
            deny(link, request, denial);
        } else {
            link.transport.count(Statistic.SERVED_DENIALS);
            Packet refusal = link.outbox.start(PacketType.ATOMIC_RESULT, 0);
            link.outbox.send(requireNonNull(refusal).answer(request, ErrorCode.ACCESS_DENIED.code()), Transfer.NONE);
        }
        return true;
    }

    private Admission admit(RxmLink link, Packet request) {
        Ranges range = request.ranges();
        boolean reads =
                request.type() == PacketType.INQUIRY ? request.control() == 0 : request.type() == PacketType.READ;
        if (reads) {
            return host.admitRead(range.key(0), range.address(0), range.length(0));
        }
        envelope.set(false, 0, request.hasData(), request.data(), range.length(0));
        return host.admitWrite(link.source(), range.key(0), range.address(0), envelope);
    }

    /** Admits every range, or none. */
    private @Nullable Denial admitTargets(Packet request, Atomic atomic) {
        Ranges ranges = request.ranges();
        for (int i = 0; i < ranges.count(); i++) {
            Admission admission =
                    host.admitAtomic(ranges.key(i), ranges.address(i), ranges.length(i), atomic, request.fetches());
            if (admission instanceof Denial denial) {
                targets.forEach(target -> host.fail(target, UNUSED));
                targets.clear();
                return denial;
            }
            targets.add((Operation) admission);
        }
        return null;
    }

    private void apply(Packet request, Atomic atomic, Packet result) {
        int total = (int) request.ranges().totalLength();
        if (operands.capacity() < 2 * total) {
            operands = ByteBuffer.allocate(2 * Packet.MAX_BODY);
        }
        int at = 0;
        for (int i = 0; i < targets.size(); i++) {
            Operation target = targets.get(i);
            int length = (int) target.length();
            // Each range's operands and compare values are wanted side by side.
            for (int from = at, to = 0; from < request.payloadLength(); from += total, to += length) {
                Bytes.copy(request.bytes(), request.payloadIndex() + from, operands, to, length);
            }
            atomic.apply(
                    target.payload(),
                    operands,
                    0,
                    request.fetches() ? result.bytes() : null,
                    result.payloadIndex() + at);
            host.complete(target);
            at += length;
        }
        targets.clear();
    }

    private static void deny(RxmLink link, Packet request, @Nullable Denial denial) {
        link.transport.count(Statistic.SERVED_DENIALS);
        link.outbox.reply(PacketType.ABORT, request.id(), Transfer.NONE, Reasons.of(denial));
    }
}
