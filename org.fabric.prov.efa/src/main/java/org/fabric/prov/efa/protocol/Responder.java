package org.fabric.prov.efa.protocol;

import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.transfer.Replies;
import org.fabric.prov.efa.transfer.Transfer;
import org.fabric.prov.efa.transfer.TransferPools;
import org.fabric.prov.efa.transfer.TransferTable;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the reads, writes and atomics that one peer sends as packets. A request is checked in full before any byte
 * changes.
 */
final class Responder {
    private static final Logger LOG = LoggerFactory.getLogger(Responder.class);

    private final RemoteEndpoint peer;
    private final Replies replies;
    private final TransferTable transfers;
    private final TransferPools pools;
    private final RegionAccess regions;
    private final Statistics statistics;

    Responder(
            RemoteEndpoint peer,
            Replies replies,
            TransferTable transfers,
            TransferPools pools,
            RegionAccess regions,
            Statistics statistics) {
        this.peer = peer;
        this.replies = replies;
        this.transfers = transfers;
        this.pools = pools;
        this.regions = regions;
        this.statistics = statistics;
    }

    /** Returns false if the request must wait for room in the completion queue. */
    boolean serve(Packet request) {
        PacketType type = request.type();
        if (request.targets().count() == 0) {
            throw new Violation("a %s without a target", type);
        }
        if (type.has(Field.LENGTH)
                && request.get(Field.LENGTH) != request.targets().totalLength()) {
            throw new Violation("a %s whose ranges do not add up to its length", type);
        }
        if (type.has(Field.OPERATION)) {
            atomic(request);
        } else if (type.has(Field.FIRST_WINDOW)) {
            read(request);
        } else if (regions.mustWait(request) && !peer.hasFailed()) {
            return false;
        } else {
            write(request);
        }
        return true;
    }

    /** Answers whether an access would be granted, without making it. */
    void inquire(Packet inquiry) {
        if (isGranted(inquiry, regions.admit(peer.source(), inquiry, inquiry.get(Field.WRITES) != 0))) {
            regions.cancel();
            replies.receipt(inquiry.getInt(Field.SEND_ID), 0);
        }
    }

    private void read(Packet request) {
        if (isGranted(request, regions.admit(peer.source(), request, false))) {
            statistics.count(Statistic.SERVED_READS);
            pools.longCtsSend().serveRead(transfers, request, regions.admitted());
        }
    }

    private void write(Packet request) {
        long length = request.targets().totalLength();
        int count = request.payloadLength();
        if (request.type().has(Field.LENGTH) ? count > length : count != length) {
            throw new Violation("a write of %d bytes to a range of %d", count, length);
        }
        if (request.type().isForReading()) {
            // An RDMA could not be stopped when the region closes, but bytes that come in packets can.
            replies.readNack(request.getInt(Field.SEND_ID), 0);
            return;
        }
        if (count < length && peer.hasFailed()) {
            return;
        }
        boolean granted = isGranted(request, regions.admit(peer.source(), request, true));
        if (granted) {
            statistics.count(Statistic.SERVED_WRITES);
        }
        // libfabric cannot be told of a denial, so its bytes are received and dropped.
        if (granted || !peer.isExtended()) {
            pools.longCtsReceive().serveWrite(transfers, request, regions.admitted());
        }
    }

    private void atomic(Packet request) {
        if (!isGranted(request, regions.applyAtomic(request))) {
            return;
        }
        statistics.count(Statistic.SERVED_ATOMICS);
        if (request.type().has(Field.RECEIVE_ID)) {
            int length = (int) request.targets().totalLength();
            replies.atomicResponse(request.getInt(Field.RECEIVE_ID), regions.results(), length);
        } else if (request.type().wantsReceipt()) {
            replies.receipt(request.getInt(Field.SEND_ID), request.getInt(Field.MESSAGE_ID));
        }
    }

    /** Returns whether there is no denial. If there is one, it tells the peer, or else the log. */
    private boolean isGranted(Packet request, @Nullable Denial denial) {
        if (denial == null) {
            return true;
        }
        long denials = statistics.count(Statistic.SERVED_DENIALS);
        Field id = request.type().has(Field.RECEIVE_ID) ? Field.RECEIVE_ID : Field.SEND_ID;
        if (peer.isExtended() && request.type().has(id)) {
            replies.abort(request.getInt(id), Transfer.NONE, denial);
        } else if (Long.bitCount(denials) == 1) {
            // This is logged ever more rarely, so that a peer cannot flood the log.
            LOG.warn("refused a {} from {}, which cannot be told so: {}", request.type(), peer.source(), denial);
        }
        return false;
    }
}
