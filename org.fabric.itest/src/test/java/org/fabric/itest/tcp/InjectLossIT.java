package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An inject arrives, or its sender is told. */
class InjectLossIT {
    private static final int SIZE = 4096;

    @RegisterExtension
    final Tcp tcp = new Tcp();

    /** The receiver's credit and acknowledgements meet a closed socket, which resets the connection. */
    @ParameterizedTest
    @ValueSource(ints = {8, SIZE})
    void windowOfInjectsOutlastsASenderThatClosesBeforeTheReceiverPolls(int length) throws Exception {
        Station sender = tcp.open();
        Station receiver = tcp.open();
        Peer peer = connect(sender, receiver);
        inject(sender, peer, 100, length);
        sender.endpoint.close();
        sender.poll();
        sender.assertSettled();
        for (int number = 0; number < 100; number++) {
            receiver.receive(null, Station.ANY, length).delivers(number, length);
        }
    }

    @Test
    void receiverThatClosesSaysHowManyItNeverTook() throws Exception {
        Station sender = tcp.open();
        Station receiver = tcp.open("FI_LINGER_MS", 0);
        Peer peer = connect(sender, receiver);
        inject(sender, peer, 10, 8);
        Tcp.awaitStatistic(receiver, "unexpected.messages", 10);
        inject(sender, peer, 7, 8);
        receiver.close();
        awaitLoss(sender, "the last 7 ");
    }

    @Test
    void peerThatEndsWithInjectsUnreadIsReportedBackToItsLastAcknowledgement() throws Exception {
        Station sender = tcp.open();
        Mock mock = tcp.join(sender, false);
        Peer peer = mock.peer();
        inject(sender, peer, 2, 8);
        Operation send = sender.send(peer, 2, 8);
        mock.read(3 * (Wire.BASE + 16));
        mock.write(Wire.acknowledgement());
        send.succeeds();

        inject(sender, peer, 3, 8);
        mock.read(1);
        mock.close();
        awaitLoss(sender, "the last 3 ");
    }

    @Test
    void peerThatReadsAllAndEndsWithoutAWordIsNotReported() throws Exception {
        Station sender = tcp.open();
        Mock mock = tcp.join(sender, true);
        Peer peer = mock.peer();
        inject(sender, peer, 3, 8);
        mock.read(3 * (Wire.BASE + 16));
        mock.close();
        sender.receive(peer, 1, 8).findsThePeerGone();
        sender.assertSettled();
    }

    @Test
    void peerThatHadReadInjectsWithoutRoomForThemIsReported() throws Exception {
        Station sender = tcp.open();
        Mock mock = tcp.join(sender, true);
        inject(sender, mock.peer(), 3, 8);
        mock.read(3 * (Wire.BASE + 16));
        mock.write(Wire.header(Wire.ACK, Wire.HOLDS_MORE, 1, 0, 0));
        mock.close();
        awaitLoss(sender, "the last 2 ");
    }

    @Test
    void closeWithUnreadInputLetsWhatIsOnItsWayArrive() throws Exception {
        Station sender = tcp.open("FI_LINGER_MS", 0);
        Mock mock = tcp.join(sender, false);
        Peer peer = mock.peer();
        inject(sender, peer, 100, SIZE);
        ByteBuffer input = ByteBuffer.wrap(Wire.tagged(1, Tcp.message(sender, 1, 8)));
        assertThat(mock.offer(input)).isTrue();
        sender.endpoint.close();
        for (int number = 0; number < 100; number++) {
            mock.expect(Wire.header(Wire.TAGGED, 0, 0, SIZE, number), Tcp.message(sender, number, SIZE));
        }
    }

    private static Peer connect(Station sender, Station receiver) throws InterruptedException {
        Peer peer = Tcp.peerOf(sender, receiver);
        Tcp.finish(List.of(sender, receiver), sender.send(peer, 0, 8), receiver.receive(null, 0, 8));
        return peer;
    }

    private static void inject(Station sender, Peer peer, int count, int length) {
        for (int number = 0; number < count; number++) {
            assertThat(sender.endpoint.injectTagged(peer, number, sender.text, Messages.offset(number), length))
                    .isTrue();
        }
    }

    private static void awaitLoss(Station sender, String text) throws InterruptedException {
        sender.sleepUntil("the report", () -> !sender.strays.isEmpty());
        Operation report = sender.strays.remove();
        assertThat(report.kind).isEqualTo(Completion.Kind.FAULT);
        report.fails(ErrorCode.PEER_GONE, text);
        sender.assertSettled();
    }
}
