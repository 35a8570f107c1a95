package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.efa.Efa.introduce;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Completion;
import org.fabric.api.CompletionQueue;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Line;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.RmaChecks;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Slab;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What a real device does and the emulated one only on request: it forgets names, fails receives, and breaks. Senders
 * are still found and cannot be posed as, each fault is reported with its cause, and vanished hosts free their address
 * handles.
 */
class HardwareIT {
    private static final List<Integer> LENGTHS = List.of(8, 20_000, 100_000, 1 << 20);

    @RegisterExtension
    final Network network = new Network();

    @BeforeEach
    void useTheDevice() {
        network.shm(false);
    }

    /** The lag outlasts the test. */
    @ParameterizedTest(name = "the device reports GIDs: {0}")
    @ValueSource(ints = {0, 1})
    void senderIsFoundAlthoughItsHandleIsNew(int gids) throws Exception {
        network.set("EFA_SIM_AH_LAG_MS", 600_000).set("EFA_SIM_SGID", gids);
        Team.play(network.hosts("a"), team -> {
            Station near = team.open();
            Station far = team.keep(near.sibling());
            Peer there = near.peers.insert(far.endpoint.address());
            Peer here = far.peers.insert(near.endpoint.address());
            for (int length : LENGTHS) {
                Operation send = near.send(there, 1, length, TransmitFlags.DELIVERY_COMPLETE);
                far.receive(here, 1, length).delivers(1, length);
                send.succeeds();
            }
            assertThat(Efa.count(near, "efa.packets.dropped") + Efa.count(far, "efa.packets.dropped"))
                    .isZero();
        });
    }

    @Test
    void senderInCIsFoundAlthoughItsHandleIsNew() throws Exception {
        Command program = network.cPeer("b");
        String memory = network.file("memory").toString();
        network.set("EFA_SIM_AH_LAG_MS", 600_000);
        Team.play(network.hosts("a"), team -> {
            CPeer c = new CPeer(team.open(), program, Path.of(memory));
            for (int length : LENGTHS) {
                RmaChecks.exchangeWithDelivery(c, length);
                RmaChecks.accessTheirMemory(c, length);
            }
        });
    }

    /** The impostor has the same queue pair's number on another host, of which the device knows nothing. */
    @ParameterizedTest(name = "the device reports GIDs: {0}")
    @ValueSource(ints = {0, 1})
    void anotherHostCannotPoseAsAPeerOrEndItsLink(int gids) throws Exception {
        network.set("EFA_SIM_SGID", gids);
        Team.play(network.hosts("a", "b"), team -> {
            Station genuine = team.rank == 0 ? team.open() : null;
            if (team.rank == 0) {
                Station station = team.keep(genuine.sibling());
                Peer peer = introduce(genuine, station);
                team.share(genuine.endpoint.address() + " " + station.endpoint.address());
                station.runUntil("the forgeries", () -> Efa.count(station, "efa.packets.dropped") == 4);
                assertThat(station.endpoint.statistics()).containsEntry("efa.peers.failed", 0L);
                Operation send = genuine.send(peer, 1, 8);
                station.receive(null, Station.ANY, 8).delivers(1, 8);
                send.succeeds();
                team.meet();
            } else {
                String[] addresses = team.share("").get(0).split(" ", -1);
                try (Adapter adapter = RawPeer.openAdapter()) {
                    pose(
                            adapter,
                            RawAddress.of(Address.parse(addresses[0])),
                            RawAddress.of(Address.parse(addresses[1])));
                    team.meet();
                }
            }
        });
    }

    @Test
    void datagramNamesItsSenderAlthoughItsHandleIsNew() throws Exception {
        network.set("EFA_SIM_AH_LAG_MS", 600_000);
        Team.play(network.hosts("a"), team -> {
            try (Loopback loop = new Loopback()) {
                assertThat(loop.endpoint.receive(loop.buffer, 0, 8, null)).isTrue();
                loop.send();
                assertThat(List.of(loop.next(), loop.next())).containsOnly("SEND", "RECEIVE from itself");
            }
        });
    }

    @Test
    void failedReceiveIsReportedAndTheEndpointGoesOn() throws Exception {
        playWithFaults(team -> {
            Station station = team.open();
            Station unlucky = team.keep(station.sibling());
            Peer target = introduce(unlucky, station);
            Fault.BAD_RECEIVES.strike(station.endpoint.address(), 1);
            unlucky.send(target, 1, 8).fails(ErrorCode.REMOTE_IO_ERROR, "failed the receive");
            expectFault(station, "a receive failed");

            introduce(team.keep(station.sibling()), station);
        });
    }

    @Test
    void portThatIsDownIsNamedAndCostsOnlyThePeersInUse() throws Exception {
        playWithFaults(team -> {
            Station station = team.open();
            Peer used = introduce(station, team.keep(station.sibling()));
            Peer idle = introduce(station, team.keep(station.sibling()));
            Fault.PORT_DOWN.strike(station.endpoint.address(), 0);
            station.runFor(Duration.ofMillis(20));
            station.send(used, 1, 8).fails(ErrorCode.PEER_GONE, "the port of efa_0 is down");
            Fault.PORT_UP.strike(station.endpoint.address(), 0);
            station.send(idle, 1, 8, TransmitFlags.DELIVERY_COMPLETE).succeeds();
        });
    }

    @Test
    void queuePairThatHasStoppedEndsEverythingWithTheCause() throws Exception {
        playWithFaults(team -> {
            outlive(team, Fault.QP_ERROR, "IBV_WC_WR_FLUSH_ERR");
            outlive(team, Fault.QP_FATAL, "IBV_EVENT_QP_FATAL");
            outlive(team, Fault.DEVICE_FATAL, "IBV_EVENT_DEVICE_FATAL");
        });
    }

    @Test
    void datagramEndpointReportsAStoppedQueuePairOnce() throws Exception {
        playWithFaults(team -> {
            try (Loopback loop = new Loopback()) {
                Fault.QP_ERROR.strike(loop.endpoint.address(), 0);
                assertThat(loop.next()).startsWith("FAULT").contains("IBV_WC_WR_FLUSH_ERR");
                loop.send();
                assertThat(loop.next()).startsWith("SEND").contains("IBV_WC_WR_FLUSH_ERR");
            }
        });
    }

    /** The device has room for three handles, and each of the silent hosts needs one. */
    @Test
    void vanishedHostsGiveTheirAddressHandlesBack() throws Exception {
        network.set("FI_EFA_PEER_TIMEOUT_MS", 500);
        List<ChildJvm> hosts = new ArrayList<>();
        for (String host : List.of("b", "c", "d")) {
            Script script = HardwareIT::greetAndWait;
            hosts.add(script.start(network.on(host)));
        }
        Script script = HardwareIT::outliveThreeHosts;
        ChildJvm survivor =
                script.start(network.on("a").environment("EFA_SIM_MAX_AH", 3).environment("EFA_SIM_TIMEOUT_MS", 300));
        String address = survivor.receive();
        for (ChildJvm host : hosts) {
            host.send(address);
            survivor.send(host.receive());
            assertThat(survivor.receive()).isEqualTo("greeted");
            host.pause();
        }
        survivor.send("vanished");
        assertThat(survivor.awaitExit()).as(survivor::output).isZero();
    }

    private static void pose(Adapter adapter, RawAddress genuine, RawAddress target) {
        EfaQueuePair queuePair = adapter.openReliable(32, 32);
        assertThat(queuePair.address().queuePair()).isEqualTo(genuine.queuePair());
        List<Packet> forgeries = List.of(
                new Packet()
                        .reset(PacketType.EAGER_RTM)
                        .withTag(true, 7)
                        .set(Field.MESSAGE_ID, 1)
                        .from(genuine, false),
                new Packet()
                        .reset(PacketType.EAGER_RTM)
                        .withTag(true, 7)
                        .set(Field.MESSAGE_ID, 1)
                        .from(genuine, true),
                new Packet().reset(PacketType.GOODBYE).from(genuine, true));
        Slab pool = adapter.openPool(4, adapter.info().packetBytes());
        Destination destination = adapter.destination(target);
        for (int i = 0; i < forgeries.size(); i++) {
            queuePair.send(i, destination, pool, i, forgeries.get(i).write(pool.bytes(), pool.index(i)));
        }
        // An empty packet breaks the protocol.
        queuePair.send(3, destination, pool, 3, 0);
    }

    private static void greetAndWait() throws InterruptedException {
        Station station = Efa.open();
        station.send(station.insert(Parent.receive()), 1, 8).succeeds();
        Parent.send(station.endpoint.address().toString());
        Parent.receive();
    }

    private static void outliveThreeHosts() throws IOException, InterruptedException {
        Station station = Efa.open();
        Parent.send(station.endpoint.address().toString());
        List<Peer> peers = new ArrayList<>();
        for (int host = 0; host < 3; host++) {
            String address = station.hear(Line.PARENT);
            if (host < 2) {
                peers.add(station.insert(address));
            }
            station.receive(null, 1, 8).delivers(1, 8);
            station.runFor(Duration.ofMillis(50));
            Parent.send("greeted");
        }
        Parent.receive();
        // One is found gone as it is needed, one as it is removed, and the stranger by its silence.
        station.peers.remove(peers.get(1));
        station.receive(peers.get(0), 1, 8).findsThePeerGone();
        station.runUntil("all to be given up", () -> Efa.count(station, "efa.peers.failed") == 3);
        while (Ledger.held().stream().anyMatch(item -> item.kind().equals("ah"))) {
            station.runFor(Duration.ofMillis(50));
        }

        introduce(station.sibling(), station);
        RawAddress own = RawAddress.of(station.endpoint.address());
        RawAddress nowhere = new RawAddress(new Gid(own.gid().high(), 1), 0, 1);
        station.send(station.peers.insert(nowhere.toAddress()), 1, 8).fails(ErrorCode.PEER_GONE, "never answered");
    }

    private static void outlive(Team team, Fault fault, String cause) throws Exception {
        Station station = team.open();
        Station other = team.open();
        Peer peer = station.peers.insert(other.endpoint.address());
        other.send(other.peers.insert(station.endpoint.address()), 1, 8).succeeds();
        List<Operation> pending = new ArrayList<>(List.of(station.send(peer, 2, 100_000), station.receive(peer, 2, 8)));

        fault.strike(station.endpoint.address(), 0);
        expectFault(station, cause);
        pending.add(station.send(peer, 3, 8));
        pending.add(station.send(station.peers.insert(station.endpoint.address()), 3, 8));
        pending.add(station.receive(peer, 3, 8));
        for (Operation operation : pending) {
            operation.fails(fault == Fault.DEVICE_FATAL ? ErrorCode.NO_DEVICE : ErrorCode.IO_ERROR, cause);
        }
        station.receive(null, 1, 8).delivers(1, 8);
        team.drop(station);
        team.drop(other);
    }

    private void playWithFaults(Team.Part part) throws Exception {
        Team.play(List.of(network.on("a").environment(Fault.VARIABLE, network.file("faults"))), part);
    }

    private static void expectFault(Station station, String text) throws InterruptedException {
        assertThat(Efa.nextFault(station)).contains(text);
    }

    /** A datagram endpoint that is its own peer. */
    private static final class Loopback implements AutoCloseable {
        final DgramEndpoint endpoint;
        final Buffer buffer;

        private final Fabric fabric;
        private final CompletionQueue queue;
        private final Peer self;
        private final Queue<String> completions = new ArrayDeque<>();

        Loopback() {
            Info info = Efa.registry()
                    .select(Hints.builder()
                            .provider("efa")
                            .endpointType(EndpointType.DGRAM)
                            .caps(Set.of(Capability.MSG, Capability.SOURCE))
                            .build());
            fabric = Efa.registry().openFabric(info);
            Domain domain = fabric.openDomain(info);
            AddressVector peers = domain.openAddressVector();
            queue = domain.openCompletionQueue(16);
            endpoint = domain.openDgramEndpoint(info, peers, queue);
            self = peers.insert(endpoint.address());
            buffer = domain.buffers().allocate(16);
        }

        void send() {
            assertThat(endpoint.send(self, buffer, 8, 8, null)).isTrue();
        }

        /** Describes the next completion. */
        String next() throws InterruptedException {
            while (completions.isEmpty()) {
                queue.await(this::describe, Station.PATIENCE);
            }
            return completions.remove();
        }

        @Override
        public void close() {
            fabric.close();
        }

        private void describe(Completion completion) {
            boolean named = completion.kind() == Completion.Kind.RECEIVE && self.equals(completion.peer());
            completions.add(completion.kind()
                    + (named ? " from itself" : "")
                    + (completion.failed() ? ": " + completion.errorMessage() : ""));
        }
    }
}
