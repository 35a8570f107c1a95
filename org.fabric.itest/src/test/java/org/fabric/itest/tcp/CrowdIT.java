package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Many peers together cost bounded memory, and do not harm a quiet one. */
class CrowdIT {
    private static final int LIMIT = 1 << 20;
    private static final int OVERDRAFT = 16 << 20;
    private static final int SIZE = 32 << 10;
    private static final int EACH = 15;
    private static final int CROWD = 100;

    @RegisterExtension
    final Tcp tcp = new Tcp();

    private final Station receiver = tcp.open("FI_UNEXPECTED_LIMIT", LIMIT, "FI_LINGER_MS", 0);
    private final Station quiet = tcp.open("FI_LINGER_MS", 0);

    @Test
    void sendersThatComeAndGoLeaveTheirMessagesInTheirSocketsAndLoseNone() throws Exception {
        flood();
        assertThat(Tcp.statistic(receiver, "unexpected.bytes")).isLessThan(LIMIT + OVERDRAFT + 2 * SIZE);
        assertThat(Tcp.statistic(receiver, "tcp.buffered.bytes")).isLessThan(LIMIT);
        for (int i = 0; i < CROWD * EACH; i++) {
            receiver.receive(null, 1, SIZE).delivers(1, SIZE);
        }
        Tcp.awaitStatistic(receiver, "tcp.connections", 0);
        assertThat(Tcp.statistic(receiver, "tcp.buffered.bytes")).isZero();
    }

    @Test
    void quietPeerIsAnsweredAndItsDeathIsNoticedBehindAMessageWithoutRoom() throws Exception {
        flood();
        Peer peer = Tcp.peerOf(receiver, quiet);
        Peer back = Tcp.peerOf(quiet, receiver);
        finish(receiver.send(peer, 0, 8));
        for (int number = 2; number < 50; number++) {
            quiet.send(back, number, 8);
        }
        Operation send = receiver.send(peer, 3, Messages.LARGEST);
        Operation receive = quiet.receive(back, 3, Messages.LARGEST);
        finish(send, receive);
        send.succeeds();
        receive.delivers(3, Messages.LARGEST);

        quiet.send(back, 50, 8);
        quiet.close();
        receiver.runFor(Duration.ofMillis(20));
        receiver.receive(peer, 51, 8).findsThePeerGone();
        receiver.receive(peer, 50, 8).delivers(50, 8);
    }

    @Test
    void insertionGivesANewPeerEvenIfTheDeadOnesMessagesHadNoRoom() throws Exception {
        Station full = tcp.open("FI_UNEXPECTED_LIMIT", 0);
        Mock mock = tcp.join(full, false);
        Peer dead = mock.peer();
        mock.write(Wire.tagged(1, Tcp.message(full, 1, 8)));
        mock.finish();
        full.runUntil("a new peer", () -> !mock.peer().equals(dead));
        full.receive(dead, 1, 8).delivers(1, 8);
    }

    @Test
    void halfFramesStayInTheirSockets() throws Exception {
        byte[] frame = Wire.tagged(1, Tcp.message(receiver, 1, 60_000));
        List<Mock> mocks = new ArrayList<>();
        for (int i = 0; i < CROWD; i++) {
            mocks.add(tcp.join(receiver, false));
            mocks.get(i).write(Arrays.copyOf(frame, 50_000));
        }
        receiver.runFor(Duration.ofMillis(20));
        assertThat(Tcp.statistic(receiver, "tcp.buffered.bytes")).isLessThan(LIMIT);
        for (Mock mock : mocks) {
            Operation receive = receiver.receive(null, 1, 60_000);
            mock.write(Arrays.copyOfRange(frame, 50_000, frame.length));
            receive.delivers(1, 60_000);
        }
    }

    @Test
    void injectsForPeersThatDoNotPollShareOneBudget() {
        for (Station paused : Stream.generate(quiet::sibling).limit(20).toList()) {
            Peer peer = Tcp.peerOf(receiver, paused);
            int accepted = 0;
            while (receiver.endpoint.inject(peer, receiver.text, 0, 4096)) {
                accepted++;
            }
            assertThat(accepted).isPositive();
        }
        assertThat(Tcp.statistic(receiver, "tcp.buffered.bytes")).isLessThan(2 * LIMIT);
    }

    /** Senders use up their credit and close, until the receiver is far beyond its limit and its overdraft. */
    private void flood() throws Exception {
        byte[] frame = Wire.tagged(1, Tcp.message(receiver, 1, SIZE));
        for (int i = 0; i < CROWD; i++) {
            Mock sender = tcp.join(receiver, true);
            for (int sent = 0; sent < EACH; sent++) {
                sender.write(frame);
            }
            sender.finish();
            receiver.poll();
        }
        receiver.runFor(Duration.ofMillis(20));
        assertThat(Tcp.statistic(receiver, "unexpected.bytes")).isGreaterThan(LIMIT);
    }

    private void finish(Operation... operations) throws InterruptedException {
        Tcp.finish(List.of(receiver, quiet), operations);
    }
}
