package org.fabric.nio.rendezvous;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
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
import org.fabric.api.CommonSettings;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Nic;
import org.fabric.api.ProviderInfo;
import org.fabric.api.Settings;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.rdm.MessageProvider;
import org.fabric.nio.shm.SharedCarrier;
import org.fabric.nio.shm.SharedFiles;
import org.jspecify.annotations.Nullable;

/**
 * Starts the parts of the fabric, each when it is first needed, on a thread of its own that ends when it is idle. Shared memory
 * needs only the JDK. efa and verbs take up to seconds and load native code, so they wait for a peer that may have them too.
 */
public final class Carriers implements AutoCloseable {
    /** The providers between hosts, best first. tcp is not one: the kernel's own is faster. */
    private static final List<String> NETWORKS = List.of("efa", "verbs");

    /** By then, the names that a killed peer has left are old enough to be removed. */
    private static final long SWEEP_MILLIS = 1500;

    private final Supplier<FabricRegistry> loader;
    private final Settings settings;
    private final EventLoop loop;
    private final Consumer<String> warnings;
    private final boolean hasDevice = Nic.hostMayHaveRdma();
    private final ExecutorService starter = new ThreadPoolExecutor(
            0, 1, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), task -> EventLoop.daemon("fabric-nio-start", task));
    private final Map<String, CompletableFuture<MessageProvider>> networks = new ConcurrentHashMap<>();
    private final CompletableFuture<List<String>> candidates = new CompletableFuture<>();
    private final AtomicBoolean started = new AtomicBoolean();
    private final AtomicBoolean warned = new AtomicBoolean();
    private volatile @Nullable CompletableFuture<List<String>> workingNetworks;
    private volatile @Nullable SharedFiles files;
    private volatile @Nullable FabricRegistry registry;
    private volatile @Nullable String failure;

    /** Takes where to say why the fabric, or a part of it, cannot start. */
    public Carriers(Supplier<FabricRegistry> loader, Settings settings, EventLoop loop, Consumer<String> warnings) {
        this.loader = loader;
        this.settings = settings;
        this.loop = loop;
        this.warnings = warnings;
    }

    /** Returns the providers that this process may have, as far as it can tell without native code. */
    CompletableFuture<List<String>> start() {
        if (!started.getAndSet(true)) {
            try {
                starter.execute(this::findCandidates);
            } catch (RejectedExecutionException | OutOfMemoryError e) {
                fail(e.toString());
            }
        }
        return candidates;
    }

    /** Returns the providers that work for a peer, best first. */
    CompletableFuture<List<String>> providers(boolean sameHost) {
        return start().thenCompose(names -> sameHost && names.contains(SharedCarrier.PROVIDER)
                ? CompletableFuture.completedFuture(List.of(SharedCarrier.PROVIDER))
                : workingNetworks(names));
    }

    /** Returns why there is no fabric, or null if there is or may yet be one. */
    @Nullable
    String failure() {
        return failure;
    }

    /** Returns false once it is known that no provider reaches other hosts. */
    boolean mayReachOtherHosts() {
        CompletableFuture<List<String>> best = workingNetworks;
        return hasDevice && !Collections.disjoint((best == null ? candidates : best).getNow(NETWORKS), NETWORKS);
    }

    /** Opens one of the {@link #providers}, and returns what makes its carriers. */
    CompletableFuture<Supplier<Carrier>> open(String provider) {
        if (provider.equals(SharedCarrier.PROVIDER)) {
            return CompletableFuture.completedFuture(() -> new SharedCarrier(requireNonNull(files), loop));
        }
        return networks.computeIfAbsent(
                        provider,
                        name -> CompletableFuture.supplyAsync(
                                () -> new MessageProvider(registry(), name, loop), starter))
                .thenApply(opened -> opened::newCarrier);
    }

    /** Removes whatever processes that were killed have left in shared memory. */
    void sweepSoon() {
        loop.schedule(SWEEP_MILLIS, () -> {
            if (files != null) {
                files.sweep();
            }
        });
    }

    private void findCandidates() {
        List<String> found = new ArrayList<>(hasDevice ? NETWORKS : List.of());
        String obstacle = "FI_PROVIDER leaves out shm, or shm is not installed";
        try {
            files = new SharedFiles();
            found.add(SharedCarrier.PROVIDER);
        } catch (IOException | RuntimeException e) {
            obstacle = describe(e);
        }
        try {
            if (settings.text(CommonSettings.PROVIDER).isPresent()) {
                found.retainAll(
                        registry().providers().stream().map(ProviderInfo::name).toList());
            }
        } catch (RuntimeException | LinkageError | ServiceConfigurationError | OutOfMemoryError e) {
            obstacle = describe(e);
            found.clear();
        }
        if (found.isEmpty()) {
            fail(obstacle);
        } else {
            candidates.complete(List.copyOf(found));
        }
    }

    private synchronized CompletableFuture<List<String>> workingNetworks(List<String> names) {
        CompletableFuture<List<String>> search = workingNetworks;
        if (search == null) {
            List<String> wanted = NETWORKS.stream().filter(names::contains).toList();
            search = CompletableFuture.supplyAsync(() -> findWorking(wanted), starter);
            workingNetworks = search;
        }
        return search;
    }

    private List<String> findWorking(List<String> wanted) {
        List<String> found = new ArrayList<>();
        List<String> obstacles = new ArrayList<>();
        for (String name : wanted) {
            try {
                registry().select(MessageProvider.hints(name));
                found.add(name);
            } catch (RuntimeException | LinkageError | ServiceConfigurationError | OutOfMemoryError e) {
                obstacles.add(describe(e));
            }
        }
        if (found.isEmpty() && !obstacles.isEmpty()) {
            warn("Sockets stay on TCP where they need efa or verbs: " + String.join(" ", obstacles));
        }
        return List.copyOf(found);
    }

    /** Only the starter's thread calls it. */
    private FabricRegistry registry() {
        FabricRegistry loaded = registry;
        if (loaded == null) {
            loaded = loader.get();
            registry = loaded;
        }
        return loaded;
    }

    /** Notes, once, that there will be no fabric. */
    public synchronized void fail(String why) {
        if (!candidates.isDone()) {
            started.set(true);
            failure = "the fabric cannot start: " + why;
            warn("Sockets stay on TCP, as " + failure);
            candidates.complete(List.of());
        }
    }

    /** Logs the first line that it is given, and no other. */
    void warn(String line) {
        if (!warned.getAndSet(true)) {
            warnings.accept(line);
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
        networks.values().forEach(opening -> {
            opening.thenAccept(MessageProvider::close);
        });
    }
}
