package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.Domain;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.RemoteRegion;
import org.fabric.api.RequestHandler;
import org.fabric.api.Service;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.core.async.progress.CompletionDispatcher;
import org.fabric.core.async.progress.Poller;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.ProgressThread;
import org.fabric.core.async.progress.Stages;
import org.fabric.core.async.progress.TimerThread;
import org.fabric.core.async.receive.Receiver;
import org.fabric.core.async.receive.TagPattern;
import org.fabric.core.async.rpc.RpcEndpoint;
import org.fabric.core.async.schedule.MemoryLedger;
import org.fabric.core.async.schedule.Scheduler;
import org.fabric.core.async.transmit.Broadcaster;
import org.fabric.core.async.transmit.DeliveryFailures;
import org.fabric.core.async.transmit.Transmitter;
import org.fabric.core.async.transmit.Work;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts the parts of an endpoint with futures together, and turns each call into a request. */
public final class FutureEndpoint implements AsyncEndpoint {
    private static final Logger LOG = LoggerFactory.getLogger(AsyncEndpoint.class);
    private static final int QUEUE_CAPACITY = 4096;
    private static final int MAX_INJECT_BYTES = 4096;
    private static final TransmitFlags INJECT = TransmitFlags.of(TransmitFlag.INJECT);
    private static final Executor SWEEP_TIMER =
            sweep -> TimerThread.schedule(TimeUnit.MILLISECONDS.toNanos(100), sweep);

    private final Lock lock = new ReentrantLock();
    private final DeliveryFailures failures = new DeliveryFailures();
    private final EndpointStack stack;
    private final RdmEndpoint endpoint;
    private final AsyncSettings settings;
    private final MemoryLedger ledger;
    private final ProgressThread thread;
    private final CompletionDispatcher dispatcher;
    private final Scheduler scheduler;
    private final Progress progress;
    private final Transmitter transmitter;
    private final Broadcaster broadcaster;
    private final Receiver receiver;
    private final FaultQueue faults;
    private final RpcEndpoint rpc;

    /** Small arrays are sent through this one buffer, under the lock, as wrapping each would cost more than its send. */
    private final Buffer injectBuffer;

    private FutureEndpoint(EndpointStack stack, AsyncSettings settings, LongSupplier clock) {
        this.stack = stack;
        this.settings = settings;
        endpoint = stack.endpoint();
        thread = new ProgressThread("fabric-progress " + endpoint.address().withoutSecret(), stack.queue());
        ledger = new MemoryLedger(
                lock, Runtime.getRuntime().maxMemory() / 8, clock, SWEEP_TIMER, this::evict, thread::wake);
        dispatcher = new CompletionDispatcher(lock, thread, ledger::admitsStage);
        scheduler =
                new Scheduler(lock, endpoint, stack.queue(), dispatcher, ledger, thread::resume, settings.blockNanos());
        Poller poller = new Poller(stack.queue(), new CompletionRouter(lock, this::onFault), this::retry);
        progress = new Progress(poller, dispatcher, thread, clock);
        transmitter = new Transmitter(lock, scheduler, progress, failures);
        broadcaster = new Broadcaster(transmitter, clock);
        receiver = new Receiver(lock, endpoint, stack.domain().buffers(), scheduler, dispatcher, progress);
        faults = new FaultQueue(lock, dispatcher, progress, failures);
        rpc = new RpcEndpoint(
                lock, stack, dispatcher, progress, ledger, this::evict, settings.blockNanos(), settings.messageLimit());
        int injectBytes = Math.min(endpoint.info().injectSize(), MAX_INJECT_BYTES);
        injectBuffer = stack.domain().buffers().wrap(new byte[injectBytes]);
    }

    /** See {@link FabricRegistry#openAsyncEndpoint(Hints)}. */
    public static AsyncEndpoint open(FabricRegistry registry, Hints hints) {
        AsyncSettings settings = AsyncSettings.of(registry);
        Hints wanted = ProviderSelection.widen(hints);
        EndpointStack stack = registry.openRdmEndpoint(wanted, QUEUE_CAPACITY);
        try {
            FutureEndpoint opened = new FutureEndpoint(stack, settings, System::nanoTime);
            ProviderSelection.report(registry, wanted, stack.endpoint());
            opened.progress.start(stack, opened::failAll);
            return opened;
        } catch (RuntimeException | Error e) {
            stack.close();
            throw e;
        }
    }

    @Override
    public Info info() {
        return endpoint.info();
    }

    @Override
    public Address address() {
        return endpoint.address();
    }

    @Override
    public AddressVector peers() {
        return stack.peers();
    }

    @Override
    public Domain domain() {
        return stack.domain();
    }

    @Override
    public CompletableFuture<Void> send(Peer peer, long tag, byte[] message) {
        CompletableFuture<Void> injected = message.length <= injectBuffer.size()
                ? transmitter.tryDeliver(peer, message.length, context -> inject(peer, tag, message, context))
                : null;
        return injected != null
                ? injected
                : transmitter.deliver(peer, message.length, () -> sending(peer, tag, wrap(message.clone())));
    }

    @Override
    public CompletableFuture<Void> send(Peer peer, long tag, Span message) {
        Work<Void> work = sending(peer, tag, requireNonNull(message));
        CompletableFuture<Void> posted = transmitter.tryDeliver(peer, 0, work);
        return posted != null ? posted : transmitter.deliver(peer, 0, () -> work);
    }

    @Override
    public Map<Peer, CompletableFuture<Void>> send(Collection<? extends Peer> peers, long tag, byte[] message) {
        Span copy = wrap(message.clone());
        return broadcaster.send(peers, message.length, peer -> sending(peer, tag, copy));
    }

    @Override
    public Map<Peer, CompletableFuture<Void>> send(Collection<? extends Peer> peers, long tag, Span message) {
        requireNonNull(message);
        return broadcaster.send(peers, 0, peer -> sending(peer, tag, message));
    }

    @Override
    public CompletableFuture<Void> whenWritable(Peer peer, long length) {
        return scheduler.whenWritable(progress, requireNonNull(peer), length);
    }

    @Override
    public CompletableFuture<Message> receive(@Nullable Peer source, long tag, long ignore) {
        return receive(source, tag, ignore, settings.messageLimit());
    }

    @Override
    public CompletableFuture<Message> receive(@Nullable Peer source, long tag, long ignore, int maxLength) {
        return maxLength < 0
                ? negative(maxLength)
                : receiver.receive(new TagPattern(source, tag, ignore), null, maxLength);
    }

    @Override
    public CompletableFuture<Message> receive(@Nullable Peer source, long tag, long ignore, Span target) {
        return receiver.receive(new TagPattern(source, tag, ignore), target, target.length());
    }

    @Override
    public CompletableFuture<byte[]> call(Peer server, int method, byte[] request, Duration timeout) {
        return rpc.call(server, method, request, timeout);
    }

    @Override
    public Service serve(RequestHandler<byte[]> handler) {
        return rpc.serve(handler, null);
    }

    @Override
    public Service serve(RequestHandler<byte[]> handler, Executor executor) {
        return rpc.serve(handler, requireNonNull(executor));
    }

    @Override
    public Service serveAsync(RequestHandler<? extends CompletionStage<byte[]>> handler) {
        return rpc.serveAsync(handler);
    }

    @Override
    public CompletableFuture<Void> write(Peer peer, byte[] source, RemoteRegion region, long regionOffset) {
        return transmitter.deliver(
                peer, source.length, () -> writing(peer, wrap(source.clone()), region, regionOffset));
    }

    @Override
    public CompletableFuture<Void> write(Peer peer, Span source, RemoteRegion region, long regionOffset) {
        return transmitter.deliver(peer, 0, () -> writing(peer, source, region, regionOffset));
    }

    @Override
    public CompletableFuture<byte[]> read(Peer peer, int length, RemoteRegion region, long regionOffset) {
        if (length < 0) {
            return negative(length);
        }
        return transmitter.read(peer, length, () -> {
            byte[] bytes = new byte[length];
            return Work.withResult(reading(peer, wrap(bytes), region, regionOffset), () -> bytes);
        });
    }

    @Override
    public CompletableFuture<Void> read(Peer peer, Span target, RemoteRegion region, long regionOffset) {
        return transmitter.read(peer, 0, () -> reading(peer, target, region, regionOffset));
    }

    @Override
    public CompletableFuture<Long> fetchAtomic(
            Peer peer, AtomicOp op, long operand, RemoteRegion region, long regionOffset) {
        requireNonNull(op);
        Span earlier = word(0);
        Span argument = word(operand);
        return fetch(
                peer,
                earlier,
                context -> endpoint.fetchAtomic(
                        peer,
                        op,
                        Datatype.INT64,
                        argument,
                        earlier,
                        region,
                        regionOffset,
                        TransmitFlags.NONE,
                        context));
    }

    @Override
    public CompletableFuture<Long> compareAndSwap(
            Peer peer, long expected, long value, RemoteRegion region, long regionOffset) {
        Span earlier = word(0);
        return fetch(
                peer,
                earlier,
                context -> endpoint.compareAtomic(
                        peer,
                        CompareOp.SWAP_IF_EQUAL,
                        Datatype.INT64,
                        word(value),
                        word(expected),
                        earlier,
                        region,
                        regionOffset,
                        TransmitFlags.NONE,
                        context));
    }

    @Override
    public CompletableFuture<FabricException> nextFault() {
        return faults.next();
    }

    @Override
    public void close() {
        boolean inStage = Stages.isCallerInStage();
        failures.beginClose();
        if (inStage) {
            dispatcher.freeProgressThread();
        }
        rpc.linger(settings.lingerNanos());
        scheduler.linger(settings.lingerNanos());
        stack.close();
        if (inStage) {
            // The futures may be waiting for this very stage to return.
            thread.awaitOutcomes(dispatcher::freeProgressThread);
        } else {
            thread.awaitEnd();
        }
        failures.endClose();
    }

    @Override
    public String toString() {
        return endpoint.toString();
    }

    private boolean retry() {
        boolean endedCalls = rpc.retry();
        return scheduler.retry() || endedCalls;
    }

    private void evict(Peer peer, String reason) {
        try {
            stack.peers().evict(peer);
            LOG.warn("{} has evicted {}: {}", endpoint, peer, reason);
        } catch (FabricException e) {
            LOG.debug("{} had no need to evict {}", endpoint, peer, e);
        }
    }

    private void onFault(Completion completion) {
        LOG.warn("{}: {}", endpoint, completion.errorMessage());
        FabricException fault = new FabricException(requireNonNull(completion.error()), completion.errorMessage());
        // A lost request or reply is no loss to report at the close, since its call has failed.
        boolean ofCalls = rpc.wasUsed() && !transmitter.wasUsed();
        faults.add(fault, completion.peer() != null && !ofCalls);
    }

    private void failAll(FabricException cause) {
        lock.lock();
        try {
            ledger.close();
            rpc.close(cause);
            scheduler.failAll(cause);
            receiver.close(cause);
            faults.close(cause);
        } finally {
            lock.unlock();
        }
    }

    private boolean inject(Peer peer, long tag, byte[] message, Object context) {
        injectBuffer.put(0, message, 0, message.length);
        return endpoint.sendTagged(peer, tag, injectBuffer, 0, message.length, INJECT, 0, context);
    }

    private Work<Void> sending(Peer peer, long tag, Span message) {
        return context -> endpoint.sendTagged(peer, tag, message.buffer(), message.offset(), message.length(), context);
    }

    private Work<Void> writing(Peer peer, Span source, RemoteRegion region, long regionOffset) {
        List<Span> spans = List.of(source);
        return context ->
                endpoint.write(peer, spans, region, regionOffset, TransmitFlags.DELIVERY_COMPLETE, 0, context);
    }

    private Work<Void> reading(Peer peer, Span target, RemoteRegion region, long regionOffset) {
        List<Span> spans = List.of(target);
        return context -> endpoint.read(peer, spans, region, regionOffset, TransmitFlags.NONE, context);
    }

    private CompletableFuture<Long> fetch(Peer peer, Span earlier, Work<Void> atomic) {
        return transmitter.deliver(
                peer, 0, () -> Work.withResult(atomic, () -> earlier.buffer().getLong(0)));
    }

    private Span word(long value) {
        Span word = wrap(new byte[Long.BYTES]);
        word.buffer().putLong(0, value);
        return word;
    }

    private Span wrap(byte[] bytes) {
        return stack.domain().buffers().wrap(bytes).span();
    }

    private static <T> CompletableFuture<T> negative(int length) {
        return CompletableFuture.failedFuture(FabricException.invalid("an array cannot have %d bytes", length));
    }
}
