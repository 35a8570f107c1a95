package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.EndpointType.RDM;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Many peers at once, and many one after another. Insertion and removal leave nothing behind.
 */
class ScaleIT {
    private static final int PEERS = Soak.costly(1024, 1024);
    private static final int CYCLES = Soak.costly(1000, 10_000);

    /** Less than the cycles would leave behind, if each kept so much as an address. */
    private static final long HEAP_SLACK = 64 << 10;

    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry(on = RDM)
    void oneEndpointTalksWith1024PeersAndSeesThemAllDie(Entry entry) throws Exception {
        Station hub = stage.open(entry);
        Footprint before = Footprint.now();
        String address = hub.endpoint.address().toString();
        ChildJvm crowd = stage.start(() -> answerFromManyEndpoints(entry.open(), address));
        List<Peer> peers =
                Stream.of(crowd.receive().split(" ", -1)).map(hub::insert).toList();
        assertThat(hub.peers.size()).isEqualTo(PEERS);

        List<Operation> answers = new ArrayList<>();
        List<Operation> others = new ArrayList<>();
        for (int i = 0; i < PEERS; i++) {
            answers.add(hub.receive(peers.get(i), Station.ANY, length(i)));
            others.add(hub.receive(peers.get(i), Station.ANY, 8));
            hub.send(peers.get(i), i, length(i)).succeeds();
        }
        for (int i = 0; i < PEERS; i++) {
            answers.get(i).delivers(PEERS + i, length(i));
        }
        crowd.kill();
        long death = System.nanoTime();

        for (Operation other : others) {
            other.findsThePeerGone();
            assertThat(Duration.ofNanos(other.endNanos - death)).isLessThan(KillIT.NOTICE);
        }
        hub.assertSettled();
        assertThat(before.newHandles()).isEmpty();
    }

    /** Each cycle inserts two peers: one that stays alive and comes back, and one that is new and then closes. */
    @ForEachEntry(on = RDM)
    void insertAndRemoveCyclesLeaveNothingBehind(Entry entry) throws Exception {
        Station steady = stage.open(entry);
        Script script = () -> cycle(entry.open());
        ChildJvm cycler =
                script.start(stage.child().options(Footprint.FIXED_HEAP).options("-XX:TieredStopAtLevel=1"));
        Peer peer = steady.meet(Line.to(cycler));
        for (int cycle = 0; cycle < 2 * CYCLES; cycle++) {
            Station passing = steady.sibling();
            cycler.send(passing.endpoint.address().toString());
            for (Station station : List.of(steady, passing)) {
                station.receive(null, Station.ANY, 8).delivers(cycle, 8);
                station.send(station.peers.insert(peer.address()), cycle, 8).succeeds();
            }
            passing.queue.close();
            passing.peers.close();
        }
        assertThat(steady.hear(Line.to(cycler))).isEqualTo("restored");
    }

    private static int length(int peer) {
        return peer % 16 == 0 ? 20_000 : 100;
    }

    private static void answerFromManyEndpoints(Station first, String hub) throws InterruptedException {
        List<Station> stations = Stream.generate(first::sibling).limit(PEERS).toList();
        Parent.send(stations.stream()
                .map(station -> station.endpoint.address().toString())
                .collect(Collectors.joining(" ")));
        for (int i = 0; i < PEERS; i++) {
            Station station = stations.get(i);
            station.receive(null, Station.ANY, length(i)).delivers(i, length(i));
            station.send(station.insert(hub), PEERS + i, length(i)).succeeds();
        }
        first.serve(Line.PARENT);
    }

    /** The first half of the cycles warms the JVM up. */
    private static void cycle(Station station) throws Exception {
        Peer first = station.meet(Line.PARENT);
        station.peers.remove(first);
        Footprint baseline = null;
        long heap = 0;
        for (int cycle = 0; cycle < 2 * CYCLES; cycle++) {
            for (String address : List.of(first.address().toString(), Parent.receive())) {
                Peer peer = station.insert(address);
                assertThat(peer.id()).isZero();
                station.send(peer, cycle, 8).succeeds();
                station.receive(peer, Station.ANY, 8).delivers(cycle, 8);
                station.peers.remove(peer);
            }
            if (cycle == CYCLES - 1) {
                baseline = Footprint.now();
                heap = Footprint.liveHeap();
            }
        }
        assertThat(Footprint.liveHeap() - heap).as("heap growth").isLessThan(HEAP_SLACK);
        Footprint expected = baseline;
        station.runUntil("the last peer to go", () -> expected.newHandles().isEmpty());
        baseline.assertRestored();
        station.assertSettled();
        Parent.send("restored");
    }
}
