package org.fabric.prov.shm.bulk;

import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.ReplyWriter;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.jspecify.annotations.Nullable;

/** A receiver's record of one request that takes more than its own frame: an offer, or a read. It is reused. */
public final class Transfer extends Rendezvous implements Carrier {
    private final Transfers owner;

    Stage stage = Stage.FREE;
    int id;
    long senderAddress;
    int export;
    long epoch;

    /** Null before a receive has taken the offer, and once the operation has ended. */
    @Nullable
    Operation operation;

    /** The length of the whole message. */
    long announced;

    /** The ring in which it is answered. */
    ReplyWriter replies;

    /** The bytes to move. */
    long length;

    long done;
    int status;

    /** Whether it could go either way, so that its time counts for the {@link CopySelector}. */
    boolean timed;

    long startNanos;

    /** Whether it is streamed although the kernel could copy it. */
    boolean byChoice;

    /** Whether it is still to be tried from device to device. */
    boolean triesDevice;

    /** Whether a device of either side may be using its memory now. */
    boolean onDevice;

    // For an offer of device memory: the number of its loan, and where in that it starts.
    int loan;
    long loanOffset;

    /** Whether its pieces must stay in the ring for now; see {@link Carrier#holdBack}. */
    boolean held;

    Transfer(Transfers owner, ReplyWriter replies) {
        this.replies = replies;
        this.owner = owner;
    }

    /**
     * Its steps. An abandoned transfer goes to {@code ANSWERING} from any of them, once its pieces have come.
     *
     * <pre>
     *   FREE ──▶ ANNOUNCED ──┬──▶ COPYING ──┬────────────────────────────┬──▶ ANSWERING ──▶ FREE
     *                        │              └──▶ PULLING ──▶ STREAMING ──┤
     *                        └──▶ READING ───────────────────────────────┘
     * </pre>
     */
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

    /** Says that an offer's bytes are in device memory that its sender has lent. */
    public Transfer inLoan(int number, long offset) {
        triesDevice = true;
        loan = number;
        loanOffset = offset;
        return this;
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
        return onDevice ? -1 : done;
    }

    @Override
    public boolean holdBack(boolean hold) {
        return owner.holdBack(this, hold);
    }

    @Override
    public void abandon(Failure why) {
        owner.abandon(this, why);
    }
}
