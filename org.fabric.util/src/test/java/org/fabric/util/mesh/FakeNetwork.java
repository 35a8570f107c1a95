package org.fabric.util.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.AuthKey;
import org.fabric.api.Capability;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.Secrets;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;

/**
 * A provider whose endpoints are bare meshes on a network that exists only in memory. It has its own clock, and delivers
 * what is on its way in a seeded random order.
 */
final class FakeNetwork extends ToolkitProvider implements AutoCloseable {
    static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);

    private static final long STEP_NANOS = 1_000_000;
    private static final Info OFFER = Info.builder("fake", EndpointType.RDM)
            .fabricName("fake")
            .domainName("fake")
            .addressFormat(AddressFormat.SOCKADDR_IN)
            .caps(EnumSet.of(Capability.TAGGED, Capability.SEND, Capability.RECV))
            .maxMessageSize(1)
            .transmitQueueSize(64)
            .receiveQueueSize(64)
            .spanLimit(1)
            .supportsAuthKey(true)
            .build();

    final Random random;
    /** The endpoints that listen, by their addresses without secrets. Each answers at every host, as at a wildcard. */
    final Map<Address, FakeEndpoint> listeners = new HashMap<>();

    private final List<Runnable> inFlight = new ArrayList<>();
    private final List<FakeEndpoint> endpoints = new ArrayList<>();
    private final Fabric fabric;
    private final Domain domain;
    private Engine engine;
    private FakeEndpoint opening;
    // The clock wraps around in the first seconds of each test.
    private long nanoTime = Long.MAX_VALUE - 2_000_000_000L;

    FakeNetwork(long seed) {
        random = new Random(seed);
        fabric = openFabric(
                OFFER,
                Settings.overriding(Map.of(
                        "FI_LINGER_MS", "0", "FI_CONNECT_TIMEOUT_MS", String.valueOf(CONNECT_TIMEOUT.toMillis()))));
        domain = fabric.openDomain(OFFER);
    }

    /** Opens an endpoint that has a secret, and so admits only the callers that it knows or that know it. */
    FakeEndpoint open(int port) {
        return open(port, null);
    }

    FakeEndpoint open(int port, AuthKey key) {
        Address bound = address(port);
        return open(Secrets.forEndpoint(SocketAddresses.withPort(bound, 0), bound), key);
    }

    FakeEndpoint open(Address address) {
        return open(address, null);
    }

    FakeEndpoint open(Address address, AuthKey key) {
        opening = new FakeEndpoint(this, address);
        opening.open(domain, OFFER.toBuilder().authKey(key).build());
        endpoints.add(opening);
        listeners.put(address.withoutSecret(), opening);
        return opening;
    }

    static Address address(int port) {
        return SocketAddresses.of(new byte[] {127, 0, 0, 1}, port);
    }

    /** Puts something on its way. It happens at some later step. */
    void later(Runnable arrival) {
        inFlight.add(arrival);
    }

    void runFor(Duration time) {
        for (long end = nanoTime + time.toNanos(); end - nanoTime > 0; ) {
            step(end - nanoTime);
        }
    }

    /** Returns the time that it took. */
    Duration runUntil(BooleanSupplier condition) {
        long start = nanoTime;
        while (!condition.getAsBoolean()) {
            assertThat(Duration.ofNanos(nanoTime - start)).as("the wait").isLessThan(CONNECT_TIMEOUT.multipliedBy(3));
            step(CONNECT_TIMEOUT.toNanos());
        }
        return Duration.ofNanos(nanoTime - start);
    }

    /** Runs an action as a provider's own code would run, with the domain's lock held. */
    void locked(Runnable action) {
        engine.lock();
        try {
            action.run();
        } finally {
            engine.unlock();
        }
    }

    /** With nothing on its way, the clock jumps as far as the meshes allow a sleep, so a timer that they forget is missed. */
    private void step(long maxNanos) {
        locked(() -> {
            long sleep = inFlight.isEmpty() ? maxNanos : Math.min(maxNanos, STEP_NANOS);
            for (FakeEndpoint endpoint : endpoints) {
                sleep = Math.min(sleep, endpoint.prepareToSleep());
            }
            nanoTime += sleep;
            for (int left = 1 + inFlight.size() / 2; left > 0 && !inFlight.isEmpty(); left--) {
                Collections.swap(inFlight, random.nextInt(inFlight.size()), inFlight.size() - 1);
                inFlight.remove(inFlight.size() - 1).run();
            }
            endpoints.forEach(endpoint -> endpoint.tick(nanoTime));
        });
        endpoints.forEach(FakeEndpoint::poll);
    }

    @Override
    public String name() {
        return "fake";
    }

    @Override
    public int ranking() {
        return 0;
    }

    @Override
    public List<Setting<?>> settings() {
        return ToolkitSettings.declaredWith();
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        return Offers.of(List.of(OFFER));
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        return wanted -> new Device() {
            @Override
            public void open(Engine opened, BufferGate gate) {
                engine = opened;
            }

            @Override
            public Info offer() {
                return OFFER;
            }

            @Override
            public Clock clock() {
                return () -> nanoTime;
            }

            @Override
            public int maxAtomicBytes() {
                return 0;
            }

            @Override
            public Transport openTransport(TransportHost host) {
                return opening.attach(host);
            }
        };
    }

    @Override
    public void close() {
        fabric.close();
    }
}
