package org.fabric.prov.shm.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Random;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Violation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RingTest {
    private final ByteBuffer memory =
            ByteBuffer.allocateDirect(Segment.SIZE + 64).alignedSlice(64).order(ByteOrder.LITTLE_ENDIAN);
    private final RingWriter writer = new RingWriter(memory, Segment.REQUESTS);
    private final RingReader reader = new RingReader(memory, Segment.REQUESTS, new Doorbell(memory, false, () -> {}));

    /** Each payload line starts with the header that would be valid there a lap later. */
    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void stalePayloadNeverPassesForAFrame(long seed) {
        Random random = new Random(seed);
        int capacity = Segment.REQUESTS.capacity();
        ArrayDeque<Integer> unread = new ArrayDeque<>();
        long position = 0;
        for (int step = 0; step < 200_000; step++) {
            int length = Frame.SHORT
                    + (step / 3000 % 2 == 0 && random.nextInt(4) == 0 ? random.nextInt(Frame.MAX_EAGER) : 8);
            int at = random.nextBoolean() ? writer.claim(length) : RingWriter.FULL;
            if (at != RingWriter.FULL) {
                position += Math.floorMod(at - Segment.REQUESTS.start() - position, capacity);
                for (int line = Frame.LINE; line < length; line += Frame.LINE) {
                    Bytes.putLong(
                            memory, at + line, Frame.header(position + line + capacity, Frame.MESSAGE, 0, Frame.LINE));
                }
                Bytes.putLong(memory, at + Frame.TAG, length);
                writer.publish(Frame.MESSAGE, 0, length);
                position += Frame.span(length);
                unread.add(length);
                continue;
            }
            assertThat(reader.next()).isEqualTo(!unread.isEmpty());
            if (!unread.isEmpty()) {
                assertThat(reader.getLong(Frame.TAG)).isEqualTo(reader.length()).isEqualTo((long) unread.remove());
                reader.consume();
            }
        }
        assertThat(position / capacity).isGreaterThan(100);
    }

    @Test
    void anEmptyRingAlwaysHasRoomForTheLargestFrame() {
        Random random = new Random(4);
        for (int step = 0; step < 100_000; step++) {
            assertThat(writer.hasRoom(Frame.LONG + Frame.MAX_EAGER)).isTrue();
            int length = Frame.SHORT + random.nextInt(Frame.MAX_EAGER);
            assertThat(writer.claim(length)).isNotEqualTo(RingWriter.FULL);
            writer.publish(Frame.MESSAGE, 0, length);
            assertThat(reader.next()).isTrue();
            reader.consume();
        }
    }

    @Test
    void aReaderThatClaimsToBeAheadIsAViolation() {
        Bytes.putLong(memory, Segment.REQUESTS.consumedAt(), 1 << 20);
        assertThatThrownBy(() -> {
                    while (writer.claim(Frame.LINE) != RingWriter.FULL) {
                        writer.publish(Frame.MESSAGE, 0, Frame.LINE);
                    }
                })
                .isInstanceOf(Violation.class);
    }
}
