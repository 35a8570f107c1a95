package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.EndpointType.MSG;
import static org.fabric.api.ErrorCode.CONNECTION_REFUSED;
import static org.fabric.api.ErrorCode.PEER_GONE;
import static org.fabric.api.ErrorCode.TIMED_OUT;
import static org.fabric.api.Event.Kind.CONNECTED;
import static org.fabric.api.Event.Kind.FAILED;
import static org.fabric.api.Event.Kind.REQUESTED;
import static org.fabric.api.Event.Kind.SHUTDOWN;
import static org.fabric.itest.support.Connector.NO_DATA;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.PassiveEndpoint;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Servers and clients that die, stall or close while connections are being made. Each attempt ends within a second of a
 * death, or at its time limit. A successor can take the address, and nothing leaks.
 */
class ConnectionIT {
    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry(on = MSG)
    void killedServerEndsTheAttemptAndASuccessorTakesItsAddress(Entry entry) throws Exception {
        Connector connector = stage.open(entry).connector;
        ChildJvm server = stage.start(() -> {
            Connector door = entry.open().connector;
            PassiveEndpoint listener = door.listen();
            Line.PARENT.send(listener.address());
            door.established(door.accept(door.request(listener).request(), NO_DATA));
            door.request(listener);
            Parent.send("asked");
            Parent.receive();
        });
        String address = server.receive();
        MsgEndpoint accepted = connector.join(address);
        MsgEndpoint waiting = connector.connect(Address.parse(address), NO_DATA);
        while (server.poll(Duration.ZERO).isEmpty()) {
            connector.assertQuiet(Duration.ofMillis(10));
        }
        server.kill();
        long death = System.nanoTime();
        connector.expect(accepted, SHUTDOWN, PEER_GONE);
        Event failure = connector.next(waiting);
        assertThat(Duration.ofNanos(System.nanoTime() - death)).isLessThan(KillIT.NOTICE);
        assertThat(failure.kind()).isEqualTo(FAILED);
        assertThat(failure.error()).as("%s", failure).isIn(CONNECTION_REFUSED, PEER_GONE);
        connector.expect(connector.connect(Address.parse(address), NO_DATA), FAILED, CONNECTION_REFUSED);

        PassiveEndpoint successor = connector.listenAt(Address.parse(address));
        MsgEndpoint client = connector.connect(successor.address(), NO_DATA);
        connector.accept(connector.request(successor).request(), NO_DATA);
        connector.established(client);
    }

    @ForEachEntry(on = MSG)
    void pausedServerCostsAnImpatientClientItsAttemptAndAPatientOneNothing(Entry entry) throws Exception {
        Station patient = stage.open(entry);
        Connector impatient = stage.open(entry.with("FI_CONNECT_TIMEOUT_MS", 200)).connector;
        ChildJvm server = stage.start(() -> greetAll(entry.open()));
        Address address = Address.parse(server.receive());
        server.pause();
        MsgEndpoint waiting = patient.connector.connect(address, NO_DATA);
        Operation greeting = patient.receive(patient.add(waiting), 1, 100);
        impatient.expect(impatient.connect(address, NO_DATA), FAILED, TIMED_OUT, patient.connector);
        server.resume();
        greeting.delivers(1, 100);
        patient.connector.established(waiting);
        impatient.assertQuiet(Duration.ofMillis(20));
    }

    @ForEachEntry(on = MSG)
    void clientKilledAtAnyMomentLeavesNothingBehind(Entry entry) throws Exception {
        Station server = stage.open(entry);
        server.warmUp(8);
        String address = server.connector.listen().address().toString();
        Set<MsgEndpoint> open = new HashSet<>();
        List<MsgEndpoint> ended = new ArrayList<>();
        server.chores.add(() -> server.connector.events.poll().ifPresent(event -> {
            if (event.kind() == REQUESTED) {
                open.add(server.connector.accept(event.request(), NO_DATA));
            } else if (event.kind() != CONNECTED) {
                assertThat(open.remove(event.endpoint()))
                        .as("the only end of %s", event)
                        .isTrue();
                event.endpoint().close();
                ended.add(event.endpoint());
            }
        }));
        Footprint before = Footprint.now();
        Random random = Soak.random();
        for (int round = 0; round < Soak.count(Scale.isReduced() ? 1 : 3, 200); round++) {
            ChildJvm client = stage.start(() -> {
                Connector connector = entry.open().connector;
                while (true) {
                    connector.join(address).close();
                }
            });
            int goal = ended.size() + 3;
            server.runUntil("connections", () -> ended.size() >= goal);
            server.runFor(Soak.upTo(Duration.ofMillis(20), random));
            client.kill();
            server.runUntil(
                    "the last connection to end",
                    () -> open.isEmpty() && before.newHandles().isEmpty());
        }
    }

    @ForEachEntry(on = MSG)
    void oneQueueServesHundredsOfConnectionsAndSeesThemAllDie(Entry entry) throws Exception {
        int count = Soak.count(256, 1024);
        Station hub = stage.open(entry);
        hub.warmUp(count);
        Footprint before = Footprint.now();
        ChildJvm server = stage.start(() -> greetAll(entry.open()));
        String address = server.receive();
        List<Peer> peers = new ArrayList<>();
        List<Operation> waiting = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            peers.add(hub.add(hub.connector.join(address)));
            hub.receive(peers.get(i), 1, 100).delivers(1, 100);
            waiting.add(hub.receive(peers.get(i), 2, 8));
        }
        server.kill();
        long death = System.nanoTime();
        for (Operation receive : waiting) {
            receive.findsThePeerGone();
            assertThat(Duration.ofNanos(receive.endNanos - death)).isLessThan(KillIT.NOTICE);
        }
        hub.assertSettled();
        peers.forEach(hub::forget);
        assertThat(before.newHandles()).isEmpty();
    }

    @ForEachEntry(on = MSG)
    void closeRacingWithConnectAndAcceptGivesOnlyClosedErrorsAndLeaksNothing(Entry entry) throws Exception {
        Script script = () -> {
            Random random = Soak.random();
            Footprint baseline = null;
            for (int round = 0; round <= Soak.costly(100, 10_000); round++) {
                race(entry, round, random);
                baseline = round == 0 ? Footprint.now() : baseline;
            }
            baseline.assertRestored();
            Parent.send("restored");
        };
        ChildJvm racer =
                script.start(stage.child().options(Footprint.FIXED_HEAP).options("-XX:TieredStopAtLevel=1"));
        // The test's own time limit ends the wait.
        assertThat(racer.receive(Duration.ofDays(1))).isEqualTo("restored");
    }

    /** One thread connects, and another accepts in a domain apart from the listener's, until something closes. */
    private static void race(Entry entry, int round, Random random) throws InterruptedException {
        try (Station front = entry.open();
                Station back = entry.open()) {
            PassiveEndpoint listener = front.connector.listen();
            List<Task<Void>> tasks = List.of(
                    CloseRace.untilClosed("client", () -> {
                        try (MsgEndpoint client = back.connector.connect(listener.address(), NO_DATA)) {
                            back.connector.events.await(Duration.ofMillis(1));
                            client.shutdown();
                        }
                    }),
                    CloseRace.untilClosed(
                            "server",
                            () -> front.connector
                                    .events
                                    .await(Duration.ofDays(1))
                                    .ifPresent(event -> back.connector.accept(event.request(), NO_DATA))));
            Thread.sleep(random.nextInt(5));
            List.<Runnable>of(listener::close, front.connector.events::close, back.queue::close, back.domain::close)
                    .get(round % 4)
                    .run();
            front.domain.close();
            back.domain.close();
            for (Task<Void> task : tasks) {
                task.join();
            }
        }
    }

    /** Tells the test its address, and sends message 1 on every connection. */
    private static void greetAll(Station station) throws InterruptedException {
        Line.PARENT.send(station.connector.listen().address());
        while (true) {
            Event event = station.connector.events.await(Duration.ofDays(1)).orElseThrow();
            if (event.kind() == REQUESTED) {
                station.connector.accept(event.request(), NO_DATA);
            } else if (event.kind() == CONNECTED) {
                station.send(station.add(event.endpoint()), 1, 100);
            }
        }
    }
}
