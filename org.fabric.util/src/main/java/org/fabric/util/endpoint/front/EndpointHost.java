package org.fabric.util.endpoint.front;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.Counter;
import org.fabric.api.Endpoint;
import org.fabric.api.EndpointType;
import org.fabric.api.Info;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.InOrderDelivery;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.PartingLink;
import org.fabric.util.endpoint.PeerPolicy;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.endpoint.handover.Resumptions;
import org.fabric.util.endpoint.handover.SourceHandover;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.operation.PendingOperation;
import org.fabric.util.endpoint.operation.Reporter;
import org.fabric.util.endpoint.receive.Inbox;
import org.fabric.util.endpoint.receive.Receiver;
import org.fabric.util.endpoint.rma.RmaTarget;
import org.fabric.util.endpoint.source.Partings;
import org.fabric.util.endpoint.source.Paths;
import org.fabric.util.endpoint.source.PeerKeeper;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.endpoint.source.Sources;
import org.fabric.util.endpoint.transmit.PendingTransmits;
import org.fabric.util.endpoint.transmit.Transmitter;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.peer.PeerPath;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link TransportHost}. It puts an endpoint's parts together, and passes each call on. */
public final class EndpointHost extends TransportHost {
    final Paths paths;
    final PendingTransmits transmits;
    final Transmitter transmitter;
    final Receiver receiver;

    private final Resource endpoint;
    private final Engine engine;
    private final Bindings bindings;
    private final Reporter reporter;
    private final Sources sources;
    private final PeerKeeper keeper;
    private final Partings partings;
    private final Inbox inbox;
    private final RmaTarget target;
    private final Resumptions resumptions;
    private final BufferGate.Inspector inspector = this::inspect;
    private volatile @Nullable Address address;

    <E extends Resource & Endpoint> EndpointHost(E endpoint, Engine engine, Bindings bindings) {
        this.endpoint = endpoint;
        this.engine = engine;
        this.bindings = bindings;
        reporter = new Reporter(endpoint, bindings);
        paths = new Paths(engine);
        partings = new Partings(engine, paths, this::fail);
        sources = new Sources(
                engine, bindings.vector(), paths, partings, bindings.info().endpointType() == EndpointType.RDM);
        keeper = new PeerKeeper(engine, sources, paths, new PeerWork());
        transmits = new PendingTransmits(reporter, bindings);
        transmitter = new Transmitter(engine, transmits, reporter, sources, bindings);
        inbox = new Inbox(engine, reporter, sources, bindings);
        receiver = new Receiver(inbox, reporter, sources, bindings);
        resumptions = new Resumptions(inbox);
        target = new RmaTarget(reporter, bindings);
    }

    @Override
    public Info info() {
        return bindings.info();
    }

    @Override
    public Address address() {
        return requireNonNull(address);
    }

    @Override
    public ToolkitAddressVector vector() {
        return bindings.vector();
    }

    @Override
    public Engine engine() {
        return engine;
    }

    @Override
    public @Nullable DeviceDomain devices() {
        return bindings.gate().devices();
    }

    @Override
    public Source source(Address from, long incarnation) {
        return sources.from(from, incarnation);
    }

    @Override
    public Source source(Address from) {
        return sources.from(from, 0);
    }

    @Override
    public Source secondarySource(Source first) {
        return sources.secondaryOf(first);
    }

    @Override
    public boolean deliver(Source source, Envelope envelope, ByteBuffer bytes, int index, boolean last) {
        SourceState sender = (SourceState) source;
        return sender.hasTickets()
                ? resumptions.deliver(sender, envelope, bytes, index, last)
                : inbox.deliver(sender, envelope, bytes, index, last);
    }

    @Override
    public boolean deliverIfAwaited(Source source, Envelope envelope, MessageBytes bytes) {
        return resumptions.deliverIfAwaited((SourceState) source, envelope, bytes);
    }

    @Override
    public InOrderDelivery inOrderDelivery(Source source) {
        return inbox.inOrderDelivery((SourceState) source);
    }

    @Override
    public boolean announce(Source source, Envelope envelope, Rendezvous rendezvous) {
        return announce((SourceState) source, envelope, rendezvous, false);
    }

    @Override
    public void startIfAwaited(Source source, Envelope envelope, Rendezvous rendezvous) {
        resumptions.startIfAwaited((SourceState) source, envelope, rendezvous);
    }

    @Override
    public void forceAnnounce(Source source, Envelope envelope, Rendezvous rendezvous) {
        announce((SourceState) source, envelope, rendezvous, true);
    }

    @Override
    public boolean canOverdraw() {
        return inbox.canOverdraw();
    }

    @Override
    public boolean canOverdrawForAnswer() {
        return inbox.canOverdrawForAnswer();
    }

    @Override
    public boolean wouldTake(Source source, Envelope envelope) {
        SourceState sender = (SourceState) source;
        return resumptions.wouldResume(sender, envelope) || inbox.wouldTake(sender, envelope);
    }

    @Override
    public boolean isAtLimit() {
        return inbox.isAtLimit();
    }

    @Override
    public long overdraft() {
        return inbox.overdraft();
    }

    @Override
    public void prefetch(Rendezvous rendezvous) {
        inbox.prefetch(rendezvous);
    }

    @Override
    public void withdraw(Rendezvous rendezvous, Failure why) {
        inbox.withdraw(rendezvous, why);
    }

    @Override
    public boolean isQueueFull() {
        return bindings.receiveQueue().isFull();
    }

    @Override
    public Admission admitRead(long key, long remoteAddress, long length) {
        return target.read(key, remoteAddress, length);
    }

    @Override
    public Admission admitWrite(Source source, long key, long remoteAddress, Envelope envelope) {
        return target.write((SourceState) source, key, remoteAddress, envelope);
    }

    @Override
    public boolean counts(Counter.Event event) {
        return bindings.counters().containsKey(event);
    }

    @Override
    public void reportWrite(@Nullable Source source, Envelope envelope) {
        target.written((SourceState) source, envelope);
    }

    @Override
    public Admission admitAtomic(long key, long remoteAddress, long length, Atomic atomic, boolean fetches) {
        return target.atomic(key, remoteAddress, length, atomic, fetches);
    }

    @Override
    public void complete(Operation operation) {
        ((PendingOperation) operation).complete();
    }

    @Override
    public void fail(Operation operation, Failure why) {
        ((PendingOperation) operation).fail(why);
    }

    @Override
    public void fail(Source source, Failure why) {
        SourceState failed = (SourceState) source;
        // The owner's transport may have seen the death before the peer path was handed over.
        resumptions.fail(failed, why);
        if (!failed.hasFailed()) {
            Failure cause = sources.beforeFailure(failed, why);
            SourceState predecessor = sources.restorePredecessor(failed);
            if (predecessor != null) {
                inbox.redirect(failed, predecessor);
            }
            inbox.failReceivesFrom(failed, cause);
            sources.fail(failed, cause);
            eased();
        }
    }

    @Override
    public void signaled(Source source, int signals) {
        partings.signaled((SourceState) source, signals);
        if ((signals & PartingLink.STAYING) != 0) {
            eased();
        }
    }

    @Override
    public PeerPolicy peerPolicy() {
        return Objects.requireNonNullElseGet(paths.peerPolicy(), super::peerPolicy);
    }

    @Override
    public Handover handOver(Source source) {
        return new SourceHandover(
                (SourceState) source,
                sources,
                transmits,
                resumptions,
                reporter.backPressure(),
                why -> fail(source, why));
    }

    @Override
    public void fault(@Nullable Source source, Failure what) {
        reporter.fault(source == null ? null : ((SourceState) source).target(), what);
        engine.wakeWaiters();
    }

    @Override
    public void closeEndpoint(String reason) {
        endpoint.close(reason);
    }

    @Override
    public void eased() {
        reporter.backPressure().ease();
        engine.wakeWaiters();
    }

    /**
     * Adds a peer provider's transport to this endpoint. The lock must be held.
     *
     * @param onRelease is told, under the lock, when the path has closed
     */
    public PeerPath attach(Function<TransportHost, Transport> factory, Consumer<PeerPath> onRelease) {
        endpoint.checkOpen();
        Transport transport = factory.apply(this);
        paths.add(transport);
        PeerPath path = new PeerPath(engine, transport, this::detach, onRelease);
        path.dependOn(endpoint);
        return path;
    }

    void open(Transport own) {
        address = own.address();
        paths.add(own);
        bindings.vector().addListener(sources);
        inbox.timers().forEach(engine::addTimer);
        bindings.gate().addInspector(inspector);
    }

    /** Follows the start of its own transport. */
    void started() {
        engine.addTimer(keeper);
        engine.addTimer(partings);
        bindings.vector().join(keeper);
    }

    void close(String reason) {
        Failure why = Failure.canceled(reason);
        engine.removeTimer(keeper);
        engine.removeTimer(partings);
        bindings.vector().removeListener(sources);
        inbox.timers().forEach(engine::removeTimer);
        bindings.gate().removeInspector(inspector);
        paths.closeAll(why);
        sources.close(reason);
        transmits.failAll(why);
        target.failAll(why);
        receiver.close();
        inbox.close(why);
        bindings.transmitQueue().forgetProducers();
        bindings.receiveQueue().forgetProducers();
        bindings.vector().leave(keeper);
    }

    long succeededTransmits() {
        return reporter.succeededTransmits();
    }

    Map<String, Long> statistics() {
        Map<String, Long> numbers = new TreeMap<>();
        reporter.statistics(numbers::put);
        inbox.statistics(numbers::put);
        paths.statistics(numbers::put);
        DeviceDomain devices = devices();
        if (devices != null) {
            devices.statistics().report(numbers::put);
        }
        numbers.put("pending.transmits", (long) transmits.count());
        numbers.put("process.buffer.bytes", HostBuffers.allocatedBytes());
        return Collections.unmodifiableMap(numbers);
    }

    private boolean announce(SourceState source, Envelope envelope, Rendezvous rendezvous, boolean force) {
        return source.hasTickets()
                ? resumptions.announce(source, envelope, rendezvous, force)
                : inbox.announce(source, envelope, rendezvous, force);
    }

    private void detach(Transport transport, Failure why) {
        if (!endpoint.isReleased()) {
            transport.handOver();
        }
        paths.close(transport, why);
    }

    private boolean inspect() {
        boolean anyFile = transmits.inspect();
        anyFile |= inbox.inspect();
        return target.inspect() || anyFile;
    }

    /** The endpoint's operations and messages, as its {@link PeerKeeper} sees them. */
    private final class PeerWork implements PeerKeeper.Work {
        @Override
        public void fail(SourceState source, Failure why) {
            EndpointHost.this.fail(source, why);
        }

        @Override
        public void failReceives(SourceState source, Failure why) {
            inbox.failReceivesFrom(source, why);
        }

        @Override
        public void discard(SourceState source, Failure why) {
            transmits.abortAllTo(source, why);
            inbox.discardAllFrom(source);
        }
    }
}
