package org.fabric.prov.shm;

import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.jspecify.annotations.Nullable;

/** A receiver's record of one request that takes more than its own frame: an offer, or a read. It is reused. */
final class Transfer extends Rendezvous implements Carrier {
    private final Transfers owner;

    Stage stage = Stage.FREE;
    int id;
    long senderAddress;
    int loan;
    long epoch;

    /** Null before a receive has taken the offer, and once the operation has ended. */
    @Nullable
    Operation operation;

    /** The length of the whole message. */
    long announced;

    /** The ring in which it is answered. */
    Replies replies;

    /** The bytes to move. */
    long length;

    long done;
    int status;

    Transfer(Transfers owner, Replies replies) {
        this.replies = replies;
        this.owner = owner;
    }

    enum Stage {
        FREE,
        ANNOUNCED,
        /** Copies straight from the sender's memory. */
        COPYING,
        /** Is about to ask the sender to stream the bytes. */
        PULLING,
        STREAMING,
        /** Sends a read's bytes back. */
        READING,
        /** Has only its last reply to send. */
        ANSWERING
    }

    @Override
    protected void start(Operation receive) {
        owner.begin(this, receive, Stage.COPYING);
    }

    @Override
    protected void discard() {
        owner.answer(this, Frame.OK);
    }

    @Override
    public long filled() {
        return done;
    }

    @Override
    public void abandon(Failure why) {
        owner.abandon(this, why);
    }
}
