package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where endpoints listen, and how they come to have one connection. */
class ConnectingIT {
    private static final int COUNT = 20;

    @RegisterExtension
    final Tcp tcp = new Tcp();

    /** The two take their first steps in a random order, so each round is another interleaving. */
    @ParameterizedTest
    @ValueSource(strings = {"127.0.0.1", "::1"})
    void simultaneousConnectsLoseAndReorderNothing(String node) throws Exception {
        Random random = Soak.random();
        for (int round = 0; round < Soak.count(60, 5000); round++) {
            try (Station first = Tcp.openAt(node);
                    Station second = Tcp.openAt(node)) {
                List<Station> both = List.of(first, second);
                List<Operation> all = new ArrayList<>();
                List<Operation> receives = new ArrayList<>();
                for (int number = 0; number < COUNT; number++) {
                    for (int side = 0; side < 2; side++) {
                        Station station = both.get(side);
                        Peer peer =
                                number == 0 && side == 0 ? meet(first, second) : peerOf(station, both.get(1 - side));
                        all.add(station.send(peer, number, length(number)));
                        receives.add(station.receive(peer, Station.ANY, length(number)));
                    }
                    both.get(random.nextInt(2)).runFor(Duration.ofNanos(random.nextInt(20_000)));
                }
                all.addAll(receives);
                Tcp.finish(both, all.toArray(Operation[]::new));
                for (int i = 0; i < receives.size(); i++) {
                    all.get(i).succeeds();
                    receives.get(i).delivers(i / 2, length(i / 2));
                }
                assertThat(both).allMatch(station -> Tcp.statistic(station, "tcp.connections") == 1);
            }
        }
    }

    /** Attempts that lose free their descriptors for those that win, all within one look at the descriptors. */
    @Test
    void crowdsThatAllDialAtOnceLoseNobody() throws Exception {
        for (int round = 0; round < Soak.count(5, 200); round++) {
            try (Station first = Tcp.openAt("127.0.0.1");
                    Station second = Tcp.openAt("127.0.0.1")) {
                List<Station> all = Stream.of(first, second)
                        .flatMap(station -> Stream.generate(station::sibling).limit(8))
                        .toList();
                all.forEach(station -> all.forEach(other -> Tcp.peerOf(station, other)));
                List<Operation> sends = new ArrayList<>();
                for (Station station : all) {
                    for (Station other : all) {
                        sends.add(station.start(
                                context -> station.endpoint.send(peerOf(station, other), station.text, 0, 8, context)));
                    }
                }
                Tcp.finish(all, sends.toArray(Operation[]::new));
                assertThat(sends).extracting(send -> send.message).containsOnly("");
                assertThat(all).allMatch(station -> Tcp.statistic(station, "unexpected.messages") == all.size());
            }
        }
    }

    /** Ports decide between endpoints on one host, so the test tries until it has had a peer on either side. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void higherAddressKeepsItsAttemptAsInLibfabric(boolean peerIsHigher) throws Exception {
        Station station;
        Door door;
        do {
            station = tcp.open("FI_LINGER_MS", 0);
            door = tcp.keep(new Door(station, "127.0.0.1"));
        } while (door.port > Tcp.port(station.endpoint.address()) != peerIsHigher);
        station.send(door.peer, 1, 8);
        Mock ours = tcp.keep(door.answer());
        Mock theirs = tcp.call(station);

        theirs.write(Wire.handshake(Wire.REQUEST, false, 0, Wire.connectData(1, door.port, 9)));
        if (peerIsHigher) {
            ours.write(door.rejection());
        }
        assertThat(theirs.readHandshake()[1]).isEqualTo((byte) (peerIsHigher ? Wire.ACCEPTANCE : Wire.REJECTION));
        if (!peerIsHigher) {
            ours.write(door.acceptance());
        }
        (peerIsHigher ? ours : theirs).awaitHangUp();
        (peerIsHigher ? theirs : ours)
                .expect(Wire.header(Wire.TAGGED, Wire.NEEDS_ACK, 0, 8, 1), Tcp.message(station, 1, 8));
    }

    @Test
    void attemptThatIsRejectedOrDroppedIsRepeated() throws Exception {
        Station station = tcp.open();
        Door door = tcp.keep(new Door(station, "127.0.0.1"));
        Operation send = station.send(door.peer, 1, 8);
        tcp.keep(door.answer()).write(door.rejection());
        door.answer().close();
        Mock mock = tcp.keep(door.answer());
        mock.write(door.acceptance());
        mock.expect(Wire.header(Wire.TAGGED, Wire.NEEDS_ACK, 0, 8, 1), Tcp.message(station, 1, 8));
        mock.write(Wire.acknowledgement());
        send.succeeds();
    }

    @Test
    void peerThatHasNotPolledYetIsSlowAndNotDead() throws Exception {
        Station sender = tcp.open("FI_CONNECT_TIMEOUT_MS", 300);
        Station receiver = tcp.open();
        Operation send = sender.send(Tcp.peerOf(sender, receiver), 1, 8);
        sender.runFor(Duration.ofMillis(700));
        assertThat(send.hasEnded()).isFalse();
        Tcp.finish(List.of(sender, receiver), send);
        send.succeeds();
    }

    @Test
    void callerThatPausesInTheHandshakeIsSlowAndNotDead() throws Exception {
        Station sender = tcp.open();
        Station receiver = tcp.open("FI_CONNECT_TIMEOUT_MS", 300);
        Operation send = sender.send(Tcp.peerOf(sender, receiver), 1, 8);
        receiver.runFor(Duration.ofMillis(700));
        Tcp.finish(List.of(sender, receiver), send);
        send.succeeds();
    }

    @Test
    void peerThatClosesWithoutHavingPolledFailsWithItsInjects() throws Exception {
        Station sender = tcp.open();
        Station receiver = tcp.open();
        Peer peer = Tcp.peerOf(sender, receiver);
        assertThat(sender.endpoint.inject(peer, sender.text, 0, 8)).isTrue();
        Operation send = sender.send(peer, 1, 8);
        receiver.close();
        send.findsThePeerGone();
        sender.sleepUntil("the inject's failure", () -> !sender.strays.isEmpty());
        sender.strays.remove().findsThePeerGone();
    }

    @Test
    void peerThatAlwaysRejectsFailsAtTheDeadline() throws Exception {
        Station station = tcp.open("FI_CONNECT_TIMEOUT_MS", 100);
        Door door = tcp.keep(new Door(station, "127.0.0.1"));
        Operation send = station.send(door.peer, 1, 8);
        for (Mock attempt = door.answer(send::hasEnded); attempt != null; attempt = door.answer(send::hasEnded)) {
            tcp.keep(attempt).write(door.rejection());
        }
        send.fails(ErrorCode.PEER_GONE, "100 ms (FI_CONNECT_TIMEOUT_MS)");
    }

    @Test
    void deadlineThatPassesBetweenPollsStartsAnewOnce() throws Exception {
        Station station = tcp.open("FI_CONNECT_TIMEOUT_MS", 300);
        Station stranger = station.sibling();
        Operation send =
                stranger.send(stranger.peers.insert(station.endpoint.address().withoutSecret()), 1, 8);
        stranger.runFor(Duration.ofMillis(20));
        Thread.sleep(400);
        stranger.poll();
        assertThat(send.hasEnded()).isFalse();
        send.fails(ErrorCode.CONNECTION_REFUSED, "FI_CONNECT_TIMEOUT_MS");
    }

    @Test
    void addressWithAScopeNamesTheSamePeer() throws Exception {
        Station station = tcp.keep(Tcp.openAt("::1"));
        Station other = station.sibling();
        other.send(Tcp.peerOf(other, station), 1, 8).succeeds();
        Peer scoped = station.insert(other.endpoint.address().toString().replace("]", "%1]"));
        station.receive(scoped, 1, 8).delivers(1, 8);
        assertThat(Tcp.peerOf(station, other)).isSameAs(scoped);
    }

    @Test
    void connectionIsReplacedOnlyOnceItHasEnded() throws Exception {
        Station station = tcp.open();
        Mock first = tcp.join(station, false);
        Peer old = first.peer();
        assertThat(tcp.call(station).request(false, first.port, 1)).isEqualTo(Wire.REJECTION);
        assertThat(tcp.call(station).request(false, first.port, 2)).isEqualTo(Wire.REJECTION);
        assertThat(old.hasFailed()).isFalse();

        Mock successor = tcp.call(station);
        first.write(Wire.tagged(1, Tcp.message(station, 1, 8)));
        first.finish();
        assertThat(successor.request(false, first.port, 2)).isEqualTo(Wire.ACCEPTANCE);
        successor.write(Wire.tagged(2, Tcp.message(station, 2, 8)));
        station.receive(old, Station.ANY, 8).delivers(1, 8);
        station.receive(old, Station.ANY, 8).fails(ErrorCode.PEER_GONE, "has closed");
        station.receive(first.peer(), Station.ANY, 8).delivers(2, 8);
    }

    @Test
    void successorGetsInBehindMessagesOfItsPredecessorThatHadNoRoom() throws Exception {
        Station station = tcp.open("FI_UNEXPECTED_LIMIT", 0);
        Mock first = tcp.join(station, false);
        first.write(Wire.tagged(1, Tcp.message(station, 1, 8)));
        first.finish();
        station.runFor(Duration.ofMillis(20));
        Mock successor = tcp.call(station);
        assertThat(successor.request(false, first.port, 2)).isEqualTo(Wire.ACCEPTANCE);
        successor.write(Wire.tagged(2, Tcp.message(station, 2, 8)));
        station.receive(null, Station.ANY, 8).delivers(1, 8);
        station.receive(null, Station.ANY, 8).delivers(2, 8);
    }

    @Test
    void endpointsKeepToThePortRangeAndSayWhenItIsFull() {
        int port = Tcp.port(tcp.open().endpoint.address());
        assertThatThrownBy(() -> tcp.open("FI_TCP_PORT_LOW_RANGE", port, "FI_TCP_PORT_HIGH_RANGE", port))
                .hasMessageContainingAll("FI_TCP_PORT_LOW_RANGE", port + " to " + port, "in use");
        assertThat(Tcp.port(tcp.open("FI_TCP_PORT_LOW_RANGE", 65_000).endpoint.address()))
                .isGreaterThanOrEqualTo(65_000);
        assertThat(Tcp.port(tcp.open("FI_TCP_PORT_LOW_RANGE", 21_059, "FI_TCP_PORT_HIGH_RANGE", 21_040)
                        .endpoint
                        .address()))
                .isBetween(21_040, 21_059);

        Station station = tcp.open("FI_TCP_PORT_LOW_RANGE", 21_000, "FI_TCP_PORT_HIGH_RANGE", 21_039);
        assertThat(Stream.generate(station::sibling).limit(20).map(each -> Tcp.port(each.endpoint.address())))
                .allMatch(each -> each >= 21_000 && each <= 21_039)
                .doesNotHaveDuplicates();
    }

    private static Peer meet(Station first, Station second) {
        peerOf(second, first);
        return peerOf(first, second);
    }

    /** Unlike an insertion, a look-up makes no progress. */
    private static Peer peerOf(Station station, Station other) {
        return station.peers.lookup(other.endpoint.address()).orElseGet(() -> Tcp.peerOf(station, other));
    }

    private static int length(int number) {
        return number % 7 == 3 ? 70_000 : number;
    }
}
