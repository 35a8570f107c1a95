package org.fabric.itest.cuda;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.ClosedException;
import org.fabric.api.CompletionQueue;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Settings;
import org.fabric.cuda.CudaRuntime;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Parent;
import org.fabric.prov.shm.ShmProvider;
import org.fabric.prov.tcp.TcpProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Device memory while things come and go under its transfers: the runtime, shm, a sender, and a receive. */
class DeviceLifeOnEmulator {
    private static final int LENGTH = 24 << 20;
    private static final int PREFETCHED = 60_000;

    @RegisterExtension
    final Children children = new Children();

    private final List<Runnable> stopActions = new ArrayList<>();
    private final DeviceRuntime runtime = stoppable();
    private final FabricProvider shm = new ShmProvider();
    private final FabricProvider tcp = new TcpProvider();
    private final List<Station> stations = new ArrayList<>();

    /** How each operation has ended, by its context: "ok", or the name of its error. */
    private final Map<Object, String> outcomes = new HashMap<>();

    @AfterEach
    void close() {
        stations.forEach(station -> station.fabric.close());
        stopActions.forEach(Runnable::run);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void stoppingTheRuntimeCancelsItsTransfersFreesEverythingAndLeavesHostMemoryWorking(boolean throughShm) {
        Map<String, Long> before = live();
        Station sender = new Station(throughShm, false);
        Station receiver = new Station(throughShm, false);
        Buffer target = receiver.device(new byte[LENGTH]);
        receiver.receive(target, "receive");
        sender.send(receiver, sender.device(noise(LENGTH)), "send");
        pollUntil(() -> receiver.count("hmem.staged.to_device.bytes") > 0);

        stopActions.forEach(Runnable::run);
        stopActions.clear();

        assertThat(live()).isEqualTo(before);
        assertThatThrownBy(() -> target.getByte(0)).isInstanceOf(ClosedException.class);
        assertThatThrownBy(() -> sender.device(new byte[1])).hasMessageContaining("CUDA was stopped");
        byte[] bytes = new byte[8];
        receiver.receive(receiver.domain.buffers().wrap(bytes), "host receive");
        sender.send(receiver, sender.domain.buffers().wrap(noise(8)), "host send");
        pollUntil(() -> outcomes.size() == 4);
        assertThat(outcomes)
                .containsEntry("send", ErrorCode.CANCELED.name())
                .containsEntry("receive", ErrorCode.CANCELED.name())
                .containsEntry("host send", "ok");
        assertThat(bytes).isEqualTo(noise(8));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void handOverResumesMessagesOfEverySize(boolean peerToPeer) throws Exception {
        Station sender = new Station(true, peerToPeer);
        Station receiver = new Station(true, peerToPeer);
        List<Integer> lengths = List.of(LENGTH, 8, 12_000, PREFETCHED, 1 << 20);
        List<Buffer> targets = lengths.stream()
                .map(length -> receiver.device(new byte[length]))
                .toList();
        receiver.receive(targets.get(0), "receive 0");
        lengths.forEach(length -> sender.send(receiver, sender.device(noise(length)), length));
        pollUntil(() -> receiver.count("hmem.staged.to_device.bytes") + receiver.count("hmem.ipc.copied.bytes") > 0);

        Method stop = shm.getClass().getDeclaredMethod("deactivate");
        stop.setAccessible(true);
        stop.invoke(shm);

        for (int i = 1; i < targets.size(); i++) {
            receiver.receive(targets.get(i), "receive " + i);
        }
        pollUntil(() -> outcomes.size() == 2 * lengths.size());
        assertThat(outcomes.values()).containsOnly("ok");
        targets.forEach(target -> assertHolds(target, noise((int) target.size())));
    }

    @Test
    void prefetchedMessageReachesTheDevice() {
        Station sender = new Station(true, true);
        Station receiver = new Station(true, true);
        sender.send(receiver, sender.device(noise(PREFETCHED)), "send");
        pollUntil(() -> outcomes.containsKey("send"));

        Buffer target = receiver.device(new byte[PREFETCHED]);
        receiver.receive(target, "receive");
        pollUntil(() -> outcomes.containsKey("receive"));
        assertHolds(target, noise(PREFETCHED));
    }

    /** The bytes that have come move from one device buffer to the host, and on to another. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void stalledSenderLosesItsReceiveAndFinishesInTheNext(boolean throughShm) {
        Station stalled = new Station(throughShm, false);
        Station other = new Station(throughShm, false);
        Station receiver = new Station(throughShm, false);
        Buffer first = receiver.device(new byte[LENGTH]);
        Buffer second = receiver.device(new byte[LENGTH]);
        receiver.receive(first, "first");
        stalled.send(receiver, stalled.device(noise(LENGTH)), "long");
        pollUntil(() -> receiver.count("hmem.staged.to_device.bytes") > 0);

        stalled.paused = true;
        other.send(receiver, other.device(noise(8)), "short");
        pollUntil(() -> outcomes.containsKey("first"));
        receiver.receive(second, "second");
        stalled.paused = false;
        pollUntil(() -> outcomes.size() == 4);

        assertThat(outcomes.values()).containsOnly("ok");
        assertThat(receiver.count("reclaimed.receives")).isOne();
        assertHolds(first, noise(8));
        assertHolds(second, noise(LENGTH));
    }

    @Test
    void futuresTakeDeviceMemoryAndPassItOnFromAReceiveThatWasGivenUp() throws Exception {
        try (AsyncEndpoint endpoint = openShm();
                Buffer source = endpoint.domain().buffers().allocateDevice(0, PREFETCHED);
                Buffer first = endpoint.domain().buffers().allocateDevice(0, PREFETCHED);
                Buffer second = endpoint.domain().buffers().allocateDevice(0, PREFETCHED)) {
            Peer self = endpoint.peers().insert(endpoint.address());
            source.put(0, noise(PREFETCHED));
            CompletableFuture<Message> dropped = endpoint.receive(null, 1, 0, first.span());
            CompletableFuture<Void> sent = endpoint.send(self, 1, source.span());
            CompletableFuture<Message> taken =
                    dropped.cancel(false) ? endpoint.receive(null, 1, 0, second.span()) : dropped;

            assertThat(taken.get(20, SECONDS).bytes()).isEqualTo(noise(PREFETCHED));
            assertThat(taken.get().content().buffer().isDevice()).isTrue();
            sent.get(20, SECONDS);
        }
    }

    @Test
    void memoryThatAStuckPeerHasOpenIsFreedWhenThatPeerDies() throws Exception {
        Script receiver = () -> {
            AsyncEndpoint endpoint = openShm();
            Buffer target = endpoint.domain().buffers().allocateDevice(0, PREFETCHED);
            Parent.send(endpoint.address().toString());
            endpoint.receive(null, 1, 0, target.span()).get();
            Parent.receive();
        };
        ChildJvm child = receiver.start(children.running(Script.Runner.class));
        try (AsyncEndpoint endpoint = openShm()) {
            Peer peer = endpoint.peers().insert(Address.parse(child.receive(Duration.ofSeconds(50))));
            long allocations = CudaSim.live("allocation");
            try (Buffer source = endpoint.domain().buffers().allocateDevice(0, PREFETCHED)) {
                endpoint.send(peer, 1, source.span()).get(20, SECONDS);
                child.pause();
            }
            assertThat(CudaSim.live("allocation")).isEqualTo(allocations + 1);

            child.close();
            pollUntil(() -> CudaSim.live("allocation") == allocations);
        }
    }

    private static AsyncEndpoint openShm() {
        return FabricRegistry.load()
                .openAsyncEndpoint(Hints.builder()
                        .provider("shm")
                        .caps(Set.of(Capability.HMEM))
                        .build());
    }

    private void pollUntil(BooleanSupplier condition) {
        long deadline = System.nanoTime() + SECONDS.toNanos(20);
        while (!condition.getAsBoolean()) {
            assertThat(System.nanoTime() - deadline).as("with %s", outcomes).isNegative();
            stations.forEach(Station::poll);
        }
    }

    private static void assertHolds(Buffer buffer, byte[] start) {
        byte[] bytes = new byte[start.length];
        buffer.get(0, bytes);
        assertThat(Arrays.mismatch(bytes, start)).isEqualTo(-1);
    }

    private static byte[] noise(int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(length).nextBytes(bytes);
        return bytes;
    }

    private static Map<String, Long> live() {
        Map<String, Long> counts = new HashMap<>();
        Stream.of("allocation", "mapping", "pin", "stream").forEach(kind -> counts.put(kind, CudaSim.live(kind)));
        return counts;
    }

    /** Returns the CUDA runtime, but with this test in the place of the framework that stops it. */
    private DeviceRuntime stoppable() {
        DeviceRuntime cuda = new CudaRuntime();
        return (DeviceRuntime) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {DeviceRuntime.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("onStop")) {
                        return stopActions.add((Runnable) arguments[0]);
                    }
                    try {
                        return method.invoke(cuda, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    /** A tcp endpoint on loopback, in a domain of its own. */
    private final class Station {
        final Fabric fabric;
        final Domain domain;
        boolean paused;

        private final AddressVector peers;
        private final CompletionQueue queue;
        private final RdmEndpoint endpoint;

        Station(boolean throughShm, boolean peerToPeer) {
            Settings settings = Settings.overriding(Map.of(
                    "FI_TCP_IFACE", "lo",
                    "FI_TCP_ENABLE_SHM_TRANSFER", String.valueOf(throughShm),
                    "FI_HMEM_DISABLE_P2P", String.valueOf(!peerToPeer)));
            tcp.usePeers(List.of(shm));
            Info info = tcp.offers(Hints.any(), settings, runtime).entries().stream()
                    .filter(entry -> entry.endpointType() == EndpointType.RDM)
                    .findFirst()
                    .orElseThrow();
            fabric = tcp.openFabric(info, settings, runtime);
            domain = fabric.openDomain(info);
            peers = domain.openAddressVector();
            queue = domain.openCompletionQueue(64);
            endpoint = domain.openRdmEndpoint(info, peers, queue);
            stations.add(this);
        }

        Buffer device(byte[] bytes) {
            Buffer buffer = domain.buffers().allocateDevice(0, bytes.length);
            buffer.put(0, bytes);
            return buffer;
        }

        void send(Station to, Buffer buffer, Object context) {
            Peer peer = peers.insert(to.endpoint.address());
            pollUntil(() -> endpoint.sendTagged(peer, 1, buffer, 0, buffer.size(), context));
        }

        void receive(Buffer buffer, Object context) {
            pollUntil(() -> endpoint.receiveTagged(null, 1, 0, buffer, 0, buffer.size(), ReceiveFlags.NONE, context));
        }

        long count(String name) {
            return endpoint.statistics().get(name);
        }

        void poll() {
            if (!paused) {
                queue.poll(done -> outcomes.put(done.context(), done.failed() ? String.valueOf(done.error()) : "ok"));
            }
        }
    }
}
