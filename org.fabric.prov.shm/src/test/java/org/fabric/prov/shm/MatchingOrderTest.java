package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Long runs of matches out of order, beside a plain list. They are long enough for receives to wait in every kind of table. */
class MatchingOrderTest {
    private static final int RUN = 3000;
    private static final int PENDING = 200;
    private static final int ROOM = 10_000;

    private final Random random = new Random(1);
    private final List<Posted> model = new ArrayList<>();
    private Station station;
    private Peer self;
    private Buffer source;
    private Buffer target;
    private int count;
    private boolean someAllocate;

    private record Posted(int number, long tag, long ignore, boolean allocates) {}

    @BeforeEach
    void open(@TempDir Path directory) {
        station = Station.on(directory);
        self = station.insert(station);
        source = station.direct(new byte[ROOM + 1]);
        target = station.direct(new byte[ROOM]);
    }

    @AfterEach
    void close() {
        station.close();
    }

    @Test
    void aMessageTakesTheOldestReceiveThatAcceptsIt() {
        someAllocate = true;
        run();
        Posted canceled = model.remove(PENDING / 2);
        assertThat(station.endpoint.cancel(canceled)).isTrue();
        assertThat(station.await(canceled).error()).isEqualTo(ErrorCode.CANCELED);
        run();
        Posted scattered = new Posted(count++, 3, 0, false);
        List<Span> halves = List.of(target.span(0, ROOM / 2), target.span(ROOM / 2, ROOM / 2));
        assertThat(station.endpoint.receiveTagged(null, 3, 0, halves, ReceiveFlags.NONE, scattered))
                .isTrue();
        model.add(scattered);
        run();
    }

    @Test
    void closingTheirBufferEndsTheReceivesInOrder() {
        run();
        target.close();
        station.pollUntil(() -> station.ended.size() == model.size());
        assertThat(station.ended).extracting(Station.Ended::context).containsExactlyElementsOf(model);
        assertThat(station.statistic("pending.receives")).isZero();
    }

    @Test
    void orderHoldsAsMessagesGoInAndOutOfOrder() {
        someAllocate = true;
        run();
        for (int round = 0; round < 4; round++) {
            run(RUN / 2, PENDING, 1);
            run(PENDING, PENDING, PENDING);
        }
    }

    @Test
    void cancelFindsItsReceiveInALongRing() {
        run(2 * RUN, RUN, 1);
        Posted canceled = model.remove(RUN - 2);
        assertThat(station.endpoint.cancel(canceled)).isTrue();
        assertThat(station.await(canceled).error()).isEqualTo(ErrorCode.CANCELED);
        run(RUN, 1, 1);
    }

    private void run() {
        run(RUN, PENDING, PENDING);
    }

    /** Each message is made for one of the oldest {@code reach} receives. */
    private void run(int messages, int pending, int reach) {
        for (int i = 0; i < messages; i++) {
            while (model.size() <= pending) {
                post();
            }
            long tag = model.get(random.nextInt(reach)).tag();
            Posted oldest = model.stream()
                    .filter(posted -> ((posted.tag() ^ tag) & ~posted.ignore()) == 0)
                    .findFirst()
                    .orElseThrow();
            model.remove(oldest);
            int length = random.nextInt(20) == 0 ? ROOM + random.nextInt(2) : Long.BYTES;
            source.putLong(0, oldest.number());
            assertThat(station.endpoint.sendTagged(self, tag, source, 0, length, "send"))
                    .isTrue();
            station.await("send");
            Station.Ended ended = station.await(oldest);
            assertThat(ended.error()).isEqualTo(length > ROOM ? ErrorCode.TRUNCATED : null);
            assertThat(ended.allocated() != null).isEqualTo(oldest.allocates());
            Buffer filled = oldest.allocates() ? ended.allocated() : target;
            assertThat(filled.size()).isEqualTo(oldest.allocates() ? Math.min(length, ROOM) : ROOM);
            assertThat(filled.getLong(0)).isEqualTo(oldest.number());
        }
    }

    private void post() {
        long ignore = random.nextInt(4) == 0 ? random.nextInt(4) : 0;
        Posted receive = new Posted(count++, random.nextInt(64), ignore, someAllocate && random.nextInt(3) == 0);
        Peer from = random.nextBoolean() ? self : null;
        assertThat(
                        receive.allocates()
                                ? station.endpoint.receiveTagged(from, receive.tag(), ignore, ROOM, receive)
                                : station.endpoint.receiveTagged(
                                        from, receive.tag(), ignore, target, 0, ROOM, ReceiveFlags.NONE, receive))
                .isTrue();
        model.add(receive);
    }
}
