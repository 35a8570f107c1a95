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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Bursts of small messages against a plain list of receives. They cross every border of the short path: between a batch
 * and a single message, and between the receive ring and the tables.
 */
class MatchingTest {
    private static final int ROOM = 24;

    @TempDir
    Path directory;

    private final List<Posted> posted = new ArrayList<>();
    private final List<Expected> expected = new ArrayList<>();
    private Station sender;
    private Station receiver;
    private Random random;
    private long stamp;

    private record Posted(boolean tagged, long tag, long ignore, Buffer buffer) {}

    private record Expected(Posted receive, ErrorCode error, long length, long stamp) {}

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4})
    void eachMessageTakesTheOldestReceiveThatAcceptsIt(long seed) {
        random = new Random(seed);
        try (Station first = Station.on(directory);
                Station second = Station.on(directory)) {
            sender = first;
            receiver = second;
            for (int round = 0; round < 60; round++) {
                // With one tag the traffic is in order, and with more some of it is not.
                int tags = round % 3 == 0 ? 4 : 1;
                for (int i = random.nextInt(round % 10 == 0 ? 2500 : 150); i >= 0; i--) {
                    post(tags);
                }
                for (int i = random.nextInt(4) - 2; i >= 0 && !posted.isEmpty(); i--) {
                    giveUpOne();
                }
                sendBurst(round % 10 == 9 ? posted.size() : random.nextInt(300));
                check();
            }
        }
    }

    /** A domain that seldom cancels stops indexing its receives, and must catch up when it does. */
    @Test
    void aCancelFindsItsReceiveAfterLongTrafficWithoutOne() {
        random = new Random(5);
        try (Station first = Station.on(directory);
                Station second = Station.on(directory)) {
            sender = first;
            receiver = second;
            for (int round = 0; round < 40; round++) {
                while (posted.size() < 5000) {
                    post(4);
                }
                sendBurst(1000);
                check();
            }
            while (!posted.isEmpty()) {
                giveUpOne();
            }
            check();
        }
    }

    private void post(int tags) {
        boolean unusual = tags > 1 && random.nextInt(10) == 0;
        Posted receive = new Posted(
                !unusual || random.nextBoolean(),
                random.nextInt(tags),
                unusual ? 1 : 0,
                receiver.domain.buffers().wrap(new byte[ROOM]));
        Peer source = random.nextInt(8) == 0 ? receiver.insert(sender) : null;
        boolean accepted = receive.tagged
                ? receiver.endpoint.receiveTagged(
                        source, receive.tag, receive.ignore, receive.buffer, 0, ROOM, ReceiveFlags.NONE, receive)
                : receiver.endpoint.receive(source, receive.buffer, 0, ROOM, ReceiveFlags.NONE, receive);
        assertThat(accepted).isTrue();
        posted.add(receive);
    }

    private void giveUpOne() {
        Posted receive = posted.remove(random.nextInt(posted.size()));
        if (random.nextBoolean()) {
            assertThat(receiver.endpoint.cancel(receive)).isTrue();
        } else {
            receive.buffer.close();
        }
        expected.add(new Expected(receive, ErrorCode.CANCELED, 0, 0));
    }

    /** Each message is made for one of the oldest receives, though an older one may take it. */
    private void sendBurst(int count) {
        Peer peer = sender.insert(receiver);
        Buffer source = sender.domain.buffers().wrap(new byte[64]);
        for (int i = 0; i < count && !posted.isEmpty(); i++) {
            Posted aim = posted.get(random.nextInt(30) == 0 ? random.nextInt(Math.min(posted.size(), 20)) : 0);
            int length = random.nextInt(30) == 0 ? 8 + random.nextInt(56) : 8;
            source.putLong(0, ++stamp);
            sender.pollUntil(
                    () -> aim.tagged
                            ? sender.endpoint.injectTagged(peer, aim.tag, source, 0, length)
                            : sender.endpoint.inject(peer, source, 0, length),
                    receiver);
            int taker = 0;
            while (posted.get(taker).tagged != aim.tagged
                    || (aim.tagged && ((posted.get(taker).tag ^ aim.tag) & ~posted.get(taker).ignore) != 0)) {
                taker++;
            }
            expected.add(new Expected(
                    posted.remove(taker), length > ROOM ? ErrorCode.TRUNCATED : null, Math.min(length, ROOM), stamp));
        }
    }

    private void check() {
        receiver.pollUntil(() -> receiver.ended.size() >= expected.size(), sender);
        assertThat(receiver.ended.stream().map(ended -> {
                    Posted receive = (Posted) ended.context();
                    long got = ended.length() == 0 ? 0 : receive.buffer.getLong(0);
                    return new Expected(receive, ended.error(), ended.length(), got);
                }))
                .isEqualTo(expected);
        assertThat(receiver.statistic("pending.receives")).isEqualTo(posted.size());
        receiver.ended.clear();
        expected.clear();
    }
}
