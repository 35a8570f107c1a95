package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Line;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A message that counted as sent arrives, or its sender is told. */
class LossIT {
    @RegisterExtension
    final Network network = new Network();

    @BeforeEach
    void useTheDevice() {
        network.shm(false).set("EFA_SIM_TIMEOUT_MS", 600_000);
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 4096})
    void closeSaysWhichInjectsDidNotArrive(int length) throws Exception {
        network.set("FI_EFA_RX_PACKETS", 40);
        Team.play(network.hosts("a"), team -> {
            Station receiver = team.open();
            Station sender = Efa.open();
            Peer peer = sender.peers.insert(receiver.endpoint.address());
            Operation first = sender.send(peer, 0, 8, TransmitFlags.DELIVERY_COMPLETE);
            receiver.receive(null, 0, 8).delivers(0, 8);
            first.succeeds();
            for (int tag = 0; tag < 100; tag++) {
                assertThat(sender.endpoint.injectTagged(peer, tag, sender.text, 0, length))
                        .isTrue();
            }
            sender.close();
            sender.drain();

            receiver.runFor(Duration.ofMillis(200));
            long arrived = Efa.count(receiver, "unexpected.messages");
            assertThat(arrived).isBetween(1L, 40L);
            assertThat(Efa.nextFault(sender)).contains("the last " + (100 - arrived) + " of the messages injected to");
            for (int tag = 0; tag < arrived; tag++) {
                receiver.receive(null, tag, length).succeeds();
            }
        });
    }

    @Test
    void senderThatWasGivenUpLearnsWhichMessagesWereDropped() throws Exception {
        network.set("FI_EFA_PEER_TIMEOUT_MS", 1000);
        Team.play(network.hosts("a"), team -> {
            Station station = team.open();
            Script script = LossIT::sendAfterAPause;
            try (ChildJvm child =
                    script.start(ChildJvm.running(Script.Runner.class).environment(Ledger.VARIABLE, "/dev/null"))) {
                Peer peer = station.meet(Line.to(child));
                station.receive(peer, 0, 8).delivers(0, 8);
                assertThat(station.hear(Line.to(child))).isEqualTo("ready");
                child.pause();
                station.receive(peer, 1, 8).findsThePeerGone();
                child.resume();
                child.send("send");
                assertThat(child.receive()).isEqualTo("sent");
                assertThat(station.hear(Line.to(child))).contains("given this endpoint up; the last 3 of the messages");
            }
        });
    }

    /** The device has one address handle, and the first host takes it. */
    @Test
    void messageArrivesAlthoughNoAddressHandleIsLeftForItsSender() throws Exception {
        List<ChildJvm.Builder> hosts = network.hosts("a", "b");
        hosts.get(0).environment("EFA_SIM_MAX_AH", 1);
        Team.play(hosts, team -> {
            Station station = team.open();
            Station neighbour = station.sibling();
            if (team.rank == 0) {
                Efa.introduce(neighbour, neighbour);
            }
            Peer first = station.insert(team.share(station.endpoint.address()).get(0));
            Operation send = team.rank == 1 ? station.send(first, 1, 8, TransmitFlags.DELIVERY_COMPLETE) : null;
            if (team.rank == 0) {
                station.receive(null, 1, 8).delivers(1, 8);
                neighbour.endpoint.close();
            } else {
                send.succeeds();
            }
        });
    }

    private static void sendAfterAPause() throws InterruptedException {
        Station station = Efa.open();
        Peer peer = station.meet(Line.PARENT);
        station.send(peer, 0, 8, TransmitFlags.DELIVERY_COMPLETE).succeeds();
        station.runFor(Duration.ofMillis(50));
        Parent.send("ready");
        Parent.receive();
        List<Operation> sends = new ArrayList<>();
        for (int number = 1; number <= 3; number++) {
            sends.add(station.send(peer, number, 8));
        }
        for (Operation send : sends) {
            send.succeeds();
        }
        Parent.send("sent");
        Parent.send(Efa.nextFault(station));
        Parent.receive();
    }
}
