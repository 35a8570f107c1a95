package org.fabric.itest.osgi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.openmbean.TabularData;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.ClosedException;
import org.fabric.api.EndpointOptions;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.faults.Conversation;
import org.fabric.itest.faults.Footprint;
import org.fabric.itest.faults.Line;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Connections;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Scale;
import org.osgi.framework.Bundle;
import org.osgi.framework.wiring.BundleWiring;
import org.osgi.framework.wiring.FrameworkWiring;

/**
 * A provider's bundle is stopped and updated while it carries mixed traffic with another process. Operations fail and
 * say why, waiters wake, and the old class loaders are collected while buffers are kept.
 */
public abstract class StopUnderTraffic extends FelixContainer {
    private final String provider;
    private final String artifact;
    private final String why;
    private final int rounds;
    private final List<EndpointType> types;

    private final List<Buffer> kept = new ArrayList<>();
    private final List<WeakReference<ClassLoader>> loaders = new ArrayList<>();

    /** The rounds take the types in turn, and for each type stops alternate with updates. */
    protected StopUnderTraffic(String provider, int rounds, EndpointType... types) {
        this.provider = provider;
        this.rounds = rounds;
        this.types = List.of(types);
        artifact = "org.fabric.prov." + provider;
        why = "provider " + provider + " was stopped";
    }

    /** Is called while the traffic runs, and again once both processes have let go. */
    protected void inspect(boolean running) throws Exception {}

    @Override
    protected List<String> moreBundles() {
        return List.of("org.fabric.jnr", "org.fabric.util", artifact);
    }

    /** Not a test itself: Pax Exam would run an inherited one for every subclass in the container of each. */
    protected final void stopAndUpdate() throws Exception {
        Bundle bundle = installed(artifact);
        Random random = Soak.random();
        try (ChildJvm partner = partner(provider).start(ChildJvm.running(Script.Runner.class))) {
            // A native library may keep what it opens for the first offer.
            Info first = entry(registry, provider, types.get(0));
            Footprint before = Footprint.now();
            for (int round = 0; round < rounds; round++) {
                Info info = round == 0 ? first : entry(registry, provider, types.get(round % types.size()));
                partner.send(info.endpointType().name());
                interrupt(
                        bundle,
                        info,
                        partner,
                        (round / types.size() + round % types.size()) % 2 == 1,
                        Soak.upTo(Duration.ofMillis(50), random));
                partner.expect("gone");
                assertThat(before.newHandles()).isEmpty();
                inspect(false);
                bundle.start();
            }
        }

        bundle.uninstall();
        CountDownLatch refreshed = new CountDownLatch(1);
        context.getBundle(0).adapt(FrameworkWiring.class).refreshBundles(null, event -> refreshed.countDown());
        refreshed.await();
        for (int attempt = 0; attempt < 50 && !loaders.stream().allMatch(loader -> loader.refersTo(null)); attempt++) {
            System.gc();
            Thread.sleep(50);
        }
        assertThat(loaders.stream().map(WeakReference::get))
                .as("old class loaders")
                .containsOnlyNulls();
        for (int round = 0; round < kept.size(); round++) {
            assertThat(kept.get(round).getLong(kept.get(round).size() - 8)).isEqualTo(round + 1);
        }
    }

    private void interrupt(Bundle bundle, Info info, ChildJvm partner, boolean update, Duration delay)
            throws Exception {
        loaders.add(new WeakReference<>(bundle.adapt(BundleWiring.class).getClassLoader()));

        Station station = Station.open(registry.openFabric(info), info, Station.CAPACITY);
        Conversation conversation = new Conversation(station, Line.to(partner));
        conversation.advance(Scale.count(20));
        inspect(true);
        Task<Void> sleeper = sleepOnAKeptBuffer(station.sibling());
        Task<Void> traffic = Task.run("traffic", () -> assertStopped(() -> station.runFor(Station.PATIENCE)));
        assertThat(shownOverJmx(station)).hasSize("off".equals(System.getProperty("FI_JMX")) ? 0 : 1);
        LockSupport.parkNanos(delay.toNanos());

        if (update) {
            try (InputStream jar = Files.newInputStream(jar(artifact))) {
                bundle.update(jar);
            }
        } else {
            bundle.stop();
            assertThat(registry.find(Hints.builder().provider(provider).build()))
                    .isEmpty();
            assertThat(catchThrowableOfType(FabricException.class, () -> registry.openFabric(info))
                            .code())
                    .isEqualTo(ErrorCode.NO_DEVICE);
        }

        assertThat(shownOverJmx(station)).isEmpty();
        traffic.join();
        sleeper.join();
        assertThat(station.drain()).hasMessageContaining(why);
        station.assertSettled();
        conversation.collect();
        for (Operation failure : conversation.failures()) {
            failure.fails(ErrorCode.CANCELED, why);
        }
    }

    /** Other tests of this JVM may have left endpoints open, so only ours are picked. */
    private static List<Object> shownOverJmx(Station station) throws JMException {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        List<Object> rows = new ArrayList<>();
        for (ObjectName name : server.queryNames(new ObjectName("org.fabric:type=Endpoints,*"), null)) {
            rows.addAll(((TabularData) server.getAttribute(name, "Statistics")).values());
        }
        rows.removeIf(row -> !row.toString()
                .contains(station.endpoint.address().withoutSecret().toString()));
        return rows;
    }

    /** The buffer has a pending receive and a region when the provider goes, and so every chance to hold on to it. */
    private Task<Void> sleepOnAKeptBuffer(Station station) throws InterruptedException {
        Buffer buffer = station.domain.buffers().allocate(4096);
        kept.add(buffer);
        buffer.putLong(buffer.size() - 8, kept.size());
        if (station.endpoint instanceof Connections connections) {
            Connector connector =
                    new Connector(station.domain, station.info, station.queue, EndpointOptions.defaults());
            connector.join(connector).forEach(connections::add);
        }
        station.domain.register(buffer, Set.of(Access.REMOTE_WRITE));
        Operation receive = station.receive(null, 0, buffer);
        return Task.run("sleeper", () -> {
            receive.fails(ErrorCode.CANCELED, why);
            assertStopped(() -> station.runFor(Station.PATIENCE));
        });
    }

    /** A plain JVM, which sees each of our endpoints go. */
    private static Script partner(String provider) {
        return () -> {
            while (true) {
                Info info = entry(Entries.REGISTRY, provider, EndpointType.valueOf(Parent.receive()));
                try (Station station = Station.open(Entries.REGISTRY.openFabric(info), info, Station.CAPACITY)) {
                    new Conversation(station, Line.PARENT).outlivePeer();
                    station.assertSettled();
                }
                Parent.send("gone");
            }
        };
    }

    /** Returns the best entry, or one on loopback if there is any. */
    private static Info entry(FabricRegistry registry, String provider, EndpointType type) {
        Hints hints = Hints.builder().provider(provider).endpointType(type).build();
        return registry.find(hints).stream()
                .filter(info -> info.source()
                        .filter(source -> source.toString().contains("//127."))
                        .isPresent())
                .findFirst()
                .orElseGet(() -> registry.select(hints));
    }

    private void assertStopped(Script use) {
        assertThatThrownBy(use::run).isInstanceOf(ClosedException.class).hasMessageContaining(why);
    }
}
