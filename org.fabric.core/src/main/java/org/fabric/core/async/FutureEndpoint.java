package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.AtomicOp;
import org.fabric.api.CompareOp;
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
import org.fabric.api.Setting;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.core.async.Transmit.Work;
import org.jspecify.annotations.Nullable;

/** Turns each call into a task for the scheduler. */
public final class FutureEndpoint implements AsyncEndpoint {
    /** How long a call may wait for room. */
    public static final Setting<Integer> BLOCK = Setting.integer(
            "FI_ASYNC_BLOCK_MS",
            30_000,
            0,
            Integer.MAX_VALUE,
            "Milliseconds that a call on an AsyncEndpoint may wait while too many operations are unfinished");

    private static final int QUEUE_CAPACITY = 4096;

    private final EndpointStack stack;
    private final RdmEndpoint endpoint;
    private final Scheduler scheduler;
    private final Losses losses;
    private final Progress progress;
    private final long lingerNanos;

    private FutureEndpoint(EndpointStack stack, long blockMillis, long lingerMillis) {
        this.stack = stack;
        lingerNanos = TimeUnit.MILLISECONDS.toNanos(lingerMillis);
        endpoint = stack.endpoint();
        scheduler = new Scheduler(stack, blockMillis);
        losses = new Losses(lingerNanos);
        progress = new Progress(stack, scheduler, losses);
    }

    /** See {@link FabricRegistry#openAsyncEndpoint(Hints)}. */
    public static AsyncEndpoint open(FabricRegistry registry, Hints hints) {
        long blockMillis = registry.settings().get(BLOCK);
        Hints wanted = Choice.widen(hints);
        EndpointStack stack = registry.openRdmEndpoint(wanted, QUEUE_CAPACITY);
        try {
            FutureEndpoint opened = new FutureEndpoint(stack, blockMillis, lingerMillis(registry));
            Choice.report(registry, wanted, stack.endpoint());
            opened.progress.start();
            return opened;
        } catch (RuntimeException | Error e) {
            stack.close();
            throw e;
        }
    }

    /** The providers declare this setting. */
    private static long lingerMillis(FabricRegistry registry) {
        return registry.declaredSettings().stream()
                .filter(setting -> setting.name().equals("FI_LINGER_MS"))
                .mapToLong(
                        setting -> registry.settings().get(setting) instanceof Number millis ? millis.longValue() : 0)
                .findFirst()
                .orElse(0);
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
        return transmit(peer, message.length, () -> sender(peer, tag, wrap(message.clone())));
    }

    @Override
    public CompletableFuture<Void> send(Peer peer, long tag, Span message) {
        return transmit(peer, 0, () -> sender(peer, tag, requireNonNull(message)));
    }

    @Override
    public CompletableFuture<Message> receive(@Nullable Peer source, long tag, long ignore, int maxLength) {
        return maxLength < 0
                ? negative(maxLength)
                : submit(new Receive(scheduler, endpoint, new Pattern(source, tag, ignore), null, maxLength));
    }

    @Override
    public CompletableFuture<Message> receive(@Nullable Peer source, long tag, long ignore, Span target) {
        return submit(new Receive(scheduler, endpoint, new Pattern(source, tag, ignore), target, target.length()));
    }

    @Override
    public CompletableFuture<Void> write(Peer peer, byte[] source, RemoteRegion region, long regionOffset) {
        return transmit(peer, source.length, () -> writer(peer, wrap(source.clone()), region, regionOffset));
    }

    @Override
    public CompletableFuture<Void> write(Peer peer, Span source, RemoteRegion region, long regionOffset) {
        return transmit(peer, 0, () -> writer(peer, source, region, regionOffset));
    }

    @Override
    public CompletableFuture<byte[]> read(Peer peer, int length, RemoteRegion region, long regionOffset) {
        if (length < 0) {
            return negative(length);
        }
        return submit(new Transmit<>(scheduler, peer, length, null, () -> {
            byte[] bytes = new byte[length];
            return new Work<>(reader(peer, wrap(bytes), region, regionOffset), () -> bytes);
        }));
    }

    @Override
    public CompletableFuture<Void> read(Peer peer, Span target, RemoteRegion region, long regionOffset) {
        return submit(new Transmit<>(
                scheduler, peer, 0, null, () -> withoutResult(reader(peer, target, region, regionOffset))));
    }

    @Override
    public CompletableFuture<Long> fetchAtomic(
            Peer peer, AtomicOp op, long operand, RemoteRegion region, long regionOffset) {
        Span earlier = word(0);
        Span argument = word(operand);
        requireNonNull(op);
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
        return losses.nextFault();
    }

    @Override
    public void close() {
        losses.beginClose();
        scheduler.linger(lingerNanos);
        stack.close();
        progress.awaitEnd();
        if (!GuardedFuture.inStage()) {
            losses.endClose();
        }
    }

    @Override
    public String toString() {
        return endpoint.toString();
    }

    private Predicate<Object> sender(Peer peer, long tag, Span message) {
        return context -> endpoint.sendTagged(peer, tag, message.buffer(), message.offset(), message.length(), context);
    }

    private Predicate<Object> writer(Peer peer, Span source, RemoteRegion region, long regionOffset) {
        List<Span> spans = List.of(source);
        return context ->
                endpoint.write(peer, spans, region, regionOffset, TransmitFlags.DELIVERY_COMPLETE, 0, context);
    }

    private Predicate<Object> reader(Peer peer, Span target, RemoteRegion region, long regionOffset) {
        List<Span> spans = List.of(target);
        return context -> endpoint.read(peer, spans, region, regionOffset, TransmitFlags.NONE, context);
    }

    private CompletableFuture<Long> fetch(Peer peer, Span earlier, Predicate<Object> starter) {
        return submit(new Transmit<>(
                scheduler,
                peer,
                0,
                losses,
                () -> new Work<>(starter, () -> earlier.buffer().getLong(0))));
    }

    private CompletableFuture<Void> transmit(Peer peer, long copied, Supplier<Predicate<Object>> starter) {
        return submit(new Transmit<>(scheduler, peer, copied, losses, () -> withoutResult(starter.get())));
    }

    @SuppressWarnings("NullAway") // The one value of Void.
    private static Work<Void> withoutResult(Predicate<Object> starter) {
        return new Work<>(starter, () -> null);
    }

    private <T> CompletableFuture<T> submit(Task<T> task) {
        scheduler.submit(task);
        return task;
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
