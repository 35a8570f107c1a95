package org.fabric.prov.verbs.rxm.rma;

import static java.util.Objects.requireNonNull;

import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.SendChannel;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.Transfer;
import org.fabric.prov.verbs.rxm.transfer.TransferTable;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Reasons;

/**
 * Serves one peer's accesses to this endpoint's regions, as far as the device does not. A method returns false if its
 * request must wait, and has then done nothing.
 */
public final class RmaResponder {
    private final TransportHost host;
    private final Statistics statistics;
    private final AtomicExecutor atomics;
    private final Pool<RmaResponse> spares;
    private final LinkHandle link;
    private final SendChannel channel;
    private final TransferTable table;
    private final Envelope envelope = new Envelope();

    RmaResponder(
            TransportHost host,
            Statistics statistics,
            AtomicExecutor atomics,
            Pool<RmaResponse> spares,
            LinkHandle link,
            SendChannel channel,
            TransferTable table) {
        this.host = host;
        this.statistics = statistics;
        this.atomics = atomics;
        this.spares = spares;
        this.link = link;
        this.channel = channel;
        this.table = table;
    }

    /** Reports a write with remote data that a libfabric peer's device has made. */
    public boolean written(int length, long data) {
        if (host.isQueueFull() && !link.hasEnded()) {
            return false;
        }
        host.reportWrite(link.source(), envelope.set(false, 0, true, data, length));
        return true;
    }

    /** Serves a read, a write, an inquiry or the remote data of a write, all of which belong to the extension. */
    public boolean access(Packet request) {
        if (request.hasData() && host.isQueueFull()) {
            // An initiator that has gone without the answer has not seen its write succeed, so the write can be
            // dropped.
            return link.hasEnded();
        }
        Admission admission = admit(request);
        if (admission instanceof Denial denial) {
            deny(request, denial);
        } else {
            serve(request, (Operation) admission);
        }
        return true;
    }

    /** The result is written straight into its packet, so an atomic waits until there is room for that. */
    public boolean atomic(Packet request) {
        if (link.hasEnded()) {
            return true;
        }
        int fetched = request.fetches() ? (int) request.ranges().totalLength() : 0;
        Packet result = channel.start(PacketType.ATOMIC_RESULT, fetched);
        if (result == null) {
            return false;
        }
        Denial denial = atomics.execute(request, result);
        if (denial == null) {
            statistics.count(Statistic.SERVED_ATOMICS);
            channel.send(result.answer(request, 0));
        } else if (channel.isExtended()) {
            deny(request, denial);
        } else {
            statistics.count(Statistic.SERVED_DENIALS);
            Packet refusal = requireNonNull(channel.start(PacketType.ATOMIC_RESULT, 0));
            channel.send(refusal.answer(request, ErrorCode.ACCESS_DENIED.code()));
        }
        return true;
    }

    private Admission admit(Packet request) {
        Ranges range = request.ranges();
        boolean isRead =
                request.type() == PacketType.INQUIRY ? request.control() == 0 : request.type() == PacketType.READ;
        if (isRead) {
            return host.admitRead(range.key(0), range.address(0), range.length(0));
        }
        envelope.set(false, 0, request.hasData(), request.data(), range.length(0));
        return host.admitWrite(link.source(), range.key(0), range.address(0), envelope);
    }

    private void serve(Packet request, Operation access) {
        PacketType type = request.type();
        if (type == PacketType.READ || (type == PacketType.WRITE && request.payloadLength() < access.length())) {
            table.add(spares.take()).start(access, request);
            return;
        }
        if (type == PacketType.WRITE) {
            access.payload().copyFrom(0, request.bytes(), request.payloadIndex(), request.payloadLength());
        }
        boolean failed = access.payload().hasFailed();
        if (type == PacketType.INQUIRY) {
            host.fail(access, AtomicExecutor.NOT_MADE);
        } else {
            host.complete(access);
        }
        if (failed) {
            deny(request, Denial.OUT_OF_RANGE);
        } else {
            channel.done(request.id());
        }
    }

    private void deny(Packet request, Denial denial) {
        statistics.count(Statistic.SERVED_DENIALS);
        channel.reply(PacketType.ABORT, request.id(), Transfer.NO_ID, Reasons.of(denial));
    }
}
