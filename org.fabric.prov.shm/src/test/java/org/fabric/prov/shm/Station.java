package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.Settings;
import org.fabric.util.memory.HostBuffer;

/** An endpoint with everything that it needs, in a domain of its own. */
final class Station implements AutoCloseable {
    final Fabric fabric;
    final Domain domain;
    final CompletionQueue queue;
    final AddressVector peers;
    final RdmEndpoint endpoint;
    final List<Ended> ended = new ArrayList<>();

    record Ended(
            Completion.Kind kind,
            Object context,
            Peer peer,
            long length,
            ErrorCode error,
            String message,
            Buffer allocated) {}

    Station(FabricProvider provider, Hints hints, Settings settings) {
        Info info = provider.offers(hints, settings).entries().get(0);
        fabric = provider.openFabric(info, settings);
        try {
            domain = fabric.openDomain(info);
            queue = domain.openCompletionQueue(1024);
            peers = domain.openAddressVector();
            endpoint = domain.openRdmEndpoint(info, peers, queue);
        } catch (FabricException e) {
            fabric.close();
            throw e;
        }
    }

    static Station on(Path directory, String... namesAndValues) {
        return new Station(new ShmProvider(), Hints.any(), settings(directory, namesAndValues));
    }

    static Settings settings(Path directory, String... namesAndValues) {
        Map<String, String> values =
                new HashMap<>(Map.of("FI_SHM_DIR", directory.resolve("names").toString(), "FI_LINGER_MS", "0"));
        for (int i = 0; i < namesAndValues.length; i += 2) {
            values.put(namesAndValues[i], namesAndValues[i + 1]);
        }
        return Settings.overriding(values);
    }

    static byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    static byte[] contentOf(Buffer buffer) {
        byte[] bytes = new byte[(int) buffer.size()];
        buffer.get(0, bytes);
        return bytes;
    }

    Buffer direct(byte[] content) {
        return domain.buffers().wrap(ByteBuffer.allocateDirect(content.length).put(0, content));
    }

    /** Treats buffers as if they had carried enough to be vetted. */
    static void vetForLibc(Buffer... buffers) {
        for (Buffer buffer : buffers) {
            HostBuffer.of(buffer).countMoved(Long.MAX_VALUE);
        }
    }

    Peer insert(Station other) {
        return peers.insert(other.endpoint.address());
    }

    long statistic(String name) {
        return endpoint.statistics().get(name);
    }

    void poll() {
        queue.poll(c -> ended.add(
                new Ended(c.kind(), c.context(), c.peer(), c.length(), c.error(), c.errorMessage(), c.allocated())));
    }

    /** Polls this station and the others until a condition holds. */
    void pollUntil(BooleanSupplier condition, Station... others) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            assertThat(System.nanoTime() - start)
                    .as("the wait, with %s ended", ended)
                    .isLessThan(TimeUnit.SECONDS.toNanos(20));
            poll();
            Stream.of(others).forEach(Station::poll);
        }
    }

    /** Polls until the operation with this context has ended. */
    Ended await(Object context, Station... others) {
        pollUntil(() -> ended.stream().anyMatch(e -> context.equals(e.context())), others);
        Ended found = ended.stream()
                .filter(e -> context.equals(e.context()))
                .findFirst()
                .orElseThrow();
        ended.remove(found);
        return found;
    }

    /** Sends a message between two direct buffers, and checks that it arrives. */
    void sendTo(Station receiver, int length) {
        Buffer target = receiver.direct(new byte[length]);
        assertThat(receiver.endpoint.receiveTagged(Long.MIN_VALUE + 77, target, 0, length, "check in"))
                .isTrue();
        assertThat(endpoint.sendTagged(
                        insert(receiver), Long.MIN_VALUE + 77, direct(randomBytes(length)), 0, length, "check out"))
                .isTrue();
        assertThat(receiver.await("check in", this).message()).isEmpty();
        assertThat(await("check out", receiver).message()).isEmpty();
        assertThat(contentOf(target)).isEqualTo(randomBytes(length));
    }

    /** Sends messages until a condition holds. */
    void sendUntil(Station receiver, int length, BooleanSupplier condition) {
        Buffer source = direct(new byte[length]);
        Buffer target = receiver.direct(new byte[length]);
        Peer peer = insert(receiver);
        pollUntil(() -> {
            for (int i = 0; i < 16; i++) {
                assertThat(receiver.endpoint.receive(target, 0, length, "fill in"))
                        .isTrue();
                assertThat(endpoint.send(peer, source, 0, length, "fill out")).isTrue();
                assertThat(receiver.await("fill in", this).error()).isNull();
                assertThat(await("fill out", receiver).error()).isNull();
            }
            return condition.getAsBoolean();
        });
    }

    /** Sends messages up to the start of a trial of the bounce buffer, which then takes the next few MiB. */
    void sendUntilBounced(Station receiver, int length) {
        sendUntil(receiver, length, () -> statistic("shm.copies.bounced") > 0);
    }

    @Override
    public void close() {
        fabric.close();
    }
}
