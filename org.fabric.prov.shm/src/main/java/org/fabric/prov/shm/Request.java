package org.fabric.prov.shm;

import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.jspecify.annotations.Nullable;

/** A sender's record of one operation that waits for room in the ring, or for its reply. It is reused. */
final class Request implements Carrier {
    final int id;
    private final Outbound channel;

    Stage stage = Stage.FREE;

    /** Null once the operation is abandoned; the id stays taken until the receiver has answered. */
    @Nullable
    Operation operation;

    /** The type of its frame. */
    int type;

    /** The bytes to stream, or to be read. */
    long length;

    long done;

    /** Where its frame ends in the ring's stream. */
    long end;

    Request(Outbound channel, int id) {
        this.channel = channel;
        this.id = id;
    }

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
        channel.abandon(this, why);
    }
}
