package org.fabric.nio.rendezvous;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.rdm.MessageCarrier;
import org.fabric.nio.shm.SharedCarrier;
import org.jspecify.annotations.Nullable;

/**
 * Starts the fabric and opens its providers, each when it is first needed. That takes up to seconds, so it happens on a
 * thread of its own, which ends when it is idle.
 */
public final class Carriers implements AutoCloseable {
    /** The providers between hosts, best first. tcp is not one: the kernel's own is faster. */
    private static final List<String> NETWORKS = List.of("efa", "verbs");

    private final Supplier<FabricRegistry> loader;
    private final EventLoop loop;
    private final Consumer<String> warnings;
    private final ExecutorService starter = new ThreadPoolExecutor(
            0, 1, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), task -> EventLoop.daemon("fabric-nio-start", task));
    private final Map<String, CompletableFuture<Carrier>> carriers = new ConcurrentHashMap<>();
    private final CompletableFuture<List<String>> providers = new CompletableFuture<>();
    private final AtomicBoolean started = new AtomicBoolean();
    private final AtomicBoolean warned = new AtomicBoolean();
    private volatile @Nullable FabricRegistry registry;
    private volatile @Nullable String failure;

    /** Takes where to say why the fabric, or a part of it, cannot start. */
    public Carriers(Supplier<FabricRegistry> loader, EventLoop loop, Consumer<String> warnings) {
        this.loader = loader;
        this.loop = loop;
        this.warnings = warnings;
    }

    /** Returns the providers that this process has, best first. */
    CompletableFuture<List<String>> providers() {
        if (!started.getAndSet(true)) {
            try {
                starter.execute(this::start);
            } catch (RejectedExecutionException | OutOfMemoryError e) {
                fail(e.toString());
            }
        }
        return providers;
    }

    /** Returns why there is no fabric, or null if there is or may yet be one. */
    @Nullable
    String failure() {
        return failure;
    }

    /** Returns false once it is known that no provider reaches other hosts. */
    boolean mayReachOtherHosts() {
        return !Collections.disjoint(providers.getNow(NETWORKS), NETWORKS);
    }

    /** Opens one of the {@link #providers()}. */
    CompletableFuture<Carrier> open(String provider) {
        return carriers.computeIfAbsent(
                provider,
                name -> CompletableFuture.supplyAsync(
                        () -> new MessageCarrier(requireNonNull(registry), name, loop), starter));
    }

    private void start() {
        List<String> found = new ArrayList<>();
        List<String> obstacles = new ArrayList<>();
        try {
            FabricRegistry loaded = loader.get();
            registry = loaded;
            try {
                Info entry = loaded.select(
                        Hints.builder().provider(SharedCarrier.PROVIDER).build());
                carriers.put(
                        SharedCarrier.PROVIDER, CompletableFuture.completedFuture(new SharedCarrier(loaded, entry)));
                found.add(SharedCarrier.PROVIDER);
            } catch (FabricException e) {
                obstacles.add(describe(e));
            }
            NETWORKS.stream()
                    .filter(name -> !loaded.find(MessageCarrier.hints(name)).isEmpty())
                    .forEach(found::add);
        } catch (RuntimeException | LinkageError | ServiceConfigurationError | OutOfMemoryError e) {
            obstacles.add(0, describe(e));
        }
        if (found.isEmpty()) {
            fail(obstacles.get(0));
        } else {
            providers.complete(List.copyOf(found));
        }
    }

    /** Notes, once, that there will be no fabric. */
    public synchronized void fail(String why) {
        if (!providers.isDone()) {
            started.set(true);
            failure = "the fabric cannot start: " + why;
            warn(failure);
            providers.complete(List.of());
        }
    }

    /** Says why sockets stay on TCP, unless a reason has been given before. */
    void warn(String why) {
        if (!warned.getAndSet(true)) {
            warnings.accept("Sockets stay on TCP, as " + why);
        }
    }

    /** Returns an error as one line. */
    static String describe(Throwable error) {
        Throwable cause = error instanceof CompletionException ? requireNonNull(error.getCause()) : error;
        return (cause instanceof FabricException ? String.valueOf(cause.getMessage()) : cause.toString())
                .replaceAll("\\s+", " ");
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // One that did not open has nothing to close.
    public void close() {
        failure = "the provider is closed";
        starter.shutdown();
        carriers.values().forEach(opening -> {
            opening.thenAccept(Carrier::close);
        });
    }
}
