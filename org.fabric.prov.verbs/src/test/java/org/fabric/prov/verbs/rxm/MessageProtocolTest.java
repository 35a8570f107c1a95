package org.fabric.prov.verbs.rxm;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.verbs.sim.SimHost;
import org.fabric.prov.verbs.sim.SimNetwork;
import org.fabric.prov.verbs.sim.SimOperation;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The protocols of messages, step by step between two simulated hosts. */
class MessageProtocolTest {
    private static final int EAGER = 16 << 10;
    private static final int SEGMENTED = 128 << 10;
    private static final int LONG = 600_000;

    private final SimNetwork network = new SimNetwork(1);
    private final SimHost receiver = network.addHost("FI_UNEXPECTED_LIMIT", 100_000);
    private final SimHost sender = network.addHost();

    @AfterEach
    void close() {
        network.close();
    }

    @Test
    void lengthChoosesTheProtocol() {
        for (int length : List.of(EAGER, EAGER + 1, SEGMENTED, SEGMENTED + 1)) {
            pass(length);
        }

        assertThat(sender.endpoint.statistics())
                .containsAllEntriesOf(Map.of(
                        "rxm.sent.eager", 1L,
                        "rxm.sent.segmented", 2L,
                        "rxm.sent.rendezvous", 1L,
                        "rxm.sent.windowed", 1L));
        assertThat(receiver.count("received.pulled")).isZero();
    }

    @Test
    void messagesOfAllProtocolsMatchInTheOrderOfTheirSends() {
        List<Integer> lengths = List.of(LONG, 1, SEGMENTED, 2, LONG + 1, EAGER + 1, 3);
        lengths.forEach(length -> sender.send(receiver, 7, sender.direct(noise(length))));
        network.settle();

        for (int length : lengths) {
            SimOperation receive = receiver.receive(null, 7, receiver.blank(2 * LONG));
            assertThat(receive.succeeds().length()).isEqualTo(length);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {100, SEGMENTED, LONG})
    void shortReceiveGetsTheStartOfItsMessageAndTheSendSucceeds(int length) {
        Buffer start = receiver.direct(new byte[length / 2]);
        SimOperation receive = receiver.receive(null, 7, start);

        sender.send(receiver, 7, sender.direct(noise(length))).succeeds();

        receive.fails(ErrorCode.TRUNCATED, "");
        assertThat(SimHost.content(start)).isEqualTo(Arrays.copyOf(noise(length), length / 2));
    }

    @Test
    void windowIsOpenOnlyFromTheAnnouncementToTheEndOfTheSend() {
        SimOperation send = sender.send(receiver, 7, sender.direct(noise(LONG)));
        network.settle();
        assertThat(sender.adapter.boundWindows()).isEqualTo(1);
        assertThat(sender.adapter.readableRegistrations()).isZero();

        receiver.receive(null, 7, receiver.blank(LONG));
        send.succeeds();

        assertThat(sender.adapter.boundWindows()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"false, false", "false, true", "true, false", "true, true"})
    void longMessageThatCannotHaveAWindowIsOpenedToNoPeer(boolean readOnly, boolean libfabric) {
        network.hidesExtension = libfabric;
        sender.adapter.hasWindows = readOnly;
        sender.connectTo(receiver);
        byte[] bytes = noise(SEGMENTED + 1);
        SimOperation send = sender.send(receiver, 7, readOnly ? sender.readOnly(bytes) : sender.direct(bytes));
        network.settle();

        assertThat(sender.adapter.readableRegistrations()).isZero();

        Buffer copy = receiver.direct(new byte[bytes.length]);
        receiver.receive(null, 7, copy).succeeds();
        send.succeeds();
        assertThat(SimHost.content(copy)).isEqualTo(bytes);
    }

    @Test
    void announcedMessageIsReadWhileItsSenderIsPaused() {
        sender.send(receiver, 7, sender.direct(noise(LONG)));
        network.settle();
        sender.paused = true;
        Buffer copy = receiver.direct(new byte[LONG]);

        receiver.receive(null, 7, copy).succeeds();

        assertThat(SimHost.content(copy)).isEqualTo(noise(LONG));
    }

    @Test
    void messageWhoseWindowWentWithItsQueuePairIsPulled() {
        SimOperation send = sender.send(receiver, 7, sender.direct(noise(LONG)));
        network.settle();
        sender.adapter.breakPair(false);
        network.settle();
        Buffer copy = receiver.direct(new byte[LONG]);

        receiver.receive(null, 7, copy).succeeds();

        send.succeeds();
        assertThat(SimHost.content(copy)).isEqualTo(noise(LONG));
        assertThat(receiver.count("received.pulled")).isEqualTo(1);
    }

    @Test
    void closingTheBuffersOfAnnouncedMessagesWithdrawsExactlyThose() {
        List<Buffer> buffers = Stream.generate(() -> sender.direct(new byte[SEGMENTED + 1]))
                .limit(100)
                .toList();
        List<SimOperation> sends = IntStream.range(0, 100)
                .mapToObj(tag -> sender.send(receiver, tag, buffers.get(tag)))
                .toList();
        network.settle();

        IntStream.range(0, 100)
                .filter(tag -> tag % 3 != 0)
                .forEach(tag -> buffers.get(tag).close());
        network.settle();

        List<SimOperation> receives = IntStream.range(0, 100)
                .mapToObj(tag -> receiver.receive(null, tag, receiver.blank(SEGMENTED + 1)))
                .toList();
        network.settle();
        for (int tag = 0; tag < 100; tag++) {
            assertThat(sends.get(tag).error()).isEqualTo(tag % 3 == 0 ? null : ErrorCode.CANCELED);
            assertThat(receives.get(tag).hasEnded()).isEqualTo(tag % 3 == 0);
        }
    }

    @Test
    void senderStopsWhenItsCreditsRunOutAndGoesOnWhenTheReceiverPolls() {
        sender.connectTo(receiver);
        receiver.paused = true;
        int injected = 0;
        while (sender.inject(receiver, injected, 8)) {
            injected++;
        }
        SimOperation behind = sender.send(receiver, injected, sender.blank(8));
        network.runFor(Duration.ofSeconds(20));

        assertThat(injected).as("of 32 credits, less those kept for replies").isBetween(20, 28);
        assertThat(behind.hasEnded()).isFalse();
        assertThat(network.receiverNotReady).isZero();
        receiver.paused = false;
        behind.succeeds();
        IntStream.rangeClosed(0, injected)
                .forEach(tag -> receiver.receive(null, tag, receiver.blank(8)).succeeds());
    }

    @Test
    void fullReceiverHoldsBackItsSenderAndStillHearsItsReplies() {
        List<SimOperation> sends = flood(100);
        assertThat(receiver.count("held.packets")).isPositive();
        assertThat(sends.get(99).hasEnded()).isFalse();

        // The sender's last credits carry the replies of a rendezvous in the other direction.
        sender.receive(null, 7, sender.direct(new byte[LONG]));
        receiver.send(sender, 7, receiver.direct(noise(LONG))).succeeds();

        receiveAll(100);
        sends.forEach(SimOperation::succeeds);
    }

    @Test
    void messagesWhoseSendsSucceededSurviveTheirSenderEvenAtAFullReceiver() {
        List<SimOperation> sends = flood(100);
        int succeeded = (int) sends.stream().filter(SimOperation::hasSucceeded).count();
        assertThat(receiver.count("held.packets")).isPositive();

        sender.endpoint.close();
        network.settle();

        assertThat(receiver.count("peers")).isZero();
        receiveAll(succeeded);
    }

    /** libfabric gets a long message from the heap in segments, and one of more than 1 MiB is never collected. */
    @Test
    void messageThatOutlivesItsSenderInTheReceiveBuffersIsReceivedFromThere() {
        network.hidesExtension = true;
        SimHost roomy = network.addHost("FI_OFI_RXM_MSG_RX_SIZE", 128);
        SimHost leaver = network.addHost();
        byte[] bytes = noise((1 << 20) + 1);
        leaver.connectTo(roomy);
        leaver.send(roomy, 7, leaver.heap(bytes)).succeeds();
        leaver.endpoint.close();
        network.settle();
        assertThat(roomy.count("received.orphaned")).isEqualTo(1);
        Buffer copy = roomy.blank(bytes.length);

        roomy.receive(null, 7, copy).succeeds();

        assertThat(SimHost.content(copy)).isEqualTo(bytes);
        assertThat(roomy.adapter.pinnedBytes()).isZero();
    }

    @Test
    void newSenderToAFullReceiverSucceedsOnlyOnceItsMessageIsTaken() {
        flood(100);
        sender.endpoint.close();
        network.settle();
        SimHost newcomer = network.addHost();

        SimOperation send = newcomer.send(receiver, 1000, newcomer.blank(EAGER));
        network.runFor(Duration.ofSeconds(1));

        assertThat(newcomer.count("sent.eager")).isEqualTo(1);
        assertThat(send.hasEnded()).isFalse();
        receiver.receive(null, 1000, receiver.blank(EAGER)).succeeds();
        send.succeeds();
    }

    /** The receiver has room to keep one of the two messages that lose their receives, and must stop the other. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void stalledSendersGiveWayAndWhatDoesNotFitIsHeldBack(boolean segmented) {
        byte[] bytes = noise(1 << 20);
        SimHost server = network.addHost("FI_UNEXPECTED_LIMIT", 3 << 19);
        List<SimOperation> receives = new ArrayList<>();
        List<SimOperation> sends = new ArrayList<>();
        List<SimHost> stalled = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            SimHost client = network.addHost(
                    "FI_OFI_RXM_SAR_LIMIT", segmented ? bytes.length : EAGER, "FI_OFI_RXM_MSG_TX_SIZE", 2);
            client.connectTo(server);
            receives.add(server.receive(null, 7, server.blank(bytes.length)));
            sends.add(client.send(server, 7, client.heap(bytes)));
            client.paused = true;
            stalled.add(client);
        }
        network.runFor(Duration.ofSeconds(1));

        for (SimOperation receive : receives) {
            sender.send(server, 7, sender.blank(8));
            assertThat(receive.succeeds().length()).isEqualTo(8);
        }

        stalled.forEach(client -> client.paused = false);
        network.runFor(Duration.ofSeconds(1));
        assertThat(sends).map(SimOperation::hasEnded).containsExactly(true, false);
        for (SimOperation send : sends) {
            Buffer copy = server.blank(bytes.length);
            server.receive(null, 7, copy).succeeds();
            send.succeeds();
            assertThat(SimHost.content(copy)).isEqualTo(bytes);
        }
    }

    @Test
    void sendThatAsksForDeliveryWaitsUntilTheReceiverHasPolled() {
        sender.connectTo(receiver);
        receiver.paused = true;
        SimOperation delivered = sender.start(
                "a send",
                context -> sender.endpoint.sendTagged(
                        sender.peer(receiver), 1, sender.blank(8), 0, 8, TransmitFlags.DELIVERY_COMPLETE, 0, context));

        sender.send(receiver, 2, sender.blank(8)).succeeds();

        assertThat(delivered.hasEnded()).isFalse();
        receiver.paused = false;
        delivered.succeeds();
    }

    @Test
    void injectsWaitForTheConnectionAndAreReportedIfItNeverComes() {
        receiver.adapter.unplugged = true;
        int injected = 0;
        while (sender.inject(receiver, injected, 8)) {
            injected++;
        }

        network.runUntil(() -> !sender.faults.isEmpty());

        assertThat(injected).isEqualTo(64);
        assertThat(sender.faults).singleElement().asString().startsWith("64 injected messages may be lost");
    }

    @Test
    void malformedPacketCutsItsSenderOffAndWhatCameBeforeItStays() {
        sender.connectTo(receiver);
        sender.send(receiver, 1, sender.blank(8)).succeeds();
        SimOperation receive = receiver.receive(sender, 2, receiver.blank(8));

        sender.adapter.corruptNextPacket(packet -> packet[0] = 99);
        sender.send(receiver, 2, sender.blank(8));

        receive.fails(ErrorCode.PROTOCOL_ERROR, "it sent a packet of versions 99");
        receiver.receive(null, 1, receiver.blank(8)).succeeds();
    }

    private void pass(int length) {
        Buffer copy = receiver.direct(new byte[length]);
        SimOperation receive = receiver.receive(null, 7, copy);
        sender.send(receiver, 7, sender.direct(noise(length))).succeeds();
        receive.succeeds();
        assertThat(SimHost.content(copy)).isEqualTo(noise(length));
    }

    /** Sends more than the receiver has room for, with tags that count up. */
    private List<SimOperation> flood(int count) {
        List<SimOperation> sends = IntStream.range(0, count)
                .mapToObj(tag -> sender.send(receiver, tag, sender.heap(noise(EAGER - tag))))
                .toList();
        network.settle();
        return sends;
    }

    private void receiveAll(int count) {
        for (int tag = 0; tag < count; tag++) {
            Buffer copy = receiver.blank(EAGER - tag);
            receiver.receive(null, tag, copy).succeeds();
            assertThat(SimHost.content(copy)).isEqualTo(noise(EAGER - tag));
        }
    }

    static byte[] noise(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }
}
