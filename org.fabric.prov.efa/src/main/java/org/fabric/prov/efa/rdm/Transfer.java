package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** This endpoint's half of one exchange with a peer. It goes back to its pool when it ends. */
abstract class Transfer extends IdTable.Entry implements Carrier {
    static final int NONE = -1;

    final Extent memory = new Extent();

    /** The id of the other half, once that is known. */
    int peerId;

    private @Nullable Link link;
    private boolean runnable;
    private boolean serving;

    final void open(Link owner) {
        link = owner;
        peerId = NONE;
        owner.transfers.add(this);
    }

    /** Marks it as a peer's access, which counts against that peer. */
    final void serves() {
        serving = true;
        transport().budget.hold(link(), HeapBudget.ACCESS_BYTES);
    }

    final void carry(Operation operation) {
        memory.add(operation);
        operation.carriedBy(this);
    }

    final Link link() {
        return requireNonNull(link);
    }

    final Outbox outbox() {
        return link().outbox;
    }

    final RdmTransport transport() {
        return link().transport;
    }

    /** Returns whether it would wait for ever if the peer died. */
    boolean awaitsPeer() {
        return true;
    }

    /** Returns whether a closing endpoint lingers for it. */
    boolean isTransmit() {
        return true;
    }

    /** Takes a packet that names it. */
    void received(Packet packet) {
        throw new Violation("a %s for a transfer that expects none", packet.type());
    }

    /** Is told that a packet marked with its id has arrived, as have all before it. */
    void arrived() {}

    /** Sends what it has to while there is room, and returns false if that ran out. */
    boolean advance() {
        return true;
    }

    /** Advances now, and again whenever there is room, until it has no more to send. */
    final void run() {
        if (!runnable) {
            resume();
        }
    }

    final void resume() {
        runnable = false;
        if (!advance()) {
            runnable = true;
            link().runnable.addLast(this);
        }
    }

    final void cancelRun() {
        if (runnable) {
            runnable = false;
            link().runnable.remove(this);
        }
    }

    /** Ends it because the peer has, with the reason if that was a refusal. */
    void aborted(@Nullable Denial denial) {
        fail(
                denial != null && !memory.isEmpty()
                        ? denial.failureOf(memory.get(0))
                        : Failure.canceled(link().source + " withdrew the transfer, as its buffer was closed"));
    }

    /** Ends it in error, and tells the peer nothing. */
    void fail(Failure why) {
        end(why);
    }

    @Override
    public void abandon(Failure why) {
        fail(why);
    }

    /** Tells the other half to end, if the peer understands that. */
    final void abortPeer(@Nullable Denial denial) {
        outbox().abort(peerId, id, denial);
    }

    /** Ends its operations, in error if there is a failure, and then itself. */
    final void end(@Nullable Failure failure) {
        Link owner = link();
        if (serving) {
            serving = false;
            owner.transport.budget.hold(owner, -HeapBudget.ACCESS_BYTES);
        } else if (failure == null && isTransmit()) {
            owner.transport.drained++;
        }
        memory.end(owner.transport.host, failure);
        owner.transfers.remove(this);
        cancelRun();
        recycle(owner.transport.pools);
        link = null;
    }

    /** Lets go of what it holds, and returns to its pool. */
    abstract void recycle(Pools pools);
}
