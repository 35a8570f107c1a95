package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.fabric.api.Address;
import org.fabric.api.Completion;
import org.fabric.api.Counter;
import org.fabric.api.Info;
import org.fabric.api.PeerOwner;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Region;
import org.fabric.util.memory.Regions;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint as its transports see it: its own, and those of peer providers. All of them deliver into the one matcher,
 * end operations on the same queues, and serve the same regions. Unless a method says otherwise, the engine's lock must
 * be held.
 */
public final class TransportHost implements PeerOwner {
    final Operations operations;
    final Paths paths;
    final Transmitter transmitter;
    final Receiver receiver;

    private final ToolkitEndpoint endpoint;
    private final Engine engine;
    private final Bindings bindings;
    private final Sources sources;
    private final Inbox inbox;
    private final Target target;
    private final Resumptions resumptions;
    private final BufferGate.Listener onBufferClosed = new BufferListener();
    private final Regions.Listener onRegionClosed = this::regionClosed;
    private volatile @Nullable Address address;

    TransportHost(ToolkitEndpoint endpoint, Engine engine, Bindings bindings) {
        this.endpoint = endpoint;
        this.engine = engine;
        this.bindings = bindings;
        Rights rights = new Rights(bindings.info());
        operations = new Operations(endpoint, bindings);
        paths = new Paths(engine);
        sources = new Sources(engine, bindings.vector(), paths, this::peerRemoved);
        inbox = new Inbox(
                operations, sources, rights, bindings, engine.settings().unexpectedLimit());
        transmitter = new Transmitter(engine, operations, sources, rights, bindings);
        receiver = new Receiver(operations, sources, inbox, rights, bindings);
        resumptions = new Resumptions(operations, inbox);
        target = new Target(operations, rights, bindings);
    }

    @Override
    public Info info() {
        return bindings.info();
    }

    /** Returns the endpoint's address, which is known from {@link Transport#start()} on. */
    @Override
    public Address address() {
        return requireNonNull(address);
    }

    /** Returns the endpoint's address vector, for a transport that must know its peers before they make contact. */
    @Internal
    public ToolkitAddressVector vector() {
        return bindings.vector();
    }

    public Engine engine() {
        return engine;
    }

    /**
     * Returns the source for an endpoint that has made contact; {@code incarnation} tells it from others at its
     * address.
     */
    public Source source(Address from, long incarnation) {
        return sources.from(from, incarnation);
    }

    /** Returns the source for an endpoint that has made contact, where no two endpoints ever have the same address. */
    public Source source(Address from) {
        return sources.from(from, 0);
    }

    /**
     * Takes a whole message, copying it before it returns.
     *
     * @param last whether its sender has gone, so that it must be taken now, whatever the limits
     * @return false if there is no room; offer it again later, and no other message of that source before it
     */
    public boolean deliver(Source source, Envelope envelope, ByteBuffer bytes, int index, boolean last) {
        if (Resumptions.isResumption(source, envelope)) {
            return resumptions.resume(source, envelope, bytes, index) || last;
        }
        return inbox.deliver(source, envelope, bytes, index, last) && arrived(source, envelope);
    }

    /** Takes a message whose bytes are fetched once a receive wants them. It answers as {@link #deliver} does. */
    public boolean announce(Source source, Envelope envelope, Rendezvous rendezvous) {
        if (Resumptions.isResumption(source, envelope)) {
            return resumptions.resume(source, envelope, rendezvous);
        }
        return inbox.announce(source, envelope, rendezvous, false) && arrived(source, envelope);
    }

    /**
     * Takes an announcement that was refused, whatever the limits. The transport must hold its sender back by other
     * means.
     */
    @Internal
    public void forceAnnounce(Source source, Envelope envelope, Rendezvous rendezvous) {
        inbox.announce(source, envelope, rendezvous, true);
        arrived(source, envelope);
    }

    /**
     * Returns whether a message that was refused may be forced: the queue has room, and the limit is passed by less
     * than 16 MiB or a 32nd of the heap.
     */
    @Internal
    public boolean canOverdraw() {
        return inbox.canOverdraw();
    }

    /** As {@link #canOverdraw}, with twice the margin, for a message that holds up something which is waited for. */
    @Internal
    public boolean canOverdrawForAnswer() {
        return inbox.canOverdrawForAnswer();
    }

    /** Returns whether {@link #deliver} would now take a message, for a transport that has not read its bytes yet. */
    @Internal
    public boolean wouldTake(Source source, Envelope envelope) {
        return inbox.wouldTake(source, envelope);
    }

    /** Returns whether the waiting messages have reached their limit. */
    @Internal
    public boolean isAtLimit() {
        return inbox.isAtLimit();
    }

    /** Returns the memory by which the waiting messages exceed their limit. */
    @Internal
    public long overdraft() {
        return inbox.overdraft();
    }

    /** Takes back an announced message, if no receive has started it. */
    public void withdraw(Rendezvous rendezvous, Failure why) {
        inbox.withdraw(rendezvous, why);
    }

    /** Returns whether a peer's write with remote data must wait, because its completion would find the queue full. */
    public boolean isQueueFull() {
        return operations.isReceiveQueueFull();
    }

    /** Checks a peer's read. The operation's payload is the memory to send back. */
    public Admission admitRead(long key, long remoteAddress, long length) {
        return target.read(key, remoteAddress, length);
    }

    /**
     * Checks a peer's write, whose length and data are in the envelope. The operation's payload is the memory to fill.
     */
    public Admission admitWrite(Source source, long key, long remoteAddress, Envelope envelope) {
        return target.write(source, key, remoteAddress, envelope);
    }

    /** Returns whether the application counts an event, which a device must then not cause unseen. */
    public boolean counts(Counter.Event event) {
        return bindings.counters().containsKey(event);
    }

    /** Reports a peer's write with remote data that a device has made already. Its place in the region is not known. */
    public void reportWrite(@Nullable Source source, Envelope envelope) {
        target.written(source, envelope);
    }

    /** Checks a peer's atomic. The operation's payload is the memory to apply it to. */
    public Admission admitAtomic(long key, long remoteAddress, long length, Atomic atomic, boolean fetches) {
        return target.atomic(key, remoteAddress, length, atomic, fetches);
    }

    /** Ends an operation whose transfer succeeded. The transport must forget it. */
    public void complete(Operation operation) {
        operations.end(operation);
    }

    /** Ends an operation in error. The transport must forget it. */
    public void fail(Operation operation, Failure why) {
        operations.fail(operation, why);
    }

    /**
     * Marks a source as failed, and ends the receives that wait for it. Deliver what it had fully sent, and end the
     * operations on its route, first.
     */
    public void fail(Source source, Failure why) {
        // The owner's transport may have seen the death before the peer path was handed over.
        for (Salvage.Message message : Resumptions.endSalvage(source)) {
            inbox.deliver(source, message.envelope(), ByteBuffer.wrap(message.bytes()), 0, true);
        }
        if (!source.hasFailed()) {
            resumptions.fail(source, why);
            if (source.predecessor != null) {
                restore(source, source.predecessor);
            }
            abortReceivesFrom(source, why);
            sources.fail(source, why);
            eased();
        }
    }

    /** Begins to move a source from a peer path to the owner's transport. */
    @Internal
    public Handover handOver(Source source) {
        return new Handover(operations, sources, resumptions, source, why -> fail(source, why));
    }

    /** Reports an error that belongs to no pending operation. */
    public void fault(@Nullable Source source, Failure what) {
        Operation fault = operations.start(Completion.Kind.FAULT, Operation.TRANSMIT, null, null);
        fault.peer = source == null ? null : source.peer;
        operations.fail(fault, what);
        engine.wakeWaiters();
    }

    /**
     * Closes the endpoint because its device is of no more use, so that nothing waits for that. Its operations and later calls
     * quote the reason. The transport must be flushed, and not be in the middle of anything.
     */
    @Internal
    public void closeEndpoint(String reason) {
        endpoint.close(reason);
    }

    /** Says that a route which refused may now accept. */
    public void eased() {
        operations.easeIfRefused();
        engine.wakeWaiters();
    }

    /**
     * Adds a peer provider's transport to this endpoint. It takes the lock itself.
     *
     * @param onRelease is told, under the lock, when the path has closed
     */
    @Internal
    public PeerPath attach(Function<TransportHost, Transport> factory, Consumer<PeerPath> onRelease) {
        engine.lock();
        try {
            endpoint.checkOpen();
            Transport transport = factory.apply(this);
            paths.add(transport);
            PeerPath path = new PeerPath(this, transport, onRelease);
            path.dependOn(endpoint);
            return path;
        } finally {
            engine.unlock();
        }
    }

    void open(Transport own) {
        address = own.address();
        paths.add(own);
        bindings.vector().addListener(sources);
        engine.addTimer(inbox.reclaimer);
        bindings.gate().add(onBufferClosed);
        bindings.regions().addListener(onRegionClosed);
    }

    void detach(Transport transport, Failure why) {
        if (!endpoint.hasEnded()) {
            transport.handOver();
        }
        paths.close(transport, why);
    }

    void close(Failure why) {
        bindings.vector().removeListener(sources);
        engine.removeTimer(inbox.reclaimer);
        bindings.gate().remove(onBufferClosed);
        bindings.regions().removeListener(onRegionClosed);
        paths.closeAll(why);
        sources.dropRoutes();
        abort(operation -> true, why);
        // Whatever a transport has forgotten must end too. Some operations end with others, so those go first.
        operations.pending(operation -> operation.standsFor != null).forEach(proxy -> operations.fail(proxy, why));
        operations
                .pending(operation -> !operation.has(Operation.MULTI))
                .forEach(forgotten -> operations.fail(forgotten, why));
        receiver.clear();
    }

    Map<String, Long> statistics() {
        Map<String, Long> numbers = new TreeMap<>();
        operations.statistics(numbers::put);
        inbox.statistics(numbers::put);
        paths.statistics(numbers::put);
        numbers.put("process.buffer.bytes", HostBuffers.allocatedBytes());
        return Collections.unmodifiableMap(numbers);
    }

    /** Counts a message that has been taken, for a {@link Salvage}. Returns true. */
    private static boolean arrived(Source source, Envelope envelope) {
        if (envelope.length <= Handover.MAX_SMALL) {
            source.smallArrivals++;
            if (source.salvage != null && source.salvage.missing(source).isEmpty()) {
                Resumptions.endSalvage(source);
            }
        }
        return true;
    }

    private void restore(Source source, Source predecessor) {
        sources.restore(source, predecessor);
        operations
                .pending(operation -> operation.has(Operation.POSTED) && source.equals(operation.source))
                .forEach(receive -> inbox.redirect(receive, predecessor));
    }

    private void regionClosed(Region region) {
        if (operations.isServing()) {
            abort(operation -> region.equals(operation.region), Failure.canceled("the region was closed"));
        }
    }

    private void peerRemoved(Source source) {
        abortReceivesFrom(source, Failure.canceled("the peer " + source + " was removed"));
    }

    private void abortReceivesFrom(Source source, Failure why) {
        if (source.isAwaited()) {
            abort(operation -> operation.has(Operation.POSTED) && source.equals(operation.source), why);
        }
    }

    private void abort(Predicate<Operation> condition, Failure why) {
        for (Operation operation : operations.pending(condition)) {
            if (operation.has(Operation.POSTED)) {
                inbox.cancel(operation, why);
            } else if (operation.carrier != null) {
                operation.carrier.abandon(why);
            }
        }
    }

    private final class BufferListener implements BufferGate.Listener {
        @Override
        public void bufferClosed(HostBuffer buffer) {
            abort(operation -> operation.uses(buffer), Failure.canceled("its buffer was closed"));
        }

        @Override
        public boolean inspect() {
            return operations.inspect();
        }
    }
}
