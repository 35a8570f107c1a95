package org.fabric.prov.verbs.rxm;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Datatype;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.verbs.sim.SimHost;
import org.fabric.prov.verbs.sim.SimNetwork;
import org.fabric.prov.verbs.sim.SimOperation;

/**
 * Random traffic in both directions between two simulated hosts: messages of every protocol, reads, writes and atomics, in
 * every kind of memory. It checks that whatever has succeeded has the right bytes, and a test says what else may happen.
 */
final class Workload {
    static final int SEGMENTED_LIMIT = 48 << 10;

    private static final int[] LENGTHS = {
        0, 8, 8, 8, 100, 4096, 4097, 16_360, 16_384, 16_385, SEGMENTED_LIMIT, SEGMENTED_LIMIT + 1, 70_000, 300_000
    };
    private static final byte[] NOISE = new byte[1 << 19];

    static {
        new Random(0).nextBytes(NOISE);
    }

    final List<Exchange> exchanges = new ArrayList<>();

    private final SimNetwork network;
    private final Random random;
    private final List<SimHost> hosts;
    /** What starts the receives that have been put off. */
    private final List<Runnable> lateReceives = new ArrayList<>();

    private final Buffer counter;
    private final RemoteRegion counterRegion;
    private final boolean badKeys;

    enum Kind {
        MESSAGE,
        WRITE,
        READ,
        ATOMIC
    }

    /** One operation, with the receive or the region at its other end. */
    static final class Exchange {
        Kind kind;
        int number;
        SimHost from;
        SimHost to;
        byte[] bytes;
        Buffer local;
        Buffer remote;
        /** It is null for an inject. */
        SimOperation operation;

        SimOperation receive;
        boolean hasData;
        boolean hasBadKey;
        boolean localClosed;
        boolean remoteClosed;
        /** How often the bytes of a write of 8 have appeared at the target, which clears them each time. */
        int sightings;

        boolean isSpoiled() {
            return hasBadKey || localClosed || remoteClosed;
        }

        @Override
        public String toString() {
            return "%s %d of %d bytes: %s, %s".formatted(kind, number, bytes.length, operation, receive);
        }
    }

    Workload(SimNetwork network, SimHost first, SimHost second, boolean badKeys) {
        this.network = network;
        this.badKeys = badKeys;
        random = network.random;
        hosts = List.of(first, second);
        first.peer(second);
        second.peer(first);
        counter = second.direct(new byte[Long.BYTES]);
        counterRegion = second.expose(counter).remote();
    }

    /** Starts so many operations over a while, and calls a disturbance between the network's steps. */
    void run(int count, Runnable disturbance) {
        while (exchanges.size() < count || !lateReceives.isEmpty()) {
            for (int burst = random.nextInt(4) == 0 ? random.nextInt(12) : 0;
                    burst > 0 && exchanges.size() < count;
                    burst--) {
                startExchange();
            }
            if (!lateReceives.isEmpty() && random.nextInt(3) == 0) {
                lateReceives.remove(random.nextInt(lateReceives.size())).run();
            }
            disturbance.run();
            network.step();
            watchWrites();
        }
        network.runUntil(() -> {
            watchWrites();
            return exchanges.stream().allMatch(each -> each.operation == null || each.operation.hasEnded());
        });
        network.runFor(Duration.ofSeconds(1));
        watchWrites();
        exchanges.forEach(Workload::check);
        checkAtomics();
    }

    /** Closes a buffer of one of the latest operations, which may be under way. */
    void closeABuffer() {
        if (exchanges.isEmpty()) {
            return;
        }
        Exchange victim = exchanges.get(Math.max(0, exchanges.size() - 1 - random.nextInt(10)));
        if (victim.kind != Kind.ATOMIC && random.nextBoolean()) {
            victim.localClosed = true;
            victim.local.close();
        } else if (victim.kind != Kind.ATOMIC && victim.remote != null) {
            victim.remoteClosed = true;
            victim.remote.close();
            if (victim.kind == Kind.MESSAGE) {
                // The receive may not have matched, and a long message would then wait for ever.
                victim.to.receive(null, victim.number, victim.to.heap(victim.bytes));
            }
        }
    }

    private void startExchange() {
        Exchange exchange = new Exchange();
        exchange.kind = random.nextBoolean() ? Kind.MESSAGE : Kind.values()[random.nextInt(Kind.values().length)];
        exchange.number = exchanges.size();
        int side = exchange.kind == Kind.ATOMIC ? 0 : random.nextInt(2);
        exchange.from = hosts.get(side);
        exchange.to = hosts.get(1 - side);
        int start = random.nextInt(NOISE.length - LENGTHS[LENGTHS.length - 1]);
        exchange.bytes = Arrays.copyOfRange(NOISE, start, start + LENGTHS[random.nextInt(LENGTHS.length)]);
        exchange.hasData = exchange.kind != Kind.READ && random.nextInt(4) == 0;
        exchanges.add(exchange);
        switch (exchange.kind) {
            case MESSAGE -> startMessage(exchange);
            case WRITE, READ -> startAccess(exchange);
            case ATOMIC -> startAtomic(exchange);
        }
    }

    private void startMessage(Exchange message) {
        Runnable receive = () -> {
            message.remote = memory(message.to, new byte[message.bytes.length]);
            message.receive = message.to.start(
                    "a receive",
                    context -> message.to.endpoint.receiveTagged(
                            null, message.number, 0, spans(message.remote), ReceiveFlags.NONE, context));
        };
        if (random.nextBoolean()) {
            receive.run();
        } else {
            lateReceives.add(receive);
        }
        RdmEndpoint endpoint = message.from.endpoint;
        Peer peer = message.from.peer(message.to);
        message.local =
                random.nextInt(8) == 0 ? message.from.readOnly(message.bytes) : memory(message.from, message.bytes);
        boolean injects = message.bytes.length <= RxmTransport.MAX_SHORT_BYTES && !message.hasData && !peer.hasFailed();
        if (injects
                && random.nextBoolean()
                && endpoint.injectTagged(peer, message.number, message.local, 0, message.bytes.length)) {
            return;
        }
        TransmitFlags plain = random.nextInt(4) == 0 ? TransmitFlags.DELIVERY_COMPLETE : TransmitFlags.NONE;
        TransmitFlags flags = message.hasData ? TransmitFlags.REMOTE_DATA : plain;
        message.operation = message.from.start(
                "a send",
                context -> endpoint.sendTagged(
                        peer, message.number, spans(message.local), flags, message.number, context));
    }

    private void startAccess(Exchange access) {
        boolean isWrite = access.kind == Kind.WRITE;
        byte[] blank = new byte[access.bytes.length];
        access.local = memory(access.from, isWrite ? access.bytes : blank);
        access.remote = access.to.direct(isWrite ? blank : access.bytes);
        RemoteRegion good = access.to.expose(access.remote).remote();
        access.hasBadKey = badKeys && random.nextInt(8) == 0;
        RemoteRegion region = access.hasBadKey ? new RemoteRegion(good.base(), 7, good.length()) : good;
        RdmEndpoint endpoint = access.from.endpoint;
        Peer peer = access.from.peer(access.to);
        TransmitFlags flags = access.hasData ? TransmitFlags.REMOTE_DATA : TransmitFlags.NONE;
        access.operation = access.from.start(
                "an access",
                context -> isWrite
                        ? endpoint.write(peer, spans(access.local), region, 0, flags, access.number, context)
                        : endpoint.read(peer, spans(access.local), region, 0, flags, context));
    }

    private void startAtomic(Exchange atomic) {
        atomic.local = atomic.from.heap(new byte[2 * Long.BYTES]);
        atomic.local.putLong(0, 1);
        atomic.operation = atomic.from.start(
                "an increment",
                context -> atomic.from.endpoint.fetchAtomic(
                        atomic.from.peer(atomic.to),
                        AtomicOp.SUM,
                        Datatype.INT64,
                        atomic.local.span(0, Long.BYTES),
                        atomic.local.span(Long.BYTES, Long.BYTES),
                        counterRegion,
                        0,
                        TransmitFlags.NONE,
                        context));
    }

    private Buffer memory(SimHost host, byte[] content) {
        return random.nextInt(4) == 0 ? host.heap(content) : host.direct(content);
    }

    /** Returns a buffer's content as one span or, if it is long, sometimes as two. */
    private List<Span> spans(Buffer buffer) {
        long length = buffer.size() - 1;
        if (length <= Long.BYTES || random.nextInt(4) != 0) {
            return List.of(buffer.span(0, length));
        }
        long cut = random.nextLong(length);
        return List.of(buffer.span(0, cut), buffer.span(cut, length - cut));
    }

    private void watchWrites() {
        for (Exchange each : exchanges) {
            if (isWatched(each) && each.remote.getLong(0) != 0) {
                assertThat(SimHost.content(each.remote)).as("%s", each).isEqualTo(each.bytes);
                each.remote.putLong(0, 0);
                each.sightings++;
            }
        }
    }

    private static boolean isWatched(Exchange exchange) {
        return exchange.kind == Kind.WRITE && exchange.bytes.length == Long.BYTES && !exchange.remoteClosed;
    }

    private static void check(Exchange exchange) {
        boolean succeeded = exchange.operation != null && exchange.operation.hasSucceeded();
        if (exchange.kind == Kind.MESSAGE) {
            checkMessage(exchange, succeeded);
        } else if (exchange.hasBadKey && exchange.bytes.length > 0) {
            assertThat(succeeded)
                    .as("%s has succeeded with a bad key", exchange)
                    .isFalse();
        } else if (exchange.kind == Kind.READ && succeeded && !exchange.localClosed) {
            assertBytes(exchange, exchange.local);
        } else if (exchange.kind == Kind.WRITE) {
            checkWrite(exchange, succeeded);
        }
    }

    private static void checkMessage(Exchange message, boolean sent) {
        if (message.remoteClosed) {
            return;
        }
        boolean surelyInjected = message.operation == null && message.from.faults.isEmpty();
        if (sent || surelyInjected || message.receive.hasSucceeded()) {
            assertThat(message.receive.hasSucceeded())
                    .as("%s has arrived", message)
                    .isTrue();
            assertThat(message.receive.length()).isEqualTo(message.bytes.length);
            assertBytes(message, message.remote);
            if (message.hasData) {
                assertThat(message.receive.data()).isEqualTo(message.number);
            }
        }
    }

    private static void checkWrite(Exchange write, boolean succeeded) {
        if (isWatched(write)) {
            assertThat(write.sightings).as("how often %s was made", write).isBetween(succeeded ? 1 : 0, 1);
        } else if (succeeded && !write.remoteClosed) {
            assertBytes(write, write.remote);
        }
        assertThat(Collections.frequency(write.to.remoteWrites, (long) write.number))
                .as("reports of %s", write)
                .isBetween(succeeded && write.hasData ? 1 : 0, write.hasData ? 1 : 0);
    }

    /** Atomics apply in order and at most once, so those that succeed fetch 0, 1, 2 and so on. */
    private void checkAtomics() {
        List<Exchange> atomics =
                exchanges.stream().filter(each -> each.kind == Kind.ATOMIC).toList();
        long succeeded = 0;
        for (Exchange atomic : atomics) {
            if (atomic.operation.hasSucceeded()) {
                assertThat(atomic.local.getLong(Long.BYTES)).as("%s", atomic).isEqualTo(succeeded++);
            }
        }
        assertThat(counter.getLong(0)).isBetween(succeeded, (long) atomics.size());
    }

    private static void assertBytes(Exchange exchange, Buffer buffer) {
        assertThat(Arrays.mismatch(SimHost.content(buffer), exchange.bytes))
                .as("the first wrong byte of %s", exchange)
                .isEqualTo(-1);
    }
}
