package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each message arrives while its receiver spins, which only a second thread can arrange. Most are then taken by the watch. */
class ConversationTest {
    private static final int MESSAGES = 40_000;
    private static final int LONGEST = 80;
    private static final byte[] TEXT = Station.randomBytes(2 * LONGEST);

    @Test
    void messagesOfEveryKindMeetTheirReceivesInAnyPlace(@TempDir Path directory) throws Exception {
        try (Station first = Station.on(directory);
                Station second = Station.on(directory)) {
            FutureTask<Void> other = new FutureTask<>(() -> converse(second, first, 1));
            new Thread(other).start();
            try {
                converse(first, second, 0);
                other.get();
            } finally {
                other.cancel(true);
            }
            assertThat(first.statistic("received.messages")).isEqualTo(MESSAGES / 2);
            assertThat(second.statistic("received.messages")).isEqualTo(MESSAGES / 2);
        }
    }

    /** Both sides draw the same numbers. */
    private static Void converse(Station station, Station partner, int parity) throws InterruptedException {
        Peer peer = station.insert(partner);
        Buffer source = station.direct(TEXT);
        Buffer target = station.direct(new byte[LONGEST]);
        Random random = new Random(1);
        List<List<Object>> seen = new ArrayList<>();
        for (long tag = 0; tag < MESSAGES; tag++) {
            int length = random.nextInt(random.nextBoolean() ? 33 : LONGEST);
            int offset = random.nextInt(LONGEST);
            boolean hasData = random.nextInt(8) == 0;
            boolean behindAnother = random.nextInt(8) == 0;
            if (tag % 2 == parity) {
                TransmitFlags flags = hasData ? TransmitFlags.REMOTE_DATA : TransmitFlags.NONE;
                assertThat(station.endpoint.sendTagged(peer, tag, source, offset, length, flags, 5, null))
                        .isTrue();
                continue;
            }
            if (behindAnother) {
                assertThat(station.endpoint.receiveTagged(-1, target, 0, 0, "never"))
                        .isTrue();
            }
            assertThat(station.endpoint.receiveTagged(tag, target, 0, LONGEST, tag))
                    .isTrue();
            while (seen.isEmpty()) {
                station.queue.await(completion -> note(completion, seen), Duration.ofSeconds(1));
            }
            assertThat(seen).containsExactly(List.of(tag, tag, (long) length, hasData));
            assertThat(target.asByteBuffer(0, length)).isEqualTo(ByteBuffer.wrap(TEXT, offset, length));
            seen.clear();
        }
        return null;
    }

    private static void note(Completion completion, List<List<Object>> seen) {
        completion.throwIfFailed();
        if (completion.kind() == Completion.Kind.RECEIVE) {
            seen.add(List.of(completion.context(), completion.tag(), completion.length(), completion.hasData()));
        }
    }
}
