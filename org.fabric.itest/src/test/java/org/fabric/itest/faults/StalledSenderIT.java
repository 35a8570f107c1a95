package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.EndpointType.RDM;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A sender stops polling in the middle of large messages that have matched a server's receives for anyone. */
class StalledSenderIT {
    private static final int RECEIVES = 4;
    private static final int LARGE = Messages.LARGEST;
    private static final int HEALTHY = 1000;

    @RegisterExtension
    final Stage stage = new Stage();

    private final List<Operation> receives = new ArrayList<>();
    private final List<Operation> stalledSends = new ArrayList<>();
    private Station server;
    private Station stalled;
    private Station healthy;
    private Peer fromHealthy;

    @ForEachEntry(on = RDM)
    void othersAreServedAndEachSendersMessagesStayInOrder(Entry entry) throws Exception {
        int pipelined = RECEIVES + 2;
        stall(entry, pipelined);
        SplittableRandom random = new SplittableRandom(Soak.SEED);
        List<Integer> lengths = new ArrayList<>();
        for (int i = 0; i < 2 * pipelined; i++) {
            lengths.add(random.nextBoolean() ? 10 : LARGE - i);
            healthy.send(fromHealthy, HEALTHY + i, lengths.get(i));
            int served = i + 1;
            server.runUntil("the healthy client's request", () -> serve(healthy, HEALTHY) >= served);
        }

        server.runUntil("the stalled client's requests", () -> serve(stalled, 0) == pipelined + lengths.size());
        int[] next = {0, HEALTHY};
        for (Operation receive : receives.stream().filter(Operation::hasEnded).toList()) {
            int number = next[receive.tag < HEALTHY ? 0 : 1]++;
            receive.delivers(number, number < HEALTHY ? LARGE - number : lengths.get(number - HEALTHY));
        }
        for (Operation send : stalledSends) {
            stalled.runUntil("the end of a send", () -> server.poll() >= 0 && send.hasEnded());
            send.succeeds();
        }
        assertThat(server.endpoint.statistics())
                .containsEntry("reclaimed.bytes", 0L)
                .containsEntry("unexpected.messages", 0L);
    }

    @ForEachEntry(on = RDM)
    void aMessageThatHasLostItsReceiveGoesWithItsSender(Entry entry) throws Exception {
        stall(entry.with("FI_LINGER_MS", 0), RECEIVES);
        healthy.send(fromHealthy, HEALTHY, 10);
        while (receives.stream().noneMatch(receive -> receive.hasEnded() && receive.tag == HEALTHY)) {
            serveWithoutSpare();
        }

        Operation death = server.receive(server.peers.insert(stalled.endpoint.address()), 2 * HEALTHY, 10);
        stalled.close();
        death.findsThePeerGone();
        if (receives.stream().allMatch(receive -> receive.hasEnded() && receive.error == null)) {
            // The last poll of the close was enough to send everything, so a message that still waits must be whole.
            while (statistic("unexpected.messages") > 0) {
                server.receive(null, Station.ANY, LARGE).delivers(RECEIVES - 1, LARGE - (RECEIVES - 1));
            }
        }
        server.runUntil("the end of the dead client's messages", () -> statistic("unexpected.messages") == 0);
        assertThat(statistic("reclaimed.bytes")).isZero();
    }

    @ForEachEntry(on = RDM)
    void messagesThatCannotBeKeptAreHeldBackAndStarveNobody(Entry entry) throws Exception {
        server = stage.open(entry.with("FI_UNEXPECTED_LIMIT", LARGE));
        List<Station> paused = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            Station client = stage.open(entry);
            Buffer text = Messages.text(client.domain.buffers(), false);
            Peer peer = client.peers.insert(server.endpoint.address());
            client.start(client.sending(peer, i, text.span(Messages.offset(i), LARGE), TransmitFlags.NONE));
            paused.add(client);
            server.runUntil(
                    "an announcement", () -> client.poll() >= 0 && statistic("unexpected.messages") == paused.size());
        }
        healthy = stage.open(entry);
        receives.add(server.receive(null, Station.ANY, LARGE));
        healthy.send(healthy.peers.insert(server.endpoint.address()), HEALTHY, 10);
        while (receives.stream().noneMatch(receive -> receive.hasEnded() && receive.tag == HEALTHY)) {
            serveWithoutSpare();
        }

        paused.forEach(client -> server.chores.add(client::poll));
        for (int i = 0; i < 100; i++) {
            server.await(Duration.ofMillis(1));
        }
        assertThat(statistic("reclaimed.bytes")).isLessThan(2L * LARGE);
        while (receives.size() <= paused.size()) {
            Operation receive = server.receive(null, Station.ANY, LARGE);
            receives.add(receive);
            server.runUntil("a held message", receive::hasEnded);
        }
        assertThat(receives).extracting(receive -> receive.tag).containsExactlyInAnyOrder(0L, 1L, 2L, 3L, (long)
                HEALTHY);
        for (Operation receive : receives) {
            receive.delivers(receive.tag, receive.tag == HEALTHY ? 10 : LARGE);
        }
    }

    @ForEachEntry(on = RDM)
    void aSenderThatResumesGetsTheReceiveBackFromOneThatHasStalledSince(Entry entry) throws Exception {
        server = stage.open(entry);
        List<Station> clients = List.of(stage.open(entry), stage.open(entry));
        for (Station client : clients) {
            Buffer text = Messages.text(client.domain.buffers(), false);
            Peer peer = client.peers.insert(server.endpoint.address());
            int number = stalledSends.size();
            stalledSends.add(client.start(
                    client.sending(peer, number, text.span(Messages.offset(number), LARGE), TransmitFlags.NONE)));
            server.runUntil("an announcement", () -> client.poll() >= 0 && statistic("unexpected.messages") > number);
        }
        Operation receive = server.receive(null, Station.ANY, LARGE);
        // A device fetches the first message without its sender.
        server.runUntil("the second sender's turn", () -> receive.hasEnded() || statistic("reclaimed.receives") > 0);
        server.runFor(Duration.ofMillis(600));

        Station first = clients.get(0);
        first.chores.add(server::poll);
        first.runUntil("the first send", stalledSends.get(0)::hasEnded);
        receive.delivers(0, LARGE);
    }

    private void stall(Entry entry, int messages) throws InterruptedException {
        server = stage.open(entry);
        stalled = stage.open(entry);
        healthy = stage.open(entry);
        fromHealthy = healthy.peers.insert(server.endpoint.address());
        Peer fromStalled = stalled.peers.insert(server.endpoint.address());
        // A heap buffer cannot be fetched without its sender.
        Buffer text = Messages.text(stalled.domain.buffers(), false);
        for (int i = 0; i < messages; i++) {
            stalledSends.add(stalled.start(
                    stalled.sending(fromStalled, i, text.span(Messages.offset(i), LARGE - i), TransmitFlags.NONE)));
        }
        server.runUntil("the announcements", () -> stalled.poll() >= 0 && statistic("unexpected.messages") == messages);
        for (int i = 0; i < RECEIVES; i++) {
            receives.add(server.receive(null, Station.ANY, LARGE));
        }
    }

    /** Polls a client, replaces the receives that have ended, and counts those with a tag of at least this. */
    private long serve(Station client, int firstTag) throws InterruptedException {
        client.poll();
        healthy.poll();
        int ended = (int) receives.stream().filter(Operation::hasEnded).count();
        while (receives.size() < ended + RECEIVES) {
            receives.add(server.receive(null, Station.ANY, LARGE));
        }
        return receives.stream()
                .filter(receive -> receive.hasEnded() && receive.tag >= firstTag)
                .count();
    }

    /** Where a device has fetched the large messages without their sender, it needs a new receive. */
    private void serveWithoutSpare() throws InterruptedException {
        healthy.poll();
        server.await(Duration.ofMillis(1));
        if (receives.stream().allMatch(Operation::hasEnded) && receives.get(receives.size() - 1).tag != HEALTHY) {
            receives.add(server.receive(null, Station.ANY, LARGE));
        }
    }

    private long statistic(String name) {
        return server.endpoint.statistics().get(name);
    }
}
