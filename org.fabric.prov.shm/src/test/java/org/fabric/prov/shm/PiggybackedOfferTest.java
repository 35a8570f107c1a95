package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlag;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.Pages;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Most tests start where the first trial of piggybacking does, which lasts 16 MiB whatever the timing. */
class PiggybackedOfferTest {
    private static final int LENGTH = Frame.MAX_PIGGYBACK;
    private static final String TAKEN = "shm.received.piggybacked";

    @TempDir
    Path directory;

    private final byte[] text = Station.randomBytes(2 * LENGTH);
    private Station sender;
    private Station receiver;
    private Peer peer;
    private Buffer source;
    private Buffer target;

    @BeforeEach
    void open() {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        sender = Station.on(directory);
        receiver = Station.on(directory);
        peer = sender.insert(receiver);
        source = sender.direct(text);
        target = receiver.direct(new byte[2 * LENGTH]);
    }

    @AfterEach
    void close() {
        if (sender != null) {
            sender.close();
            receiver.close();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aWaitingReceiveOfAnyKindTakesTheBytes(boolean suitsLibc) {
        if (suitsLibc) {
            Station.vetForLibc(source, target);
        }
        long before = startTrial();
        Random random = new Random(1);
        for (int i = 0; i < 90; i++) {
            int length = Frame.MAX_EAGER + 1 + random.nextInt(LENGTH - Frame.MAX_EAGER);
            int offset = random.nextInt(LENGTH);
            assertThat(
                            switch (i % 3) {
                                case 0 -> receiver.endpoint.receive(target, 0, LENGTH, "in");
                                case 1 -> receiver.endpoint.receive(null, LENGTH, "in");
                                default ->
                                    receiver.endpoint.receive(
                                            null, target, 0, length, ReceiveFlags.of(ReceiveFlag.MULTI_RECV), "in");
                            })
                    .isTrue();
            send(offset, length, "out");
            Station.Ended received = receiver.await("in");
            assertThat(received.length()).isEqualTo(length);
            assertHolds(i % 3 == 1 ? received.allocated() : target, offset, length);
            assertThat(sender.await("out").error()).isNull();
        }
        assertThat(receiver.statistic(TAKEN) - before).isEqualTo(90);
    }

    @Test
    void theTagAndTheRemoteDataComeAlong() {
        long before = startTrial();
        assertThat(receiver.endpoint.receiveTagged(5, target, 0, LENGTH, "other"))
                .isTrue();
        assertThat(receiver.endpoint.receiveTagged(6, target, 0, LENGTH, "in")).isTrue();
        assertThat(sender.endpoint.sendTagged(peer, 6, source, 0, LENGTH, TransmitFlags.REMOTE_DATA, 42, "out"))
                .isTrue();
        List<Object> seen = new ArrayList<>();
        while (seen.isEmpty()) {
            receiver.queue.poll(c -> seen.addAll(List.of(c.context(), c.tag(), c.data())));
        }
        assertThat(seen).containsExactly("in", 6L, 42L);
        assertThat(receiver.statistic(TAKEN) - before).isOne();
    }

    @Test
    void aShortReceiveIsTruncatedAndTheSendSucceeds() {
        long before = startTrial();
        assertThat(receiver.endpoint.receive(target, 0, 100, "in")).isTrue();
        send(0, LENGTH, "out");
        assertThat(receiver.await("in").error()).isEqualTo(ErrorCode.TRUNCATED);
        assertThat(sender.await("out").error()).isNull();
        assertHolds(target, 0, 100);
        assertThat(target.getLong(100)).isZero();
        assertThat(receiver.statistic(TAKEN) - before).isOne();
    }

    @Test
    void anUnexpectedMessageWaitsAsAnyOffer() {
        long before = startTrial();
        long copies = sender.statistic("shm.copies.bounced");
        send(7, LENGTH, "out");
        assertThat(sender.statistic("shm.copies.bounced") - copies).isOne();
        receiver.pollUntil(() -> receiver.statistic("unexpected.messages") == 1, sender);
        assertThat(receiver.statistic("unexpected.bytes")).isLessThan(Frame.MAX_EAGER);
        assertThat(sender.ended).isEmpty();

        assertThat(receiver.endpoint.receive(target, 0, LENGTH, "in")).isTrue();
        assertThat(receiver.await("in", sender).error()).isNull();
        assertHolds(target, 7, LENGTH);
        assertThat(sender.await("out", receiver).error()).isNull();
        assertThat(receiver.statistic(TAKEN)).isEqualTo(before);
    }

    @Test
    void offersBeyondTheBufferStillReachTheRingWithoutAPoll() {
        long before = startTrial();
        long offers = sender.statistic("shm.sent.rendezvous");
        int count = 3 * BounceBuffer.SIZE / LENGTH;
        List<Buffer> targets = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            targets.add(receiver.direct(new byte[LENGTH]));
            assertThat(receiver.endpoint.receive(targets.get(i), 0, LENGTH, i)).isTrue();
            send(i, LENGTH, i);
        }
        assertThat(sender.statistic("shm.sent.rendezvous") - offers).isEqualTo(count);
        for (int i = 0; i < count; i++) {
            assertThat(receiver.await(i, sender).error()).isNull();
            assertHolds(targets.get(i), i, LENGTH);
        }
        assertThat(receiver.statistic(TAKEN) - before).isBetween(15L, BounceBuffer.SIZE / 2L / LENGTH);
    }

    @Test
    void aBufferThatTheReceiverCanMapIsNotCopied() {
        long before = startTrial();
        try (Buffer allocated = sender.domain.buffers().allocate(LENGTH)) {
            assertThat(receiver.endpoint.receive(target, 0, LENGTH, "in")).isTrue();
            assertThat(sender.endpoint.send(peer, allocated, 0, LENGTH, "out")).isTrue();
            assertThat(receiver.await("in", sender).error()).isNull();
        }
        assertThat(receiver.statistic(TAKEN)).isEqualTo(before);
    }

    @Test
    void aSendThatIsCanceledBeforeItIsReadFailsItsReceive() {
        startTrial();
        assertThat(receiver.endpoint.receive(target, 0, LENGTH, "in")).isTrue();
        send(0, LENGTH, "out");
        source.close();
        assertThat(sender.await("out").error()).isEqualTo(ErrorCode.CANCELED);
        assertThat(receiver.await("in", sender).error()).isEqualTo(ErrorCode.CANCELED);
    }

    @Test
    void aReceiveIntoAFileTakesTheBytes() throws IOException {
        long before = startTrial();
        Path file = Files.write(directory.resolve("target"), new byte[LENGTH]);
        try (Buffer mapped = receiver.domain.buffers().map(file, 0, LENGTH)) {
            assertThat(receiver.endpoint.receive(mapped, 0, LENGTH, "in")).isTrue();
            send(0, LENGTH, "out");
            assertThat(receiver.await("in").error()).isNull();
        }
        assertThat(file).hasBinaryContent(Arrays.copyOf(text, LENGTH));
        assertThat(receiver.statistic(TAKEN) - before).isOne();
    }

    @ParameterizedTest
    @CsvSource({
        "false, 0, 9000, no bounce buffer",
        "true, -1, 9000, no bounce buffer",
        "true, 4190000, 9000, no bounce buffer",
        "true, 0, 65537, oversized",
        "true, 0, 4294976296, oversized"
    })
    void bytesOutsideTheBounceBufferCutTheirSenderOff(boolean offers, int index, long length, String cause) {
        try (Rogue rogue = new Rogue(directory)) {
            rogue.greet(receiver, hello -> hello);
            if (offers) {
                BounceBuffer bounce = rogue.segment.bounceBuffer(Segment.REQUESTS);
                bounce.offer((packet, file) -> rogue.sockets.send(rogue.socket, packet, file) > 0);
                receiver.pollUntil(bounce::isOpen);
            }
            assertThat(receiver.endpoint.receive(
                            receiver.peers.insert(rogue.address), target, 0, LENGTH, ReceiveFlags.NONE, "in"))
                    .isTrue();
            RingWriter ring = new RingWriter(rogue.segment, Segment.REQUESTS);
            int at = ring.claim(Frame.LONG);
            rogue.segment.memory().putLong(at + Frame.LENGTH, length).putInt(at + Frame.PIGGYBACK_INDEX, index);
            ring.publish(Frame.MESSAGE_OFFER, Frame.BOUNCED, Frame.LONG);
            rogue.ring();
            assertThat(receiver.await("in").message()).contains(cause);
        }
    }

    /** Returns how many messages the receiver has taken that way so far. */
    private long startTrial() {
        sender.sendUntil(receiver, LENGTH, () -> receiver.statistic(TAKEN) > 0);
        return receiver.statistic(TAKEN);
    }

    private void send(int offset, int length, Object context) {
        assertThat(sender.endpoint.send(peer, source, offset, length, context)).isTrue();
    }

    private void assertHolds(Buffer buffer, int offset, int length) {
        assertThat(buffer.asByteBuffer(0, length).mismatch(ByteBuffer.wrap(text, offset, length)))
                .isEqualTo(-1);
    }
}
