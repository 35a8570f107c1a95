package org.fabric.prov.tcp.protocol;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.fabric.prov.tcp.stream.PayloadReader;
import org.fabric.prov.tcp.stream.PayloadSink;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * A message that is too long to be taken whole, from its announcement until a receive has its bytes. Mostly its sender
 * holds the bytes until they are asked for. libfabric may also send them unasked, and they are then spooled until a
 * receive comes. The object is reused.
 */
final class LongReceive extends Rendezvous implements PayloadSink, Carrier {
    /** As the rendezvous id: the payload follows the announcement unasked. */
    static final int UNSOLICITED = 0;

    private final TransportHost host;
    private final Source peer;
    private final Spool spool;
    private final OverdraftPolicy overdraft;
    private final PayloadReader payloads;
    private final Owner owner;
    private final List<ByteBuffer> spooled = new ArrayList<>();
    private State state = State.UNMATCHED;
    private int id;
    private long length;
    private boolean needsAck;

    /** The endpoint has no room for the rest of the payload. See {@link #holdBack}. */
    private boolean held;

    /** Null until it is matched, and if nobody wants the bytes. */
    private @Nullable Operation receive;

    /**
     * A message needs a match and its last byte, in either order.
     *
     * <pre>
     *  UNMATCHED ──match──▶ MATCHED ──last byte──▶ (done)
     *      └──last byte──▶ SPOOLED ──match──────▶ (done)
     * </pre>
     */
    private enum State {
        UNMATCHED,

        /** It has met a receive, or has been discarded. */
        MATCHED,

        /** All its bytes are in the spool. */
        SPOOLED
    }

    /** The part of the connection that answers the sender. */
    interface Owner {
        /** Asks the sender for the bytes. */
        void requestData(int rendezvousId);

        /** Hears that the last byte has arrived. */
        void arrived(boolean needsAck);

        /** Hears that one more of its messages is held back, or one fewer. */
        void countHeld(int change);

        /** Takes back an object whose message has ended. */
        void recycle(LongReceive message);
    }

    LongReceive(
            TransportHost host,
            Source peer,
            Spool spool,
            OverdraftPolicy overdraft,
            PayloadReader payloads,
            Owner owner) {
        this.host = host;
        this.peer = peer;
        this.spool = spool;
        this.overdraft = overdraft;
        this.payloads = payloads;
        this.owner = owner;
    }

    LongReceive reset(int rendezvousId, long newLength, boolean ack) {
        state = State.UNMATCHED;
        id = rendezvousId;
        length = newLength;
        needsAck = ack;
        return this;
    }

    boolean isMatched() {
        return state == State.MATCHED;
    }

    boolean isHeld() {
        return held;
    }

    long length() {
        return length;
    }

    @Override
    protected void start(Operation target) {
        receive = target;
        target.carriedBy(this);
        match();
    }

    /** The protocol cannot decline a message, so its bytes are fetched and dropped. */
    @Override
    protected void discard() {
        match();
    }

    @Override
    public @Nullable Payload memory() {
        return receive == null || mustWait() ? null : receive.payload();
    }

    @Override
    public int keep(ByteBuffer bytes, int index, int count) {
        if (state == State.MATCHED) {
            return mustWait() ? 0 : count;
        }
        boolean force = overdraft.allowsSpooling();
        return force || spool.couldHold(length) ? spool.append(spooled, bytes, index, count, force) : 0;
    }

    @Override
    public void finish() {
        owner.arrived(needsAck);
        if (state == State.MATCHED) {
            complete();
        } else {
            state = State.SPOOLED;
        }
    }

    @Override
    public void cut(int reason) {
        abandon(Failure.canceled(peer + " closed the buffer of its send, or lost the memory behind that buffer"));
        owner.recycle(this);
    }

    @Override
    public void abandon(Failure why) {
        Operation operation = releaseReceive();
        if (operation != null) {
            host.fail(operation, why);
        }
    }

    @Override
    public long filled() {
        return receive == null ? -1 : Math.min(receive.payload().length(), payloads.filled(this));
    }

    /** A payload that has been asked for cannot be paused at its sender, so it is left in the stream. */
    @Override
    public boolean holdBack(boolean hold) {
        if (held != hold) {
            held = hold;
            owner.countHeld(hold ? 1 : -1);
            host.engine().wakeWaiters();
        }
        return true;
    }

    /** Ends the message, as its bytes will never come. */
    void fail(Failure why) {
        host.withdraw(this, why);
        spool.drain(spooled, null);
        abandon(why);
    }

    private boolean mustWait() {
        return held && !overdraft.allowsHeldPayload();
    }

    private void match() {
        spool.drain(spooled, memory());
        if (state == State.SPOOLED) {
            complete();
            return;
        }
        state = State.MATCHED;
        if (id != UNSOLICITED) {
            owner.requestData(id);
        }
    }

    private void complete() {
        Operation operation = releaseReceive();
        if (operation != null) {
            host.complete(operation);
        }
        owner.recycle(this);
    }

    private @Nullable Operation releaseReceive() {
        holdBack(false);
        Operation operation = receive;
        receive = null;
        return operation;
    }
}
