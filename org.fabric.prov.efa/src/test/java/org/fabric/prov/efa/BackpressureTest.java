package org.fabric.prov.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.verbs.Gid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Peers that flood an endpoint, or fall silent, do not harm its other peers. */
class BackpressureTest {
    private static final int MIB = 1 << 20;
    private static final int LENGTH = 8000;

    /** Their windows together are more than may wait on any heap. */
    private static final int SENDERS = 70;

    @RegisterExtension
    final Cluster cluster = new Cluster();

    private final byte[] bytes = cluster.bytes(LENGTH);
    private final Node receiver = openWithLimit();
    private final Node healthy = cluster.open();

    @Test
    void sendersThatFloodAndGoStopNobodyAndLoseNothing() {
        cluster.settings.put("FI_LINGER_MS", "10");
        long succeeded = 0;
        for (int i = 0; i < SENDERS; i++) {
            Node sender = cluster.open();
            List<Outcome> sends = flood(sender, i == 0 ? 300 : 120);
            cluster.close(sender);
            succeeded += sends.stream().filter(Outcome::hasSucceeded).count();
            cluster.exchange(healthy, receiver);
        }
        cluster.runFor(Duration.ofSeconds(1));

        assertThat(heap()).isLessThan(3 * MIB);
        assertThat(receiver.count("unexpected.messages")).isEqualTo(succeeded);
        for (int i = 0; i < succeeded; i++) {
            cluster.await(receiver.receive(1, LENGTH)).delivered(bytes);
        }
    }

    @Test
    void knownSendersThatFloodAndStayStopNobodyAndLoseNothing() {
        List<Node> senders = Stream.generate(cluster::open).limit(SENDERS).toList();
        senders.forEach(sender -> cluster.exchange(sender, receiver));
        List<Outcome> sends = new ArrayList<>();
        for (Node sender : senders) {
            sends.addAll(flood(sender, 128));
        }

        cluster.exchange(healthy, receiver);

        assertThat(heap()).isLessThan(9 * MIB);
        Buffer buffer = receiver.buffer(new byte[LENGTH]);
        for (int i = 0; i < sends.size(); i++) {
            Outcome receive = receiver.receive(null, 1, 0, buffer, LENGTH);
            cluster.runUntil("a message", () -> receiver.poll() | receive.hasEnded());
            receive.delivered(bytes);
        }
        sends.forEach(send -> cluster.await(send).succeeded());
    }

    @Test
    void injectUnderPressureArrivesOrIsReported() {
        flood(cluster.open(), 200);
        Node sender = cluster.open();
        Outcome expected = receiver.receive(2, 100);
        byte[] small = cluster.bytes(100);
        cluster.exchange(sender, receiver);
        cluster.runFor(Duration.ofMillis(1));
        assertThat(sender.inject(receiver, 2, small)).isTrue();
        for (int i = 0; i < 3; i++) {
            assertThat(sender.inject(receiver, 1, cluster.bytes(4096))).isTrue();
        }

        cluster.close(sender);

        cluster.await(expected).delivered(small);
        assertThat(sender.faults).singleElement().asString().containsPattern("the last [1-3] of the messages injected");
    }

    @Test
    void sendsCompleteWithoutTheReceiverAgainOnceItHasRoom() {
        cluster.wire.jitterNanos = 200_000;
        List<Outcome> sends = flood(healthy, 300);
        sends.forEach(send -> cluster.await(receiver.receive(1, LENGTH)).delivered(bytes));
        assertThat(cluster.wire.delivered).contains(PacketType.DC_EAGER_RTM);
        cluster.runFor(Duration.ofMillis(200));

        receiver.paused = true;

        cluster.await(healthy.send(receiver, 1, bytes)).succeeded();
    }

    /** libfabric knows no flow control, so only withholding the receive buffers holds it back. */
    @Test
    void floodFromLibfabricIsHeldBackAndArrives() {
        cluster.wire.stripsExtension = true;
        List<Outcome> sends = flood(healthy, 2000);
        cluster.runFor(Duration.ofMillis(100));

        assertThat(heap()).isLessThan(12 * MIB);
        assertThat(healthy.count("efa.retries")).isPositive();
        sends.forEach(send -> cluster.await(receiver.receive(1, LENGTH)).delivered(bytes));
    }

    @Test
    void silentPeersHoldOneSlotEachOnceTheSendQueueIsCrowded() {
        cluster.settings.put("FI_EFA_PEER_TIMEOUT_MS", "30000");
        Node sender = cluster.open();
        Gid crowd = cluster.wire.newSink();
        List<Peer> peers = IntStream.range(0, 1500)
                .mapToObj(number -> sender.peer(new RawAddress(crowd, number, 1).toAddress()))
                .toList();
        Buffer medium = sender.buffer(new byte[64 << 10]);
        peers.stream()
                .map(peer -> sender.send(peer, 1, medium, 8, TransmitFlags.NONE))
                .toList()
                .forEach(send -> cluster.await(send).succeeded());
        cluster.wire.setSilent(crowd, true);

        List<Outcome> stuck = peers.stream()
                .map(peer -> sender.send(peer, 1, medium, 64 << 10, TransmitFlags.NONE))
                .toList();
        cluster.runFor(Duration.ofSeconds(1));

        byte[] message = cluster.bytes(64 << 10);
        sender.send(healthy, 1, message);
        cluster.await(healthy.receive(1, message.length)).delivered(message);
        assertThat(stuck).noneMatch(Outcome::hasEnded);
        cluster.wire.setSilent(crowd, false);
        stuck.forEach(send -> cluster.await(send).succeeded());
    }

    /** Only the first message that loses its receive is kept whole. The others must stop where they are. */
    @Test
    void pausedSendersOfLongMessagesGiveTheirReceivesUpAndAreHeldBack() {
        cluster.settings.put("FI_EFA_INTER_MIN_READ_MESSAGE_SIZE", "1g");
        cluster.settings.put("FI_UNEXPECTED_LIMIT", "4m");
        Node server = cluster.open();
        byte[] large = cluster.bytes(3 * MIB);
        List<Node> clients = Stream.generate(cluster::open).limit(3).toList();
        List<Outcome> receives = new ArrayList<>();
        List<Outcome> sends = new ArrayList<>();
        for (Node client : clients) {
            cluster.exchange(client, server);
            receives.add(server.receive(1, large.length));
            sends.add(client.send(server, 1, large));
            client.paused = true;
        }
        cluster.runFor(Duration.ofMillis(10));

        for (Outcome receive : receives) {
            healthy.send(server, 1, bytes);
            cluster.await(receive).delivered(bytes);
        }

        clients.forEach(client -> client.paused = false);
        cluster.runFor(Duration.ofSeconds(1));
        assertThat(sends).extracting(Outcome::hasEnded).containsExactly(true, false, false);
        cluster.wire.setSilent(clients.get(2).host(), true);
        cluster.runUntil("the death of a sender that is held back", () -> server.count("efa.peers.failed") == 1);
        for (int i = 0; i < 2; i++) {
            cluster.await(server.receive(1, large.length)).delivered(large);
            cluster.await(sends.get(i)).succeeded();
        }
        assertThat(server.count("reclaimed.bytes")).isZero();
    }

    private Node openWithLimit() {
        cluster.settings.put("FI_UNEXPECTED_LIMIT", "1m");
        return cluster.open();
    }

    /** Starts sends that no receive waits for, and gives them time to go as far as they can. */
    private List<Outcome> flood(Node sender, int count) {
        Buffer buffer = sender.buffer(bytes);
        List<Outcome> sends = Stream.generate(
                        () -> sender.send(sender.peer(receiver), 1, buffer, LENGTH, TransmitFlags.NONE))
                .limit(count)
                .toList();
        cluster.runFor(Duration.ofMillis(10));
        return sends;
    }

    private long heap() {
        return receiver.count("unexpected.bytes") + receiver.count("efa.held.bytes");
    }
}
