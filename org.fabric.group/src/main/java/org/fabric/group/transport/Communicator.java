package org.fabric.group.transport;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.atomic.AtomicReference;
import org.fabric.api.ClosedException;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's side of a group: its members, and whether it has failed. Its {@link Initiator} starts operations, and its
 * {@link Waiter} waits for them. Once the group has failed or is closed, every wait throws the reason.
 */
public final class Communicator {
    private static final int TICKS_PER_INQUIRY = 4;

    private final Transport transport;
    private final int context;
    private final Backlog backlog;
    private final Waiter waiter;
    private final Initiator initiator;
    private final RollCall rollCall = new RollCall();
    private final AtomicReference<@Nullable FabricException> failure = new AtomicReference<>();

    private volatile Members members = Members.NONE;
    private int ticks;

    Communicator(Transport transport, int context) {
        this.transport = transport;
        this.context = context;
        backlog = new Backlog(transport.endpoint().info().transmitQueueSize());
        waiter = new Waiter(this, transport, backlog);
        initiator = new Initiator(this, transport.endpoint(), backlog, waiter);
    }

    public void bind(Members group) {
        members = group;
        transport.detector.catchUp(this);
    }

    public Transport transport() {
        return transport;
    }

    public Initiator initiator() {
        return initiator;
    }

    public Waiter waiter() {
        return waiter;
    }

    public int context() {
        return context;
    }

    public Members members() {
        return members;
    }

    /** Returns a number that is the same for the ranks of one host. */
    public int host(int rank) {
        return transport.roster.host(members.jobRank(rank));
    }

    /** Throws if the group has failed or is closed. */
    public void check() {
        FabricException reason = failure.get();
        if (reason != null) {
            throw copyOf(reason);
        }
    }

    /** Returns whether the group has other ranks, and all are known to have left it. Asking starts to find that out. */
    public boolean isDeserted() {
        rollCall.request();
        return members.size() > 1 && (transport.detector.isAlone() || rollCall.next(members) < 0);
    }

    /** Fails the group at all ranks because this one cannot go on, and returns what to throw here. */
    public FabricException abort(Throwable cause) {
        ErrorCode code = cause instanceof FabricException known ? known.code() : ErrorCode.OTHER;
        String text = cause instanceof FabricException ? cause.getMessage() : cause.toString();
        transport.detector.revoke(this, code, members.describe(members.self()) + " has failed: " + text);
        FabricException reason = copyOf(requireNonNull(failure.get()));
        if (!reason.getMessage().equals(cause.getMessage())) {
            reason.addSuppressed(cause);
        }
        return reason;
    }

    /** Fails the group because this thread was interrupted, which it stays, and returns what to throw. */
    public FabricException interrupted() {
        FabricException reason = abort(new FabricException(ErrorCode.INTERRUPTED, "its thread was interrupted"));
        Thread.currentThread().interrupt();
        return reason;
    }

    /** Ends this rank's waits and futures. The other ranks find out if they wait for it. */
    public void close() {
        fail(new ClosedException("the group is closed"));
        transport.detector.close(this);
    }

    /** Fails the group at this rank, and returns false if it had failed before. */
    boolean fail(FabricException reason) {
        if (!failure.compareAndSet(null, reason)) {
            return false;
        }
        backlog.close();
        waiter.wakeAll();
        return true;
    }

    boolean hasFailed() {
        return failure.get() != null;
    }

    Peer peer(int rank) {
        return transport.roster.peer(members.jobRank(rank));
    }

    /** Has a rank drop what this one has sent it, if the group has failed. It may know that, and have stopped dropping. */
    void tellOfFailure(int rank) {
        FabricException reason = failure.get();
        if (reason instanceof ClosedException) {
            String text = members.describe(members.self()) + " has closed the group during a transfer";
            transport.detector.tellOfFailure(members, rank, ErrorCode.PEER_GONE, text);
        } else if (reason != null) {
            transport.detector.tellOfFailure(members, rank, reason.code(), reason.getMessage());
        }
    }

    boolean isWaitingFor(int rank) {
        return waiter.awaitedRanks().anyMatch(awaited -> awaited == rank);
    }

    /** Learns that a rank has closed the group, or cannot be asked. */
    void noteAbsent(int rank) {
        if (rollCall.strikeOff(members, rank)) {
            callRoll();
        }
    }

    /** Looks into the waits that no completion may ever end. */
    void tick() {
        backlog.advanceAll();
        if (++ticks % TICKS_PER_INQUIRY != 0 || hasFailed()) {
            return;
        }
        if (isWaitingFor(Request.ANY) && isDeserted()) {
            transport.detector.revoke(this, ErrorCode.PEER_GONE, "all other ranks have left the group");
        } else if (context != 0) {
            waiter.awaitedRanks()
                    .filter(rank -> rank != Request.ANY)
                    .forEach(rank -> transport.detector.inquire(this, rank));
            if (rollCall.takeRequest()) {
                callRoll();
            }
        }
    }

    private void callRoll() {
        int rank = rollCall.next(members);
        if (rank >= 0) {
            transport.detector.inquire(this, rank);
        }
    }

    /** Each caller gets an exception with its own stack trace. */
    private static FabricException copyOf(FabricException reason) {
        return reason instanceof ClosedException
                ? new ClosedException(reason.getMessage())
                : new FabricException(reason.code(), reason.getMessage(), reason.getCause());
    }
}
