package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Messages that are taken from the ring many at a time each keep their own tag, length, data and bytes. */
class MessageRunTest {
    private static final int BURST = 100;
    private static final int ROOM = 604;
    private static final int[] LONGEST = {16, 16, 32, 100, ROOM};

    /** The offset of a message that gets an array of its own. */
    private static final int ALLOCATED = -1;

    private record Message(boolean tagged, long tag, long data, long offset, String bytes) {}

    @ParameterizedTest
    @ValueSource(longs = {1, 2})
    void burstsArriveAsTheyWereSent(long seed, @TempDir Path directory) {
        Random random = new Random(seed);
        try (Station station = Station.on(directory)) {
            Peer self = station.insert(station);
            Buffer target = station.direct(new byte[BURST * ROOM]);
            long bytes = 0;
            for (int burst = 1; burst <= 40; burst++) {
                List<Message> sent = burst(random);
                sent.forEach(message -> post(station, target, message));
                List<Message> arrived = new ArrayList<>();
                for (Message message : sent) {
                    while (!send(station, self, message)) {
                        receive(station, target, arrived);
                    }
                }
                while (arrived.size() < BURST) {
                    receive(station, target, arrived);
                }
                assertThat(arrived).isEqualTo(sent);

                bytes +=
                        sent.stream().mapToLong(each -> each.bytes.length() / 2).sum();
                assertThat(station.statistic("received.messages")).isEqualTo((long) burst * BURST);
                assertThat(station.statistic("received.bytes")).isEqualTo(bytes);
            }
        }
    }

    /** The kind and the length change now and then, and each change ends a run. */
    private static List<Message> burst(Random random) {
        List<Message> messages = new ArrayList<>();
        boolean tagged = true;
        int length = Long.BYTES;
        for (int i = 0; i < BURST; i++) {
            tagged ^= random.nextInt(16) == 0;
            length = random.nextInt(8) == 0 ? random.nextInt(1 + LONGEST[random.nextInt(LONGEST.length)]) : length;
            byte[] bytes = new byte[length];
            random.nextBytes(bytes);
            long tag = tagged ? random.nextLong() : 0;
            long data = random.nextInt(32) == 0 ? 1 + i : 0;
            int offset = tagged && random.nextInt(4) == 0 ? ALLOCATED : i * ROOM;
            messages.add(new Message(tagged, tag, data, offset, HexFormat.of().formatHex(bytes)));
        }
        return messages;
    }

    private static void post(Station station, Buffer target, Message message) {
        if (message.offset == ALLOCATED) {
            assertThat(station.endpoint.receiveTagged(null, 0, -1, ROOM, null)).isTrue();
            return;
        }
        boolean accepted = message.tagged
                ? station.endpoint.receiveTagged(null, 0, -1, target, message.offset, ROOM, ReceiveFlags.NONE, null)
                : station.endpoint.receive(null, target, message.offset, ROOM, ReceiveFlags.NONE, null);
        assertThat(accepted).isTrue();
    }

    private static boolean send(Station station, Peer self, Message message) {
        byte[] bytes = HexFormat.of().parseHex(message.bytes);
        Buffer source = station.domain.buffers().wrap(bytes);
        if (message.data == 0) {
            return message.tagged
                    ? station.endpoint.injectTagged(self, message.tag, source, 0, bytes.length)
                    : station.endpoint.inject(self, source, 0, bytes.length);
        }
        return message.tagged
                ? station.endpoint.injectTagged(self, message.tag, source, 0, bytes.length, message.data)
                : station.endpoint.inject(self, source, 0, bytes.length, message.data);
    }

    private static void receive(Station station, Buffer target, List<Message> arrived) {
        station.queue.poll(completion -> {
            completion.throwIfFailed();
            int from = completion.allocated() != null ? ALLOCATED : (int) completion.offset();
            byte[] bytes = from == ALLOCATED
                    ? Station.contentOf(completion.allocated())
                    : Arrays.copyOfRange(Station.contentOf(target), from, from + (int) completion.length());
            arrived.add(new Message(
                    completion.isTagged(),
                    completion.tag(),
                    completion.data(),
                    from,
                    HexFormat.of().formatHex(bytes)));
        });
    }
}
