package org.fabric.prov.shm.protocol;

import org.fabric.prov.shm.bulk.Export;
import org.fabric.prov.shm.bulk.Transfer;
import org.fabric.prov.shm.bulk.TransferPool;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.util.endpoint.Envelope;

/** Reads the fields of the request ring's ready frame, as {@link RequestEncoder} has written them. */
final class RequestDecoder {
    private final RingReader requests;
    private final TransferPool pool;
    private final Envelope envelope = new Envelope();

    RequestDecoder(RingReader requests, TransferPool pool) {
        this.requests = requests;
        this.pool = pool;
    }

    /** Returns a new record of the offer. */
    Transfer offered(long length) {
        if (requests.has(Frame.ON_DEVICE)) {
            return pool.take(id(), 0, Export.NONE, requests.getLong(Frame.EPOCH), length)
                    .inLoan(requests.getInt(Frame.LOAN), requests.getLong(Frame.LOAN_OFFSET));
        }
        return pool.take(
                id(),
                requests.getLong(Frame.SENDER_ADDRESS),
                requests.getInt(Frame.EXPORT),
                requests.getLong(Frame.EPOCH),
                length);
    }

    /** The result lasts until the next call. */
    Envelope envelope(long length) {
        boolean hasData = requests.has(Frame.HAS_DATA);
        return envelope.set(
                requests.has(Frame.TAGGED),
                requests.getLong(Frame.TAG),
                hasData,
                hasData ? requests.getLong(Frame.DATA) : 0,
                length);
    }

    int id() {
        return requests.getInt(Frame.ID);
    }
}
