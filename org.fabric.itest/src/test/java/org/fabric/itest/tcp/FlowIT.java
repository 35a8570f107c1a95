package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** When bytes leave, and what holds them back. */
class FlowIT {
    @RegisterExtension
    final Tcp tcp = new Tcp();

    private Station sender;
    private Station receiver;
    private Peer peer;
    private Peer back;

    @BeforeEach
    void connect() throws InterruptedException {
        sender = tcp.open("FI_LINGER_MS", 0);
        receiver = tcp.open("FI_UNEXPECTED_LIMIT", "64k", "FI_LINGER_MS", 0);
        peer = Tcp.peerOf(sender, receiver);
        back = Tcp.peerOf(receiver, sender);
        finish(sender.send(peer, 0, 8), receiver.receive(back, 0, 8));
    }

    @Test
    void messageCostsOneSystemCallAndABatchUnderMoreOneInAll() throws Exception {
        long before = calls();
        assertThat(inject(1)).isTrue();
        assertThat(calls()).isEqualTo(before + 1);

        for (int number = 2; number < 64; number++) {
            sender.send(peer, number, 8, TransmitFlags.of(TransmitFlag.MORE));
        }
        Operation last = sender.send(peer, 64, 8);
        assertThat(calls()).isEqualTo(before + 2);
        finish(last);
        for (int number = 1; number <= 64; number++) {
            receiver.receive(back, Station.ANY, 8).delivers(number, 8);
        }
    }

    @Test
    void burstThatTheKernelMergesArrivesWithoutItsSenderPolling() throws Exception {
        for (int number = 1; number <= 50; number++) {
            sender.send(peer, number, 8);
        }
        for (int number = 1; number <= 50; number++) {
            receiver.receive(back, Station.ANY, 8).delivers(number, 8);
        }
    }

    @Test
    void atomicLeavesWithinItsCall() throws Exception {
        long before = calls();
        RemoteRegion region = new RemoteRegion(0, 1, 8);
        sender.start(context -> sender.endpoint.atomic(
                peer, AtomicOp.SUM, Datatype.UINT64, sender.text.span(0, 8), region, 0, TransmitFlags.NONE, context));
        assertThat(calls()).isEqualTo(before + 1);
    }

    @Test
    void floodOfAnotherDoesNotStopASenderWhoseMessagesAreTaken() throws Exception {
        Station flooder = receiver.sibling();
        for (int number = 0; number < 200; number++) {
            flooder.send(Tcp.peerOf(flooder, receiver), number, 8).succeeds();
        }
        finish(sender.send(peer, 0, 8));
        for (int number = 1; number < 30; number++) {
            finish(sender.send(peer, number, 60_000));
            receiver.receive(back, number, 60_000).delivers(number, 60_000);
        }
        receiver.receive(back, 0, 8).delivers(0, 8);
    }

    @Test
    void announcementsBehindTheFirstLeaveTogetherAtTheNextPoll() throws Exception {
        long before = calls();
        for (int number = 1; number <= 10; number++) {
            sender.send(peer, number, 100_000);
        }
        assertThat(calls()).isEqualTo(before + 1);
        sender.poll();
        assertThat(calls()).isEqualTo(before + 2);
        Tcp.awaitStatistic(receiver, "unexpected.messages", 10);
    }

    @Test
    void injectCompleteNeedsNoWordFromThePeerAndTheDefaultDoes() throws Exception {
        Operation confirmed = sender.send(peer, 1, 8);
        sender.send(peer, 2, 8, TransmitFlags.of(TransmitFlag.INJECT_COMPLETE)).succeeds();
        assertThat(confirmed.hasEnded()).isFalse();
        finish(confirmed);
        confirmed.succeeds();
    }

    @Test
    void slowReceiverRefusesItsSenderWithinFixedLimitsAndStillGetsAnswers() throws Exception {
        int accepted = 0;
        for (int refusals = 0; refusals < 20; ) {
            if (inject(accepted)) {
                accepted++;
                refusals = 0;
            } else {
                refusals++;
                receiver.runFor(Duration.ofMillis(1));
                sender.runFor(Duration.ofMillis(1));
            }
            assertThat(accepted)
                    .as("the limit, a window of credit and 256 injects")
                    .isLessThan(136 + 1008 + 256 + 1);
        }
        assertThat(Tcp.statistic(receiver, "unexpected.bytes")).isLessThan((64 + 512) << 10);

        // Its acknowledgement, CTS and payload all pass the flood.
        Operation send = receiver.send(back, 5, Messages.LARGEST);
        Operation receive = sender.receive(peer, 5, Messages.LARGEST);
        finish(send, receive);
        send.succeeds();
        receive.delivers(5, Messages.LARGEST);

        long before = calls();
        for (int number = 0; number < accepted; number++) {
            Operation next = receiver.receive(back, Station.ANY, 8);
            receiver.poll();
            if (!next.hasEnded()) {
                finish(next);
            }
            next.delivers(number, 8);
        }
        assertThat(calls() - before)
                .as("system calls for the injects that had waited")
                .isLessThan(10);
    }

    /** The receiver is past its limit, and takes far less than a window of credit within the sender's time to linger. */
    @Test
    void closeWaitsForAReceiverAtItsLimitThatTakesMessagesSlowly() throws Exception {
        Station closing = tcp.open("FI_LINGER_MS", 500);
        Peer target = Tcp.peerOf(closing, receiver);
        for (int number = 0; number < 400; number++) {
            closing.send(target, number, 2000);
        }
        Task<Void> close = Task.run("closer", closing::close);

        for (int number = 0; number < 400; number++) {
            assertThat(close.isDone() && number < 30)
                    .as("whether the close has given up")
                    .isFalse();
            receiver.runFor(Duration.ofMillis(number < 30 ? 50 : 0));
            receiver.receive(null, number, 2000).delivers(number, 2000);
        }
        close.join();
    }

    @Test
    void injectToAPeerThatHasJustClosedIsReported() throws Exception {
        receiver.close();
        assertThat(inject(1)).isTrue();
        sender.sleepUntil("the inject's failure", () -> !sender.strays.isEmpty());
        sender.strays.remove().findsThePeerGone();
    }

    @Test
    void injectThatArrivedIsNotReportedWhenItsPeerCloses() throws Exception {
        assertThat(inject(1)).isTrue();
        receiver.receive(back, 1, 8).delivers(1, 8);
        receiver.close();
        sender.receive(peer, 1, 8).findsThePeerGone();
        sender.assertSettled();
    }

    @Test
    void sendWhoseBufferClosesInMidStreamFailsItsReceiveAndSparesTheConnection() throws Exception {
        int length = 64 << 20;
        Buffer source = sender.domain.buffers().allocate(length);
        Buffer target = receiver.domain.buffers().allocate(length);
        source.putLong(0, 1);
        Operation receive = receiver.receive(back, 1, target);
        Operation send = sender.start(context -> sender.endpoint.sendTagged(peer, 1, source, 0, length, context));
        sender.runUntil("the first bytes", () -> receiver.poll() >= 0 && target.getLong(0) == 1);

        source.close();
        Operation next = receiver.receive(back, 2, 100);
        finish(send, receive, sender.send(peer, 2, 100), next);
        send.fails(ErrorCode.CANCELED, "closed");
        receive.fails(ErrorCode.CANCELED, "closed the buffer");
        next.delivers(2, 100);
    }

    private boolean inject(int number) {
        return sender.endpoint.injectTagged(peer, number, sender.text, Messages.offset(number), 8);
    }

    private long calls() {
        return Tcp.statistic(sender, "tcp.send.calls");
    }

    private void finish(Operation... operations) throws InterruptedException {
        Tcp.finish(List.of(sender, receiver), operations);
    }
}
