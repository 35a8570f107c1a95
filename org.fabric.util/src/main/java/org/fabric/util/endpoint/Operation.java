package org.fabric.util.endpoint;

import org.fabric.api.Completion;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Internal;

/**
 * An operation that a transport carries out. It reads what it is to do through the methods of {@link Completion} and
 * those added here. Once the operation has ended, the object is used for another.
 */
public abstract non-sealed class Operation implements Completion, Admission {
    /** Only the toolkit makes operations. */
    @Internal
    protected Operation() {}

    /** Returns the memory to send from or to fill; for an atomic, the operands. */
    public abstract Payload payload();

    /** Returns the values of a comparing atomic. */
    public abstract Payload compare();

    /** Returns where the earlier values go, if this is an atomic that {@link #fetches()}. */
    public abstract Payload result();

    public abstract Atomic atomic();

    public abstract boolean fetches();

    public abstract long key();

    public abstract long remoteAddress();

    /** Returns whether the source memory must be copied before {@link Route#post} returns, or else refused. */
    public abstract boolean mustCopyNow();

    /** Returns whether success must wait until the peer has processed the operation. */
    public abstract boolean wantsDelivery();

    /** Returns whether success need promise only that the source memory is free again. */
    public abstract boolean completesLocally();

    /** Returns whether the transport may hold it until the next operation or the next poll. */
    public abstract boolean hasMore();

    /** Says who must be told if the operation's memory goes away. A transport that keeps an operation must call it. */
    public abstract void carriedBy(Carrier holder);

    /** Says that the source memory has been copied, so that closing it no longer affects the operation. */
    public abstract void sourceCopied();
}
