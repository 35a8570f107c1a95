package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Settings;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.util.libc.Pages;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** shm stops at one end or both, at a random point of random traffic, and the owner's path finishes the job. */
class HandoverTest {
    private static final int ROUNDS = Boolean.getBoolean("fabric.soak") ? 3000 : 150;
    private static final int[] SIZES = {0, 8, 100, 1023, 1024, 4096, 8192, 8193, 50_000, 400_000, 1_500_000};
    private static final int REGION = 600_000;

    @TempDir
    Path directory;

    enum Stopper {
        SENDER,
        RECEIVER,
        BOTH
    }

    @ParameterizedTest
    @EnumSource
    void nothingIsLostDoubledOrReordered(Stopper stopper) {
        long[] byPath = new long[2];
        for (int seed = 0; seed < ROUNDS; seed++) {
            try (Run run = new Run(seed)) {
                run.traffic(run.random.nextInt(30));
                run.stop(stopper);
                run.traffic(run.random.nextInt(10));
                run.finish();
                byPath[0] += run.receiver.statistic("owner.received") > 0 ? 1 : 0;
                byPath[1] += run.resumed ? 1 : 0;
            } catch (AssertionError e) {
                throw new AssertionError("seed " + seed, e);
            }
        }
        assertThat(byPath[0]).as("runs that used the owner's path").isGreaterThan(ROUNDS / 2);
        assertThat(byPath[1])
                .as("runs in which a large message waited at the cut")
                .isGreaterThan(ROUNDS / 20);
    }

    @ParameterizedTest
    @EnumSource
    void bouncedMessagesAreTakenBackWhole(Stopper stopper) {
        try (Run run = new Run(5)) {
            run.fillUntilBounced();
            long before = run.sender.statistic("shm.copies.bounced");
            for (int length : new int[] {2048, 4096, 5000, 8192, 3000}) {
                run.send(length);
            }
            assertThat(run.sender.statistic("shm.copies.bounced") - before).isEqualTo(5);
            run.stop(stopper);
            run.finish();
        }
    }

    /** The cut falls in either half of a line, and a longer frame behind it follows padding or does not. */
    @ParameterizedTest
    @EnumSource
    void compactMessagesAreTakenBackWhole(Stopper stopper) {
        for (int seed = 0; seed < 16; seed++) {
            try (Run run = new Run(seed)) {
                run.injectShort(5 + (seed & 1));
                run.receiver.pollUntil(() -> run.receiver.statistic("unexpected.messages") == run.sent.size());
                run.injectShort(4 + (seed >> 1 & 1));
                run.send(100);
                run.injectShort(4);
                run.stop(stopper);
                run.finish();
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void aRingFullOfCompactMessagesOutlivesItsSender(Stopper stopper) {
        try (Run run = new Run(4)) {
            run.sender.sendTo(run.receiver, 8);
            Buffer word = run.sender.direct(new byte[8]);
            long count = 0;
            while (run.sender.endpoint.inject(run.peer, word, 0, 8)) {
                word.putLong(0, ++count);
            }
            assertThat(count).isGreaterThan(1000);
            run.sender.close();
            run.stop(stopper);
            Buffer target = run.receiver.direct(new byte[8]);
            for (long number = 0; number < count; number++) {
                assertThat(run.receiver.endpoint.receive(target, 0, 8, "in")).isTrue();
                assertThat(run.receiver.await("in").error()).isNull();
                assertThat(target.getLong(0)).isEqualTo(number);
            }
        }
    }

    /** At the cut, two have been taken, two wait for a receive, and three have not been read. */
    @ParameterizedTest
    @EnumSource
    void piggybackedMessagesArriveOnce(Stopper stopper) {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        try (Run run = new Run(5)) {
            LongSupplier taken = () -> run.receiver.statistic("shm.received.piggybacked");
            run.sender.sendUntil(run.receiver, Frame.MAX_PIGGYBACK, () -> taken.getAsLong() > 0);
            long before = taken.getAsLong();
            run.postReceive();
            run.postReceive();
            IntStream.of(9000, 50_000, 20_000, 65_536).forEach(run::send);
            run.receiver.pollUntil(() -> run.receiver.statistic("unexpected.messages") == 2);
            assertThat(taken.getAsLong() - before).isEqualTo(2);
            IntStream.of(30_000, 8, 40_000).forEach(run::send);
            run.stop(stopper);
            run.finish();
        }
    }

    @Test
    void aSuspendedMessageWhoseBufferWasClosedFailsItsReceive() {
        try (Run run = new Run(1)) {
            Buffer source = run.sender.domain.buffers().wrap(new byte[1 << 20]);
            assertThat(run.receiver.endpoint.receive(run.receiver.direct(new byte[1 << 20]), 0, 1 << 20, "receive"))
                    .isTrue();
            assertThat(run.sender.endpoint.send(run.peer, source, 0, source.size(), "send"))
                    .isTrue();
            run.receiver.insert(run.sender);
            run.receiver.poll();
            source.close();
            run.stop(Stopper.SENDER);
            assertThat(run.receiver.await("receive", run.sender).message()).contains("closed the buffer");
            assertThat(run.sender.await("send").error()).isEqualTo(ErrorCode.CANCELED);
        }
    }

    @Test
    void theMessagesOfASenderThatHasExitedSurviveTheReceiversStop() {
        try (Run run = new Run(2)) {
            assertThat(run.sender.endpoint.inject(run.peer, run.sender.direct(new byte[] {7}), 0, 1))
                    .isTrue();
            run.sender.close();
            run.stop(Stopper.RECEIVER);
            Buffer buffer = run.receiver.direct(new byte[1]);
            assertThat(run.receiver.endpoint.receive(buffer, 0, 1, "receive")).isTrue();
            assertThat(run.receiver.await("receive").error()).isNull();
            assertThat(buffer.getByte(0)).isEqualTo((byte) 7);
        }
    }

    @Test
    void aReceiverThatIsHeldBackAndHasSleptFollowsTheCut() throws InterruptedException {
        try (Run run = new Run(4, "FI_UNEXPECTED_LIMIT", "0")) {
            assertThat(run.sender.endpoint.inject(run.peer, run.sender.direct(new byte[] {7}), 0, 1))
                    .isTrue();
            assertThat(run.receiver.queue.await(Completion::throwIfFailed, Duration.ofMillis(20)))
                    .isZero();
            run.stop(Stopper.SENDER);
            run.receiver.poll();
            assertThat(run.receiver.endpoint.receive(run.receiver.direct(new byte[1]), 0, 1, "receive"))
                    .isTrue();
            assertThat(run.receiver.await("receive").length()).isOne();
        }
    }

    @Test
    void aMessageForASealedRingMovesOnWithoutAPollOfItsSender() {
        try (Run run = new Run(4)) {
            run.sender.sendTo(run.receiver, 8);
            run.stop(Stopper.RECEIVER);
            assertThat(run.sender.endpoint.inject(run.peer, run.sender.direct(new byte[] {7}), 0, 1))
                    .isTrue();
            assertThat(run.receiver.endpoint.receive(run.receiver.direct(new byte[1]), 0, 1, "receive"))
                    .isTrue();
            assertThat(run.receiver.await("receive").length()).isOne();
        }
    }

    @Test
    void aSendToASealedRingDoesNotCompleteBeforeTheOwnersPathHasTakenIt() {
        try (Run run = new Run(4, "FI_UNEXPECTED_LIMIT", "0")) {
            run.sender.sendTo(run.receiver, 8);
            run.stop(Stopper.RECEIVER);
            assertThat(run.sender.endpoint.send(run.peer, run.sender.direct(new byte[] {7}), 0, 1, "send"))
                    .isTrue();
            assertThat(run.sender.statistic("pending.transmits")).isOne();
            assertThat(run.receiver.endpoint.receive(run.receiver.direct(new byte[1]), 0, 1, "receive"))
                    .isTrue();
            assertThat(run.sender.await("send", run.receiver).error()).isNull();
        }
    }

    @ParameterizedTest
    @CsvSource({"0, false", "1, false", "3, false", "0, true", "5, true"})
    void messagesBehindTheCutArriveOnceIfTheirSenderDiesInSendingThemAgain(int polls, boolean bounced) {
        try (Run run = new Run(4)) {
            run.sender.sendTo(run.receiver, 8);
            if (bounced) {
                run.fillUntilBounced();
            }
            long before = run.sender.statistic("shm.copies.bounced");
            List<byte[]> messages = IntStream.of(1, 1023, 1024, 1056, Frame.MAX_EAGER)
                    .mapToObj(Station::randomBytes)
                    .toList();
            for (byte[] message : messages) {
                assertThat(run.sender.endpoint.send(run.peer, run.sender.direct(message), 0, message.length, "send"))
                        .isTrue();
                assertThat(run.sender.await("send").error()).isNull();
            }
            assertThat(run.sender.statistic("shm.copies.bounced") - before).isEqualTo(bounced ? 1 : 0);
            run.stop(Stopper.SENDER);
            // Each poll takes one message from the owner's path.
            for (int i = 0; i < polls; i++) {
                run.receiver.poll();
            }
            run.owner.wireOf(run.receiver).loseSender(run.sender.endpoint.address());
            for (byte[] message : messages) {
                Buffer target = run.receiver.direct(new byte[Frame.MAX_EAGER]);
                assertThat(run.receiver.endpoint.receive(target, 0, target.size(), "receive"))
                        .isTrue();
                assertThat(target.asByteBuffer(0, run.receiver.await("receive").length()))
                        .isEqualTo(ByteBuffer.wrap(message));
            }
            assertThat(run.receiver.statistic("unexpected.messages")).isZero();
        }
    }

    @Test
    void whatTheOwnersTransportForgetsEndsWhenTheEndpointCloses() {
        try (Run run = new Run(4)) {
            assertThat(run.sender.endpoint.send(run.peer, run.sender.direct(new byte[1 << 20]), 0, 1 << 20, "send"))
                    .isTrue();
            run.receiver.pollUntil(() -> run.receiver.statistic("unexpected.messages") == 1);
            run.stop(Stopper.SENDER);
            run.sender.endpoint.close();
            assertThat(run.sender.await("send").error()).isEqualTo(ErrorCode.CANCELED);
            assertThat(run.sender.statistic("pending.transmits")).isZero();
        }
    }

    private final class Run implements AutoCloseable {
        final Random random;
        final Station sender;
        final Station receiver;
        final Peer peer;
        final SmallOwner owner = new SmallOwner();
        boolean resumed;

        private final ShmProvider atSender = new ShmProvider();
        private final ShmProvider atReceiver = new ShmProvider();
        private final Buffer memory;
        private final RemoteRegion region;
        private final List<byte[]> sent = new ArrayList<>();
        private final List<Buffer> received = new ArrayList<>();
        private final List<Buffer> fetched = new ArrayList<>();
        private final Map<Buffer, byte[]> reads = new HashMap<>();
        private final byte[] expected = new byte[REGION];
        private int transmits;
        private int writes;

        Run(int seed, String... namesAndValues) {
            random = new Random(seed);
            Settings settings = namesAndValues.length > 0
                    ? Station.settings(directory, namesAndValues)
                    : Station.settings(directory, "FI_SHM_DISABLE_CMA", "" + random.nextBoolean());
            owner.usePeer(atSender);
            sender = new Station(owner, Hints.any(), settings);
            owner.usePeer(atReceiver);
            receiver = new Station(owner, Hints.any(), settings);
            peer = sender.insert(receiver);
            if (seed % 4 != 0) {
                receiver.sendTo(sender, 8);
            }
            memory = receiver.domain.buffers().allocate(8 + REGION);
            region = receiver.domain
                    .register(memory, EnumSet.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                    .remote();
        }

        void traffic(int steps) {
            for (int i = 0; i < steps; i++) {
                switch (random.nextInt(12)) {
                    case 0, 1, 2, 3 -> send(SIZES[random.nextInt(SIZES.length)]);
                    case 4, 5 -> postReceive();
                    case 6 -> fetchAdd();
                    case 7 -> access();
                    case 8, 9 -> sender.poll();
                    default -> {
                        // Inserting looks at the sockets, which a poll does only when the clock says so.
                        receiver.insert(sender);
                        receiver.poll();
                    }
                }
            }
        }

        void fillUntilBounced() {
            assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
            sender.sendUntilBounced(receiver, Frame.MAX_EAGER);
        }

        void stop(Stopper stopper) {
            long waiting = receiver.statistic("unexpected.messages");
            int from = Math.min(received.size(), sent.size());
            resumed = sent.stream().skip(from).limit(waiting).anyMatch(message -> message.length > Frame.MAX_EAGER);
            List<ShmProvider> providers = new ArrayList<>(
                    switch (stopper) {
                        case SENDER -> List.of(atSender);
                        case RECEIVER -> List.of(atReceiver);
                        case BOTH -> List.of(atSender, atReceiver);
                    });
            Collections.shuffle(providers, random);
            providers.forEach(ShmProvider::deactivate);
        }

        void finish() {
            while (received.size() < sent.size()) {
                postReceive();
            }
            sender.pollUntil(
                    () -> sender.ended.size() >= transmits && receiver.ended.size() >= sent.size() + writes, receiver);
            assertThat(sender.ended).hasSize(transmits).allMatch(ended -> ended.error() == null);
            assertThat(receiver.ended).hasSize(sent.size() + writes).allMatch(ended -> ended.error() == null);
            for (Station.Ended ended : receiver.ended) {
                if (ended.context() instanceof Integer index) {
                    byte[] bytes = new byte[(int) ended.length()];
                    received.get(index).get(0, bytes);
                    assertThat(Arrays.equals(bytes, sent.get(index)))
                            .as("message %d", index)
                            .isTrue();
                }
            }
            assertThat(fetched.stream().map(words -> words.getLong(8)))
                    .containsExactlyElementsOf(
                            LongStream.range(0, fetched.size()).boxed().toList());
            assertThat(memory.getLong(0)).isEqualTo(fetched.size());
            assertThat(Arrays.equals(Station.contentOf(memory), 8, 8 + REGION, expected, 0, REGION))
                    .as("the region")
                    .isTrue();
            reads.forEach((buffer, bytes) -> assertThat(Arrays.equals(Station.contentOf(buffer), bytes))
                    .as("a read")
                    .isTrue());
            assertThat(receiver.statistic("unexpected.messages")).isZero();
        }

        void send(int length) {
            byte[] message = new byte[length];
            random.nextBytes(message);
            Buffer buffer = sender.direct(message);
            if (message.length <= 4096 && random.nextBoolean()) {
                if (sender.endpoint.injectTagged(peer, sent.size(), buffer, 0, message.length)) {
                    sent.add(message);
                }
                return;
            }
            TransmitFlags flags = random.nextInt(4) == 0 ? TransmitFlags.DELIVERY_COMPLETE : TransmitFlags.NONE;
            assertThat(sender.endpoint.sendTagged(peer, sent.size(), buffer, 0, message.length, flags, 0, null))
                    .isTrue();
            sent.add(message);
            transmits++;
        }

        void injectShort(int count) {
            for (int i = 0; i < count; i++) {
                byte[] message = new byte[8 + random.nextInt(9)];
                random.nextBytes(message);
                assertThat(sender.endpoint.injectTagged(peer, sent.size(), sender.direct(message), 0, message.length))
                        .isTrue();
                sent.add(message);
            }
        }

        /** Every receive accepts every tag, so any message out of order lands in the wrong one. */
        void postReceive() {
            Buffer buffer = receiver.domain.buffers().allocate(SIZES[SIZES.length - 1]);
            assertThat(receiver.endpoint.receiveTagged(
                            null, 0, -1, buffer, 0, buffer.size(), ReceiveFlags.NONE, received.size()))
                    .isTrue();
            received.add(buffer);
        }

        private void fetchAdd() {
            Buffer words = sender.direct(new byte[16]);
            words.putLong(0, 1);
            assertThat(sender.endpoint.fetchAtomic(
                            peer,
                            AtomicOp.SUM,
                            Datatype.INT64,
                            words.span(0, 8),
                            words.span(8, 8),
                            region,
                            0,
                            TransmitFlags.NONE,
                            null))
                    .isTrue();
            fetched.add(words);
            transmits++;
        }

        private void access() {
            int length = random.nextBoolean() ? 1 + random.nextInt(8192) : REGION;
            byte[] bytes = new byte[length];
            if (random.nextBoolean()) {
                Buffer buffer = sender.direct(bytes);
                assertThat(sender.endpoint.read(peer, buffer, 0, length, region, 8, null))
                        .isTrue();
                reads.put(buffer, Arrays.copyOf(expected, length));
            } else {
                random.nextBytes(bytes);
                assertThat(sender.endpoint.write(
                                peer, sender.direct(bytes), 0, length, region, 8, TransmitFlags.REMOTE_DATA, 1, null))
                        .isTrue();
                System.arraycopy(bytes, 0, expected, 0, length);
                writes++;
            }
            transmits++;
        }

        @Override
        public void close() {
            sender.close();
            receiver.close();
            received.forEach(Buffer::close);
        }
    }
}
