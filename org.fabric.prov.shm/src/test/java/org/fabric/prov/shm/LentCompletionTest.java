package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.CompletionQueue;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlag;
import org.fabric.api.ReceiveFlags;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The receives of a run are their own completions, and stay whole until they have been read, whatever is posted meanwhile. */
class LentCompletionTest {
    private static final int PLACES = 4096;

    /** The numbers of the messages that have been sent, and not yet handled. */
    private final ArrayDeque<Long> sent = new ArrayDeque<>();

    private Station station;
    private Peer self;
    private Buffer source;
    private Buffer target;
    private long count;

    @BeforeEach
    void open(@TempDir Path directory) {
        station = Station.on(directory);
        self = station.insert(station);
        source = station.direct(new byte[Long.BYTES]);
        target = station.direct(new byte[PLACES * Long.BYTES]);
        burst(1);
        drain();
    }

    @AfterEach
    void close() {
        station.close();
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void aSlowReaderWhoseHandlersPostAndPollGetsEachInOrder(long seed) {
        Random random = new Random(seed);
        for (int step = 0; step < 3000; step++) {
            burst(sent.size() < 100 ? random.nextInt(20) : 0);
            station.queue.poll(
                    completion -> {
                        long number = sent.remove();
                        if (random.nextInt(8) == 0 && sent.size() < 100) {
                            burst(random.nextInt(8));
                            station.queue.poll(inner -> check(inner, sent.remove()), random.nextInt(4));
                        }
                        check(completion, number);
                    },
                    random.nextInt(30));
        }
        drain();
        assertThat(station.statistic("pending.receives")).isZero();
    }

    @Test
    void aHandlerKeepsItsCompletionWhileTheRingGoesRound() {
        burst(8);
        while (!sent.isEmpty()) {
            station.queue.poll(completion -> {
                long number = sent.remove();
                drain();
                for (int lap = 0; lap < 20; lap++) {
                    burst(3);
                    drain();
                }
                check(completion, number);
            });
        }
    }

    /** A cancel empties the ring without a completion for each receive, so the ring laps those that are unread. */
    @Test
    void unreadCompletionsOutlastReceivesThatLeaveTheRingOtherwise() {
        burst(64);
        drain();
        burst(8);
        progress();
        for (int i = 0; i < 200; i++) {
            assertThat(station.endpoint.receiveTagged(-1, target, 0, 0, "other"))
                    .isTrue();
            assertThat(station.endpoint.cancel("none")).isFalse();
        }
        drain();
        assertThat(station.statistic("pending.receives")).isEqualTo(200);
    }

    @Test
    void aBacklogOfRunsCostsMemoryInProportion() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        CompletionQueue queue = station.domain.openCompletionQueue(100_000);
        RdmEndpoint behind = station.domain.openRdmEndpoint(station.endpoint.info(), station.peers, queue);
        Peer peer = station.peers.insert(behind.address());
        int messages = 40_000;
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 1; i <= messages; i++) {
            boolean started = behind.receiveTagged(0, target, 0, Long.BYTES, null)
                    && behind.injectTagged(peer, 0, source, 0, Long.BYTES);
            assertTrue(started);
            for (int polls = 0; i % 8 == 0 && polls < 4; polls++) {
                queue.poll(Completion::throwIfFailed, 0);
            }
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(1000L * messages);
        assertThat(queue.poll(Completion::throwIfFailed)).isEqualTo(messages);
    }

    @Test
    void unreadCompletionsOutlastTheirEndpoint() {
        burst(40);
        progress();
        station.endpoint.close();
        drain();
    }

    @Test
    void underSelectiveCompletionOnlyThoseThatAskAreReported() {
        RdmEndpoint selective = station.domain.openRdmEndpoint(
                station.endpoint.info(),
                station.peers,
                station.queue,
                EndpointOptions.defaults().withSelectiveCompletion());
        Peer peer = station.peers.insert(selective.address());
        Random random = new Random(1);
        for (int round = 1; round <= 10; round++) {
            List<Object> asked = new ArrayList<>();
            boolean asks = false;
            for (long number = 0; number < 50; number++) {
                asks ^= random.nextInt(5) == 0;
                ReceiveFlags flags = asks ? ReceiveFlags.of(ReceiveFlag.COMPLETION) : ReceiveFlags.NONE;
                assertThat(selective.receiveTagged(null, 0, 0, target, placeOf(number), Long.BYTES, flags, number))
                        .isTrue();
                source.putLong(0, round);
                assertThat(station.endpoint.injectTagged(peer, 0, source, 0, Long.BYTES))
                        .isTrue();
                asked.addAll(asks ? List.of(number) : List.of());
            }
            station.ended.clear();
            station.pollUntil(() -> selective.statistics().get("pending.receives") == 0);
            assertThat(station.ended).extracting(Station.Ended::context).isEqualTo(asked);
            assertThat(LongStream.range(0, 50).map(number -> target.getLong(placeOf(number))))
                    .containsOnly((long) round);
        }
    }

    @Test
    void contextsAndArraysCanBeCollectedOnceTheyHaveBeenRead() {
        List<WeakReference<Object>> read = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            assertThat(station.endpoint.receiveTagged(null, 0, 0, 100, new Object()))
                    .isTrue();
            assertThat(station.endpoint.injectTagged(self, 0, source, 0, Long.BYTES))
                    .isTrue();
        }
        while (read.size() < 16) {
            station.queue.poll(completion -> {
                read.add(new WeakReference<>(completion.context()));
                read.add(new WeakReference<>(completion.allocated()));
                assertThat(completion.allocated().size()).isEqualTo(Long.BYTES);
            });
        }
        System.gc();
        assertThat(read).allMatch(reference -> reference.refersTo(null));
    }

    /** Every third receive names its source. */
    private void burst(int messages) {
        for (int i = 0; i < messages; i++) {
            long number = count++;
            Peer from = number % 3 == 0 ? self : null;
            assertThat(station.endpoint.receiveTagged(
                            from, 0, -1, target, placeOf(number), Long.BYTES, ReceiveFlags.NONE, number))
                    .isTrue();
            source.putLong(0, ~number);
            assertThat(station.endpoint.injectTagged(self, number, source, 0, Long.BYTES))
                    .isTrue();
            sent.add(number);
        }
    }

    /** Matches all that has been sent, and reads nothing. */
    private void progress() {
        while (station.statistic("received.messages") < count) {
            station.queue.poll(Completion::throwIfFailed, 0);
        }
    }

    private void drain() {
        while (!sent.isEmpty()) {
            station.queue.poll(completion -> check(completion, sent.remove()));
        }
    }

    private void check(Completion completion, long number) {
        completion.throwIfFailed();
        assertThat(completion.kind()).isEqualTo(Completion.Kind.RECEIVE);
        assertThat(completion.context()).isEqualTo(number);
        assertThat(completion.tag()).isEqualTo(number);
        assertThat(completion.offset()).isEqualTo(placeOf(number));
        assertThat(completion.length()).isEqualTo(Long.BYTES);
        assertThat(completion.allocated()).isNull();
        assertThat(completion.endpoint()).isSameAs(station.endpoint);
        assertThat(completion.peer()).isSameAs(self);
        assertThat(completion.sender()).isSameAs(self);
        assertThat(target.getLong(placeOf(number))).isEqualTo(~number);
    }

    private static long placeOf(long number) {
        return number % PLACES * Long.BYTES;
    }
}
