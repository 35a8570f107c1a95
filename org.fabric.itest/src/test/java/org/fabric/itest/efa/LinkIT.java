package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Line;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.prov.efa.device.Adapter;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Packets that overtake each other, and peers that take none, fall silent or leave at once. Nothing is lost or fails
 * wrongly, other peers go on, and the deadline holds.
 */
class LinkIT {
    private static final Duration DEADLINE = Duration.ofSeconds(1);

    /** More than enough to take every slot of the send queue, if each gets half of what the others leave. */
    private static final int CROWD = 10;

    @RegisterExtension
    final Network network = new Network();

    @BeforeEach
    void useTheDevice() {
        network.shm(false).set("EFA_SIM_TIMEOUT_MS", 600_000);
    }

    @Test
    void orderIsRestored() throws Exception {
        network.set("EFA_SIM_REORDER", Soak.SEED);
        Team.play(network.hosts("a"), team -> {
            Station sender = team.open();
            Station receiver = team.keep(sender.sibling());
            List<Operation> sends = sendMany(sender, receiver, 500);
            receiveMany(receiver, 500);
            succeed(sends);
            assertThat(Efa.count(receiver, "efa.reordered")).isPositive();
        });
    }

    /** The probe that makes contact is turned away, overtaken by the message, and then finds the receiver gone. */
    @Test
    void messageThatWasTakenSucceedsAlthoughItsReceiverClosesAtOnce() throws Exception {
        Team.play(network.hosts("a"), team -> {
            Station station = team.open();
            try (Adapter adapter = RawPeer.openAdapter()) {
                for (int round = 0; round < 5; round++) {
                    RawPeer raw = new RawPeer(adapter, station);
                    Operation receive = station.receive(raw.peer, 0, 8);
                    Thread.sleep(20);
                    Operation send = station.send(raw.listen().peer, 0, 8);
                    Thread.sleep(20);
                    raw.runUntil(() -> raw.requests == 1);
                    raw.close();

                    send.succeeds();
                    receive.findsThePeerGone();
                }
            }
        });
    }

    @Test
    void messagesOfAClosedPeerArriveAlthoughTheDeviceReportsItsEndFirst() throws Exception {
        Team.play(network.hosts("a"), team -> {
            Station receiver = team.open();
            Station sender = team.open();
            Peer target = sender.peers.insert(receiver.endpoint.address());
            for (int number = 0; number < 120; number++) {
                sender.send(target, number, 8).succeeds();
            }
            Peer source = receiver.peers.insert(sender.endpoint.address());
            team.drop(sender);

            Operation answer = receiver.send(source, 0, 8);
            // Time for the device to fail it, while most messages are still unread.
            Thread.sleep(200);

            answer.findsThePeerGone();
            for (int number = 0; number < 120; number++) {
                receiver.receive(source, Station.ANY, 8).delivers(number, 8);
            }
        });
    }

    /** A packet names its host by the number of an address handle, which the host's last known peer takes with it. */
    @Test
    void unreadMessageOfAStrangerOutlastsTheOtherPeersOfItsHost() throws Exception {
        Team.play(network.hosts("a"), team -> {
            Station sender = team.open();
            Station receiver = team.open();
            Station acquaintance = receiver.sibling();
            succeed(sendMany(sender, acquaintance, 1));
            receiveMany(acquaintance, 1);
            acquaintance.runFor(Duration.ofMillis(100));

            succeed(sendMany(sender, receiver, 1));
            team.drop(sender);
            acquaintance.endpoint.close();

            receiveMany(receiver, 1);
        });
    }

    @Test
    void peersThatAreNotReadyAreTriedAgainAndHoldUpNobody() throws Exception {
        network.shallowQueues();
        Team.play(network.hosts("a"), team -> {
            Station sender = team.open();
            List<Station> idlers = Stream.generate(team::open).limit(CROWD).toList();
            List<Operation> sends = new ArrayList<>();
            for (Station idler : idlers) {
                sends.addAll(sendMany(sender, idler, 60));
            }
            sender.runUntil("retries", () -> Efa.count(sender, "efa.retries") > 100 * CROWD);

            Station attentive = team.keep(sender.sibling());
            sends.addAll(sendMany(sender, attentive, 60));
            receiveMany(attentive, 60);

            while (!sends.stream().allMatch(Operation::hasEnded)) {
                team.progress();
            }
            succeed(sends);
            for (Station idler : idlers) {
                receiveMany(idler, 60);
            }
        });
    }

    /** The application may write to the buffer of a failed send, so a peer that comes back must not read it. */
    @Test
    void silentPeerIsGivenUpAtTheDeadlineAndCanReadNothingLater() throws Exception {
        network.set("FI_EFA_PEER_TIMEOUT_MS", DEADLINE.toMillis());
        Team.play(network.hosts("a"), team -> {
            Station station = team.open();
            try (ChildJvm child = start(LinkIT::receiveLate)) {
                Peer peer = station.meet(Line.to(child));
                Operation send = station.send(peer, 1, 1 << 20);
                Operation receive = station.receive(peer, 1, 8);
                assertThat(station.hear(Line.to(child))).isEqualTo("offered");
                long start = System.nanoTime();
                child.pause();

                for (Operation operation : List.of(send, receive)) {
                    operation.fails(ErrorCode.PEER_GONE, "for 1000 ms; raise FI_EFA_PEER_TIMEOUT_MS");
                }
                assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(DEADLINE.dividedBy(2));

                child.resume();
                child.send("receive");
                assertThat(station.hear(Line.to(child))).isEqualTo("refused");
            }
        });
    }

    @Test
    void peerThatWasGivenUpBeforeItsFirstWordIsToldWhenItComesBack() throws Exception {
        network.set("FI_EFA_PEER_TIMEOUT_MS", DEADLINE.toMillis());
        Team.play(network.hosts("a"), team -> {
            Station station = team.open();
            try (ChildJvm child = start(LinkIT::sendLate)) {
                Peer peer = station.meet(Line.to(child));
                assertThat(child.receive()).isEqualTo("ready");
                child.pause();
                station.receive(peer, 1, 8).findsThePeerGone();

                child.resume();
                child.send("send");
                assertThat(station.hear(Line.to(child))).isEqualTo("told");
            }
        });
    }

    @Test
    void peerThatCannotBeAskedIsNotTakenForDead() throws Exception {
        network.shallowQueues().set("FI_EFA_PEER_TIMEOUT_MS", DEADLINE.toMillis());
        Team.play(network.hosts("a"), team -> {
            Station station = team.open();
            Station healthy = team.keep(station.sibling());
            try (ChildJvm crowd = start(LinkIT::openACrowd)) {
                List<Peer> silent = Stream.of(crowd.receive().split(" ", -1))
                        .map(station::insert)
                        .toList();
                crowd.pause();
                List<Operation> sends = new ArrayList<>();
                for (int number = 0; number < 20 * CROWD; number++) {
                    sends.add(station.send(silent.get(number / 20), number, 8));
                }
                Operation receive = station.receive(station.peers.insert(healthy.endpoint.address()), 0, 8);
                station.runFor(DEADLINE.multipliedBy(2));
                assertThat(Efa.count(healthy, "efa.packets.received")).isZero();

                crowd.kill();
                succeed(sendMany(healthy, station, 1));
                receive.delivers(0, length(0));
                for (Operation send : sends) {
                    send.findsThePeerGone();
                }
            }
        });
    }

    private static void receiveLate() throws InterruptedException {
        Station station = Efa.open();
        Peer peer = station.meet(Line.PARENT);
        station.runUntil("the offer", () -> Efa.count(station, "unexpected.messages") == 1);
        Parent.send("offered");
        Parent.receive();
        station.receive(peer, 1, station.domain.buffers().allocate(1 << 20)).fails(ErrorCode.CANCELED, "withdrew");
        Parent.send("refused");
        Parent.receive();
    }

    private static void sendLate() throws InterruptedException {
        Station station = Efa.open();
        Peer peer = station.meet(Line.PARENT);
        Parent.send("ready");
        Parent.receive();
        station.send(peer, 1, 8, TransmitFlags.DELIVERY_COMPLETE).fails(ErrorCode.PEER_GONE, "given this endpoint up");
        Parent.send("told");
        Parent.receive();
    }

    private static void openACrowd() throws InterruptedException {
        List<String> addresses = Stream.generate(Efa.open()::sibling)
                .limit(CROWD)
                .map(station -> station.endpoint.address().toString())
                .toList();
        Parent.send(String.join(" ", addresses));
        Parent.receive();
    }

    /** Starts a process on this host, whose device stops when it is paused. */
    private static ChildJvm start(Script script) throws IOException, InterruptedException {
        return script.start(ChildJvm.running(Script.Runner.class).environment(Ledger.VARIABLE, "/dev/null"));
    }

    private static List<Operation> sendMany(Station sender, Station receiver, int count) throws InterruptedException {
        Peer peer = sender.peers.insert(receiver.endpoint.address());
        List<Operation> sends = new ArrayList<>();
        for (int number = 0; number < count; number++) {
            sends.add(sender.send(peer, number, length(number)));
        }
        return sends;
    }

    private static void receiveMany(Station receiver, int count) throws InterruptedException {
        for (int number = 0; number < count; number++) {
            receiver.receive(null, Station.ANY, length(number)).delivers(number, length(number));
        }
    }

    private static void succeed(List<Operation> operations) throws InterruptedException {
        for (Operation operation : operations) {
            operation.succeeds();
        }
    }

    private static int length(int number) {
        return number % 10 == 9 ? 65_536 : 8;
    }
}
