package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.prov.shm.ring.Frame;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which way large transfers go, and what happens when their memory is taken away. */
class LargeTransferTest {
    private static final int LARGE = 3 << 20;

    @TempDir
    Path directory;

    @Test
    void theSizeChoosesBetweenTheRingAndOneCopy() {
        try (Station sender = Station.on(directory);
                Station receiver = Station.on(directory)) {
            sender.sendTo(receiver, Frame.MAX_EAGER);
            sender.sendTo(receiver, Frame.MAX_EAGER + 1);
            sender.sendTo(receiver, LARGE);
            assertThat(sender.endpoint.statistics())
                    .containsEntry("shm.sent.eager", 1L)
                    .containsEntry("shm.sent.rendezvous", 2L);
            assertThat(receiver.statistic("shm.received.eager")).isOne();
            // A sandbox may forbid the single copy, but then it must show.
            assertThat(receiver.statistic("shm.received.direct") + receiver.statistic("shm.direct.fallbacks"))
                    .isEqualTo(2);
            assertThat(receiver.statistic("shm.received.streamed"))
                    .isEqualTo(receiver.statistic("shm.direct.fallbacks"));
        }
    }

    @ParameterizedTest
    @CsvSource({"1,0", "0,1"})
    void eitherSideCanTurnTheSingleCopyOff(String atSender, String atReceiver) {
        try (Station sender = Station.on(directory, "FI_SHM_DISABLE_CMA", atSender);
                Station receiver = Station.on(directory, "FI_SHM_DISABLE_CMA", atReceiver)) {
            sender.sendTo(receiver, LARGE);
            assertThat(receiver.endpoint.statistics())
                    .containsEntry("shm.received.streamed", 1L)
                    .containsEntry("shm.received.direct", 0L);
        }
    }

    @Test
    void memoryThatTheSenderTookBackIsNeverDeliveredAndItsOtherOffersStand() {
        try (Station sender = Station.on(directory);
                Station receiver = Station.on(directory)) {
            ByteBuffer memory = ByteBuffer.allocateDirect(LARGE);
            Buffer recalled = sender.domain.buffers().wrap(memory);
            Peer peer = sender.insert(receiver);
            assertThat(sender.endpoint.send(peer, recalled, 0, LARGE, "recalled"))
                    .isTrue();
            assertThat(sender.endpoint.send(peer, sender.direct(Station.randomBytes(LARGE)), 0, LARGE, "kept"))
                    .isTrue();
            recalled.close();
            memory.put(0, (byte) 1);
            assertThat(sender.await("recalled").error()).isEqualTo(ErrorCode.CANCELED);

            Buffer first = receiver.direct(new byte[LARGE]);
            Buffer second = receiver.direct(new byte[LARGE]);
            assertThat(receiver.endpoint.receive(first, 0, LARGE, "first")).isTrue();
            assertThat(receiver.endpoint.receive(second, 0, LARGE, "second")).isTrue();
            assertThat(receiver.await("first", sender).message()).contains("closed the buffer");
            assertThat(first.getByte(0)).isZero();
            assertThat(receiver.await("second", sender).error()).isNull();
            assertThat(Station.contentOf(second)).isEqualTo(Station.randomBytes(LARGE));
            assertThat(sender.await("kept", receiver).error()).isNull();
        }
    }

    /** More than one system call can take, with truncated and heap receives between those that share one. */
    @Test
    void transfersThatAreCopiedTogetherEachReachTheirOwnReceive() {
        try (Station sender = Station.on(directory);
                Station receiver = Station.on(directory)) {
            sender.sendTo(receiver, 8);
            Peer peer = sender.insert(receiver);
            List<Buffer> targets = new ArrayList<>();
            for (int i = 0; i < 100; i++) {
                int length = Frame.MAX_EAGER + 1 + 100 * i;
                byte[] room = new byte[i % 7 == 6 ? length - 1 : length];
                targets.add(i % 45 == 44 ? receiver.domain.buffers().wrap(room) : receiver.direct(room));
                assertThat(receiver.endpoint.receive(targets.get(i), 0, room.length, i))
                        .isTrue();
                assertThat(sender.endpoint.send(peer, sender.direct(Station.randomBytes(length)), 0, length, i))
                        .isTrue();
            }
            for (int i = 0; i < targets.size(); i++) {
                byte[] sent = Station.randomBytes(Frame.MAX_EAGER + 1 + 100 * i);
                int room = (int) targets.get(i).size();
                assertThat(receiver.await(i, sender).error())
                        .isEqualTo(room < sent.length ? ErrorCode.TRUNCATED : null);
                assertThat(Station.contentOf(targets.get(i))).isEqualTo(Arrays.copyOf(sent, room));
                assertThat(sender.await(i, receiver).error()).isNull();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "1"})
    void aReceiveWhoseBufferClosesHalfWayIsNotWrittenAgain(String disableCma) {
        try (Station sender = Station.on(directory, "FI_SHM_DISABLE_CMA", disableCma);
                Station receiver = Station.on(directory)) {
            byte[] ones = new byte[LARGE];
            Arrays.fill(ones, (byte) 1);
            ByteBuffer memory = ByteBuffer.allocateDirect(LARGE);
            Buffer target = receiver.domain.buffers().wrap(memory);
            assertThat(receiver.endpoint.receive(target, 0, LARGE, "receive")).isTrue();
            assertThat(sender.endpoint.send(sender.insert(receiver), sender.direct(ones), 0, LARGE, "send"))
                    .isTrue();
            receiver.pollUntil(() -> memory.get(0) == 1, sender);
            target.close();
            assertThat(receiver.await("receive").error()).isEqualTo(ErrorCode.CANCELED);
            assertThat(sender.await("send", receiver).error()).isNull();
            assertThat(memory.get(LARGE - 1)).isZero();
            sender.sendTo(receiver, LARGE);
        }
    }

    @Test
    void heavyTrafficIsTriedThroughTheRingButNeverWaitsForItsSender() {
        try (Station sender = Station.on(directory);
                Station receiver = Station.on(directory)) {
            sender.sendTo(receiver, LARGE);
            assumeTrue(receiver.statistic("shm.received.direct") > 0, "the system forbids process_vm_readv");
            byte[] bytes = Station.randomBytes(LARGE);
            Buffer source = sender.direct(bytes);
            Buffer target = receiver.direct(new byte[LARGE]);
            Peer peer = sender.insert(receiver);
            // The trial comes after 64 MiB. In it the sender streams all of a message, a part, or nothing.
            for (int i = 0; i < 32; i++) {
                Arrays.fill(bytes, (byte) i);
                source.put(0, bytes);
                assertThat(receiver.endpoint.receive(target, 0, LARGE, "in")).isTrue();
                assertThat(sender.endpoint.send(peer, source, 0, LARGE, "out")).isTrue();
                for (int turns = i % 3 == 0 ? 100 : i % 3 == 1 ? 2 : 0; turns > 0; turns--) {
                    receiver.poll();
                    sender.poll();
                }
                assertThat(receiver.await("in").error()).isNull();
                assertThat(sender.await("out").error()).isNull();
                assertThat(ByteBuffer.wrap(Station.contentOf(target))).isEqualTo(ByteBuffer.wrap(bytes));
            }
            assertThat(receiver.statistic("shm.received.streamed")).isPositive();
        }
    }

    @Test
    void aMessageThatTheKernelCanCopyNeverWaitsBehindOneThatMustBeStreamed() {
        try (Station sender = Station.on(directory);
                Station receiver = Station.on(directory)) {
            sender.sendTo(receiver, LARGE);
            assumeTrue(receiver.statistic("shm.received.direct") > 0, "the system forbids process_vm_readv");
            Peer peer = sender.insert(receiver);
            Buffer onHeap = sender.domain.buffers().wrap(new byte[LARGE]);
            Buffer source = sender.direct(new byte[LARGE]);
            Buffer target = receiver.direct(new byte[LARGE]);
            assertThat(receiver.endpoint.receive(receiver.direct(new byte[LARGE]), 0, LARGE, "heap"))
                    .isTrue();
            assertThat(sender.endpoint.send(peer, onHeap, 0, LARGE, "heap")).isTrue();
            for (int i = 0; i < 32; i++) {
                assertThat(receiver.endpoint.receive(target, 0, LARGE, i)).isTrue();
                assertThat(sender.endpoint.send(peer, source, 0, LARGE, i)).isTrue();
                assertThat(receiver.await(i).error()).isNull();
            }
            assertThat(receiver.await("heap", sender).error()).isNull();
        }
    }

    @Test
    void aStalledMessageThatFindsNoRoomMovesNoFurtherUntilAReceiveWantsIt() {
        try (Station receiver = Station.on(directory, "FI_UNEXPECTED_LIMIT", "1m");
                Station kept = Station.on(directory);
                Station held = Station.on(directory);
                Station healthy = Station.on(directory)) {
            List<Station> senders = List.of(kept, held, healthy);
            for (Station sender : senders) {
                // A heap buffer cannot be fetched without its sender.
                Buffer message = sender.domain.buffers().wrap(Station.randomBytes(sender.equals(healthy) ? 8 : LARGE));
                assertThat(sender.endpoint.send(sender.insert(receiver), message, 0, message.size(), "out"))
                        .isTrue();
                receiver.pollUntil(() -> receiver.statistic("unexpected.messages") > senders.indexOf(sender));
            }
            Buffer target = receiver.direct(new byte[LARGE]);
            assertThat(receiver.endpoint.receive(target, 0, LARGE, "small")).isTrue();
            assertThat(receiver.await("small").length()).isEqualTo(8);

            assertThat(kept.await("out", receiver, held).error()).isNull();
            for (int i = 0; i < 100; i++) {
                held.poll();
                receiver.poll();
            }
            assertThat(held.ended).isEmpty();

            for (int i = 0; i < 2; i++) {
                target.put(0, new byte[LARGE]);
                assertThat(receiver.endpoint.receive(target, 0, LARGE, "large")).isTrue();
                assertThat(receiver.await("large", held).error()).isNull();
                assertThat(Station.contentOf(target)).isEqualTo(Station.randomBytes(LARGE));
            }
            assertThat(held.await("out", receiver).error()).isNull();
        }
    }

    @Test
    void quietChannelsAreParkedAndWakeAgain() {
        try (Station receiver = Station.on(directory)) {
            List<Station> senders =
                    Stream.generate(() -> Station.on(directory)).limit(12).toList();
            try {
                senders.forEach(sender -> sender.sendTo(receiver, 8));
                receiver.pollUntil(() -> receiver.statistic("shm.channels.active") <= 4);
                senders.forEach(sender -> sender.sendTo(receiver, 8));
                assertThat(senders.stream()
                                .mapToLong(sender -> sender.statistic("shm.doorbells"))
                                .sum())
                        .isGreaterThanOrEqualTo(8);
            } finally {
                senders.forEach(Station::close);
            }
        }
    }
}
