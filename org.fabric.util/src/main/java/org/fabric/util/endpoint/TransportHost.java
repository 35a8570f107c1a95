package org.fabric.util.endpoint;

import java.nio.ByteBuffer;
import org.fabric.api.Address;
import org.fabric.api.Counter;
import org.fabric.api.Info;
import org.fabric.api.PeerOwner;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.memory.Atomic;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint as its transports see it: its own, and those of peer providers. All of them deliver into the one matcher,
 * end operations on the same queues, and serve the same regions. Unless a method says otherwise, the engine's lock must
 * be held.
 */
public abstract class TransportHost implements PeerOwner {
    /** Only the toolkit makes hosts. */
    @Internal
    protected TransportHost() {}

    @Override
    public abstract Info info();

    /** Returns the endpoint's address, which is known from {@link Transport#start()} on. */
    @Override
    public abstract Address address();

    /** Returns the endpoint's address vector, for a transport that must know its peers before they make contact. */
    @Internal
    public abstract ToolkitAddressVector vector();

    public abstract Engine engine();

    /** Returns null unless the domain has {@code FI_HMEM}. */
    @Internal
    public abstract @Nullable DeviceDomain devices();

    /**
     * Returns the source for an endpoint that has made contact; {@code incarnation} tells it from others at its
     * address.
     */
    public abstract Source source(Address from, long incarnation);

    /** Returns the source for an endpoint that has made contact, where no two endpoints ever have the same address. */
    public abstract Source source(Address from);

    /**
     * Returns one more source for an endpoint that has called this one at another of its addresses. The caller takes the
     * two addresses for two peers, so each needs a route and an order of its own. The oldest secondary source takes the
     * place of the first when that fails.
     */
    @Internal
    public abstract Source secondarySource(Source first);

    /**
     * Takes a whole message, copying it before it returns.
     *
     * @param last whether its sender has gone, so that it must be taken now, whatever the limits
     * @return false if there is no room; offer it again later, and no other message of that source before it
     */
    public abstract boolean deliver(Source source, Envelope envelope, ByteBuffer bytes, int index, boolean last);

    /** Does what {@link #deliver} does if a receive waits for the message, and otherwise returns false. */
    @Internal
    public abstract boolean deliverIfAwaited(Source source, Envelope envelope, MessageBytes bytes);

    /** Returns a way in for a source's messages that costs about half as much as {@link #deliver}. */
    @Internal
    public abstract InOrderDelivery inOrderDelivery(Source source);

    /** Takes a message whose bytes are fetched once a receive wants them. It answers as {@link #deliver} does. */
    public abstract boolean announce(Source source, Envelope envelope, Rendezvous rendezvous);

    /** Starts a message whose bytes are about to follow, if a receive waits for it. Otherwise it does nothing. */
    @Internal
    public abstract void startIfAwaited(Source source, Envelope envelope, Rendezvous rendezvous);

    /**
     * Takes an announcement that was refused, whatever the limits. The transport must hold its sender back by other
     * means.
     */
    @Internal
    public abstract void forceAnnounce(Source source, Envelope envelope, Rendezvous rendezvous);

    /**
     * Returns whether a message that was refused may be forced: the queue has room, and the limit is passed by less
     * than 16 MiB or a 32nd of the heap.
     */
    @Internal
    public abstract boolean canOverdraw();

    /** As {@link #canOverdraw}, with twice the margin, for a message that holds up something which is waited for. */
    @Internal
    public abstract boolean canOverdrawForAnswer();

    /** Returns whether {@link #deliver} would now take a message, for a transport that has not read its bytes yet. */
    @Internal
    public abstract boolean wouldTake(Source source, Envelope envelope);

    /** Returns whether the waiting messages have reached their limit. */
    @Internal
    public abstract boolean isAtLimit();

    /** Returns the memory by which the waiting messages exceed their limit. */
    @Internal
    public abstract long overdraft();

    /** Has an announced message fetched into the endpoint's own memory, if it has to wait for its receive and there is room. */
    @Internal
    public abstract void prefetch(Rendezvous rendezvous);

    /** Takes back an announced message, if no receive has started it. */
    public abstract void withdraw(Rendezvous rendezvous, Failure why);

    /** Returns whether a peer's write with remote data must wait, because its completion would find the queue full. */
    public abstract boolean isQueueFull();

    /** Checks a peer's read. The operation's payload is the memory to send back. */
    public abstract Admission admitRead(long key, long remoteAddress, long length);

    /**
     * Checks a peer's write, whose length and data are in the envelope. The operation's payload is the memory to fill.
     */
    public abstract Admission admitWrite(Source source, long key, long remoteAddress, Envelope envelope);

    /** Returns whether the application counts an event, which a device must then not cause unseen. */
    public abstract boolean counts(Counter.Event event);

    /** Reports a peer's write with remote data that a device has made already. Its place in the region is not known. */
    public abstract void reportWrite(@Nullable Source source, Envelope envelope);

    /** Checks a peer's atomic. The operation's payload is the memory to apply it to. */
    public abstract Admission admitAtomic(long key, long remoteAddress, long length, Atomic atomic, boolean fetches);

    /** Ends an operation whose transfer succeeded. The transport must forget it. */
    public abstract void complete(Operation operation);

    /** Ends an operation in error. The transport must forget it. */
    public abstract void fail(Operation operation, Failure why);

    /**
     * Marks a source as failed, and ends the receives that wait for it. Deliver what it had fully sent, and end the
     * operations on its route, first.
     */
    public abstract void fail(Source source, Failure why);

    /** Returns the owner's rules for a peer path. */
    @Internal
    public PeerPolicy peerPolicy() {
        return new PeerPolicy(this);
    }

    /** Takes what a source has given to {@link PartingLink#signal}. It calls no transport before it returns. */
    @Internal
    public abstract void signaled(Source source, int signals);

    /** Begins to move a source from a peer path to the owner's transport. */
    @Internal
    public abstract Handover handOver(Source source);

    /** Reports an error that belongs to no pending operation. */
    public abstract void fault(@Nullable Source source, Failure what);

    /**
     * Closes the endpoint because its device is of no more use, so that nothing waits for that. Its operations and later calls
     * quote the reason. The transport must be flushed, and not be in the middle of anything.
     */
    @Internal
    public abstract void closeEndpoint(String reason);

    /** Says that a route which refused may now accept. */
    public abstract void eased();
}
