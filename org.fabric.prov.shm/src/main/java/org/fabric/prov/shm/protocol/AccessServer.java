package org.fabric.prov.shm.protocol;

import java.nio.ByteBuffer;
import org.fabric.prov.shm.bulk.Transfers;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.ReplyWriter;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;

/** Serves the writes, reads and atomics of an inbound channel. */
final class AccessServer {
    private final TransportHost host;
    private final Source source;
    private final ByteBuffer memory;
    private final RingReader requests;
    private final RequestDecoder decoder;
    private final ReplyWriter replies;
    private final Transfers transfers;

    AccessServer(
            TransportHost host,
            Source source,
            ByteBuffer memory,
            RingReader requests,
            ReplyWriter replies,
            Transfers transfers) {
        this.host = host;
        this.source = source;
        this.memory = memory;
        this.requests = requests;
        this.replies = replies;
        this.transfers = transfers;
        decoder = new RequestDecoder(requests, transfers.pool());
    }

    /** Serves the ring's ready frame, which is no message. Returns false if that must stay in the ring for now. */
    boolean serve(long length, boolean senderGone) {
        return switch (requests.type()) {
            case Frame.WRITE -> write(length, senderGone);
            case Frame.WRITE_OFFER -> !senderGone && writeOffer(length);
            case Frame.READ -> senderGone || read(length);
            case Frame.ATOMIC -> atomic(length, senderGone);
            default -> throw Violations.of("an unknown type of request", requests.type());
        };
    }

    private boolean write(long length, boolean senderGone) {
        Violations.unless(length == requests.length() - Frame.LONG, "a write of the wrong length", length);
        if (!senderGone && !(replies.hasRoom() && canReport())) {
            return false;
        }
        Admission admission = admitWrite(length);
        if (admission instanceof Operation write) {
            write.payload().copyFrom(0, memory, requests.at() + Frame.LONG, (int) length);
            admission = end(write);
        }
        replies.done(decoder.id(), status(admission));
        return true;
    }

    private boolean writeOffer(long length) {
        if (!canReport()) {
            return false;
        }
        transfers.startWrite(decoder.offered(length), admitWrite(length));
        return true;
    }

    private boolean read(long length) {
        transfers.startRead(
                transfers.pool().takeRead(decoder.id(), requests.has(Frame.ON_DEVICE)),
                host.admitRead(requests.getLong(Frame.KEY), requests.getLong(Frame.REGION_ADDRESS), length));
        return true;
    }

    private boolean atomic(long length, boolean senderGone) {
        Atomic atomic = Frame.atomic(requests.getInt(Frame.ATOMIC_OP));
        boolean whole = length > 0
                && length <= Frame.MAX_ATOMIC
                && length % atomic.type().size() == 0;
        Violations.unless(
                whole && requests.length() == Frame.LONG + length * (atomic.compares() ? 2 : 1),
                "an atomic of the wrong length",
                length);
        boolean fetches = requests.has(Frame.FETCHES);
        int resultAt = replies.claimResult(fetches ? (int) length : 0);
        if (resultAt == RingWriter.FULL && !senderGone) {
            return false;
        }
        Admission admission = host.admitAtomic(
                requests.getLong(Frame.KEY), requests.getLong(Frame.REGION_ADDRESS), length, atomic, fetches);
        int fetched = 0;
        if (admission instanceof Operation target) {
            fetched = fetches && !senderGone ? (int) length : 0;
            atomic.apply(target.payload(), memory, requests.at() + Frame.LONG, fetched > 0 ? memory : null, resultAt);
            admission = end(target);
        }
        replies.done(decoder.id(), status(admission), fetched);
        return true;
    }

    /** Ends an access that has been served, and returns a denial in its place if its memory has failed. */
    private Admission end(Operation access) {
        boolean failed = access.payload().hasFailed();
        host.complete(access);
        return failed ? Denial.OUT_OF_RANGE : access;
    }

    private Admission admitWrite(long length) {
        return host.admitWrite(
                source, requests.getLong(Frame.KEY), requests.getLong(Frame.REGION_ADDRESS), decoder.envelope(length));
    }

    private boolean canReport() {
        return !requests.has(Frame.HAS_DATA) || !host.isQueueFull();
    }

    private static int status(Admission admission) {
        return admission instanceof Denial denial ? Frame.status(denial) : Frame.OK;
    }
}
