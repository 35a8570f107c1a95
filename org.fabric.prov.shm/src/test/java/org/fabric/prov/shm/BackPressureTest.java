package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What one peer's stall, or one thread's wait, must not do to another's. */
class BackPressureTest {
    @TempDir
    Path directory;

    @Test
    void aStalledPeerHoldsUpNoOther() {
        try (Station sender = Station.on(directory);
                Station stalled = Station.on(directory);
                Station healthy = Station.on(directory)) {
            Peer peer = sender.insert(stalled);
            Buffer buffer = sender.direct(new byte[8]);
            do {
                sender.poll();
            } while (sender.endpoint.send(peer, buffer, 0, 8, null));
            assertThat(sender.statistic("pending.transmits")).isEqualTo(ShmOffer.ENTRY.transmitQueueSize());
            assertThat(sender.endpoint.inject(sender.insert(healthy), buffer, 0, 8))
                    .isTrue();
            sender.sendTo(healthy, 1 << 20);
        }
    }

    @Test
    void anotherWaiterDoesNotUseUpTheWakeUpOfARefusedThread() throws Exception {
        try (Station sender = Station.on(directory);
                Station receiver = Station.on(directory)) {
            Peer peer = sender.insert(receiver);
            Buffer buffer = sender.direct(new byte[8]);
            int accepted = 0;
            while (sender.endpoint.inject(peer, buffer, 0, 8)) {
                accepted++;
            }
            long all = accepted;
            receiver.pollUntil(() -> receiver.statistic("unexpected.messages") == all);
            // Either wait would outlast the test's limit if it missed the easing.
            ExecutorService other = Executors.newSingleThreadExecutor();
            assertThat(other.submit(() -> sender.queue.await(Completion::throwIfFailed, Duration.ofHours(1)))
                            .get())
                    .isZero();
            other.shutdown();
            assertThat(sender.queue.await(Completion::throwIfFailed, Duration.ofHours(1)))
                    .isZero();
            assertThat(sender.endpoint.inject(peer, buffer, 0, 8)).isTrue();
        }
    }

    @Test
    void theFirstPollAfterASpinAndAPauseNoticesADeath() throws InterruptedException {
        try (Station survivor = Station.on(directory)) {
            Peer peer;
            try (Station mortal = Station.on(directory)) {
                peer = survivor.insert(mortal);
                assertThat(survivor.endpoint.receive(peer, survivor.direct(new byte[1]), 0, 1, ReceiveFlags.NONE, null))
                        .isTrue();
                IntStream.range(0, 100_003).forEach(i -> survivor.poll());
                assertThat(peer.hasFailed()).isFalse();
            }
            Thread.sleep(5);
            survivor.poll();
            assertThat(survivor.ended).extracting(Station.Ended::error).containsExactly(ErrorCode.PEER_GONE);
            assertThat(peer.hasFailed()).isTrue();
        }
    }

    @Test
    void aSendLongAfterItsPeerHasGoneFailsOrIsFollowedByAFault() throws InterruptedException {
        for (int variant = 0; variant < 3; variant++) {
            boolean inBurst = variant > 0;
            try (Station sender = Station.on(directory)) {
                Buffer word = sender.direct(new byte[8]);
                Peer peer;
                try (Station mortal = Station.on(directory)) {
                    sender.sendTo(mortal, 8);
                    peer = sender.insert(mortal);
                    if (inBurst) {
                        assertThat(sender.endpoint.send(peer, word, 0, 8, "in time"))
                                .isTrue();
                        mortal.pollUntil(() -> mortal.statistic("unexpected.messages") == 1);
                    }
                }
                Thread.sleep(110);
                assertThat(sender.endpoint.send(peer, word, 0, 8, "late")).isTrue();
                if (variant == 2) {
                    sender.endpoint.close();
                }
                sender.poll();
                assertThat(sender.ended)
                        .filteredOn(ended -> ended.error() == ErrorCode.PEER_GONE)
                        .extracting(Station.Ended::kind)
                        .containsExactly(inBurst ? Completion.Kind.FAULT : Completion.Kind.SEND);
            }
        }
    }

    @Test
    void aMultiReceiveOverABacklogLargerThanThePoolTakesAllOfItInOrder() {
        int count = 40_000;
        try (Station sender = Station.on(directory);
                Station receiver = Station.on(directory)) {
            Peer peer = sender.insert(receiver);
            Buffer word = sender.direct(new byte[8]);
            for (int i = 0; i < count; i++) {
                word.putLong(0, i);
                sender.pollUntil(() -> sender.endpoint.inject(peer, word, 0, 8), receiver);
            }
            receiver.pollUntil(() -> receiver.statistic("unexpected.messages") == count);
            Buffer all = receiver.direct(new byte[8 * count + 64]);
            assertThat(receiver.endpoint.receive(null, all, 0, all.size(), ReceiveFlags.MULTI_RECV, "all"))
                    .isTrue();
            receiver.pollUntil(() -> receiver.ended.size() == count);
            assertThat(IntStream.range(0, count).filter(i -> all.getLong(8L * i) != i))
                    .isEmpty();
            assertThat(receiver.endpoint.cancel("all")).isTrue();
        }
    }
}
