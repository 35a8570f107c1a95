package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Noise;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.verbs.Slab;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** However many peers flood an endpoint or fall silent, its heap stays bounded and its send queue has room. */
class BoundsIT {
    private static final int MIB = 1 << 20;
    private static final int MEDIUM = 64 << 10;

    /** The limit, the 4 MiB after which senders are turned away, and what the receive queue holds by then. */
    private static final long BOUND = 12 * MIB;

    private static final int CROWD = 300;

    @RegisterExtension
    final Network network = new Network();

    @BeforeEach
    void useTheDevice() {
        network.shm(false).set("FI_UNEXPECTED_LIMIT", MIB).set("EFA_SIM_TIMEOUT_MS", 600_000);
    }

    @Test
    void floodFromCIsHeldBackAndArrives() throws Exception {
        Command program = network.cPeer("b");
        String memory = network.file("memory").toString();
        play(team -> {
            CPeer c = new CPeer(team.open(), program, Path.of(memory));
            Noise noise = new Noise(1, MEDIUM);
            noise.fill(c.theirs, 0);
            int count = 400;
            for (int tag = 0; tag < count; tag++) {
                c.begin("send", 0, tag, MEDIUM, 0, 0);
            }
            c.station.runUntil("the flood", () -> heap(c.station) > 4 * MIB);
            c.station.runFor(Duration.ofSeconds(1));
            assertThat(heap(c.station)).isLessThan(BOUND);
            for (int tag = 0; tag < count; tag++) {
                c.station.receive(c.peer, tag, c.ours).succeeds();
                noise.check(c.ours, 0);
                c.finish();
            }
        });
    }

    /** Together they try to leave more than may wait on this heap, which would stop the device for all. */
    @Test
    void sendersThatComeAndGoAreHeldBackAndStopNobody() throws Exception {
        network.set("FI_LINGER_MS", 0);
        play(team -> {
            Station receiver = team.open();
            Station healthy = team.keep(receiver.sibling());
            List<Long> succeeded = new ArrayList<>();
            for (int sender = 1; sender <= 16; sender++) {
                succeeded.addAll(sendAndClose(receiver, 1000 * sender));
            }

            Efa.introduce(healthy, receiver);

            assertThat(heap(receiver)).isLessThan(BOUND);
            assertThat(succeeded).isNotEmpty();
            for (long number : succeeded) {
                receiver.receive(null, number, 8000).delivers(number, 8000);
            }
        });
    }

    /** Each packet claims to be a part of 1 MiB, and the message that they all wait for never comes. */
    @Test
    void peerThatWouldFillTheHeapIsCutOffAlone() throws Exception {
        play(team -> {
            Station station = team.open();
            try (Adapter adapter = RawPeer.openAdapter();
                    RawPeer raw = new RawPeer(adapter, station).listen()) {
                Operation receive = station.receive(raw.peer, 1, 8);
                for (int id = 1; id < 100; id++) {
                    raw.send(
                            raw.header(PacketType.MEDIUM_RTM)
                                    .set(Field.MESSAGE_ID, id)
                                    .set(Field.LENGTH, MIB),
                            8);
                }
                receive.fails(ErrorCode.PROTOCOL_ERROR, "requests that had to wait");
            }
            assertThat(heap(station)).isZero();
            Efa.introduce(team.keep(station.sibling()), station);
        });
    }

    @Test
    void hundredsOfSilentPeersHoldUpNobody() throws Exception {
        network.set("EFA_SIM_MAX_QP", 2 * CROWD);
        Team.play(network.hosts("a"), team -> {
            Station station = team.open();
            Station healthy = team.keep(station.sibling());
            long pinned = registeredBytes();
            Script script = BoundsIT::openACrowd;
            List<Operation> stuck = new ArrayList<>();
            try (ChildJvm crowd =
                    script.start(ChildJvm.running(Script.Runner.class).environment(Ledger.VARIABLE, "/dev/null"))) {
                List<Peer> silent = Stream.of(crowd.receive().split(" ", -1))
                        .map(station::insert)
                        .toList();
                for (Peer peer : silent) {
                    station.send(peer, 0, 8).succeeds();
                }
                crowd.pause();
                for (int number = 0; number < 4 * CROWD; number++) {
                    stuck.add(station.send(silent.get(number / 4), number, MEDIUM));
                }
                Peer peer = Efa.introduce(station, healthy);
                for (int number = 0; number < 200; number++) {
                    int length = number % 2 == 0 ? 8 : 100_000;
                    Operation send = station.send(peer, number, length);
                    healthy.receive(null, number, length).delivers(number, length);
                    send.succeeds();
                }
                assertThat(stuck).noneMatch(Operation::hasEnded);
                crowd.kill();
            }
            for (Operation send : stuck) {
                send.findsThePeerGone();
            }
            station.runUntil("the further packet buffers to be freed", () -> registeredBytes() == pinned);
        });
    }

    private static void openACrowd() throws InterruptedException {
        Adapter adapter = RawPeer.openAdapter();
        Slab pool = adapter.openPool(1, adapter.info().packetBytes());
        List<String> addresses = new ArrayList<>();
        while (addresses.size() < CROWD) {
            EfaQueuePair queuePair = adapter.openReliable(32, 32);
            // For the probe that makes contact, and one message.
            queuePair.receive(0, pool, 0);
            queuePair.receive(1, pool, 0);
            addresses.add(queuePair.address().toAddress().toString());
        }
        Parent.send(String.join(" ", addresses));
        Parent.receive();
    }

    /** Sends 100 numbered messages for a moment, and returns the numbers of those that succeeded. */
    private static List<Long> sendAndClose(Station receiver, long first) throws InterruptedException {
        try (Station sender = Efa.open()) {
            Peer peer = sender.peers.insert(receiver.endpoint.address());
            List<Operation> sends = new ArrayList<>();
            while (sends.size() < 100) {
                sends.add(sender.send(peer, first + sends.size(), 8000));
            }
            for (int turn = 0; turn < 50; turn++) {
                receiver.runFor(Duration.ofMillis(1));
                sender.runFor(Duration.ofMillis(1));
            }
            return LongStream.range(0, sends.size())
                    .filter(index -> sends.get((int) index).hasEnded() && sends.get((int) index).error == null)
                    .mapToObj(index -> first + index)
                    .toList();
        }
    }

    private static long heap(Station station) {
        return Efa.count(station, "unexpected.bytes") + Efa.count(station, "efa.held.bytes");
    }

    private static long registeredBytes() {
        try {
            return Ledger.registrationsIn(0, Long.MAX_VALUE).stream()
                    .mapToLong(Ledger.Item::length)
                    .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void play(Team.Part part) throws Exception {
        Team.play(List.of(network.on("a").options("-Xmx64m")), part);
    }
}
