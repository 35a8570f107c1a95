package org.fabric.prov.shm.protocol;

import java.util.function.BiConsumer;
import org.fabric.prov.shm.bulk.Piggyback;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.jspecify.annotations.Nullable;

/** A sender's record of one operation that waits for room in the ring, or for its reply. It is reused. */
final class Request implements Carrier {
    final int id;
    private final BiConsumer<Request, Failure> onAbandon;

    Stage stage = Stage.FREE;

    /** Null once the operation is abandoned; the id stays taken until the receiver has answered. */
    @Nullable
    Operation operation;

    /** The type of its frame. */
    int type;

    /** The bytes to stream, or to be read. */
    long length;

    long done;

    /** Which of the channel's pulls has asked for its bytes. */
    int pullNumber;

    /** Whether its offer went with or without its bytes, or {@link Piggyback#NOT_TIMED}. */
    int piggybackWay;

    /** The length of a timed offer, which a pull does not shorten. */
    int timedLength;

    /** Where its frame ends in the ring's stream. */
    long end;

    Request(int id, BiConsumer<Request, Failure> onAbandon) {
        this.onAbandon = onAbandon;
        this.id = id;
    }

    /**
     * Its steps. The receiver's reply frees one that is {@code OFFERED}, {@code STREAMING} or {@code SENT}.
     *
     * <pre>
     *   FREE ──▶ QUEUED ──┬──▶ OFFERED ──▶ STREAMING ──▶ SENT
     *                     ├──▶ SENT
     *                     └──▶ AT_THE_CUT
     * </pre>
     */
    enum Stage {
        FREE,
        QUEUED,
        /** The receiver may copy the bytes itself, pull them, or answer. */
        OFFERED,
        STREAMING,
        /** A small message that wants no reply, and that the receiver may have missed in sealing the channel. */
        AT_THE_CUT,
        SENT
    }

    boolean isOffer() {
        return type == Frame.MESSAGE_OFFER || type == Frame.WRITE_OFFER;
    }

    @Override
    public void abandon(Failure why) {
        onAbandon.accept(this, why);
    }
}
