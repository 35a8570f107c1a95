package org.fabric.prov.shm.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.transfer.Violation;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RingTest {
    private final Segment segment = newSegment();
    private final ByteBuffer memory = segment.memory();
    private final RingWriter writer = new RingWriter(segment, Segment.REQUESTS);
    private final RingReader reader = new RingReader(segment, Segment.REQUESTS, new Doorbell(memory, false, () -> {}));
    private final HostBuffer source = HostBuffer.of(HostBuffers.INSTANCE.wrap(new byte[Frame.MAX_COMPACT]));

    @AfterEach
    void close() {
        segment.unmap();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 31, 32, 64, 65, 0xffff})
    void aWatchedHeaderIsAPlainLineOnlyIfItsFrameFillsNoOther(int length) {
        assertThat(reader.awaitHeader(3)).isZero();
        for (int flags = 0; flags < 256; flags++) {
            for (int type : new int[] {Frame.MESSAGE, Frame.PADDING, Frame.MESSAGE_OFFER}) {
                long header = Frame.header(0, type, flags, length);
                Bytes.putLong(memory, Segment.REQUESTS.start(), header);
                assertThat(reader.awaitHeader(1)).isEqualTo(header);
                assertThat(Frame.isPlainLine(header))
                        .isEqualTo(type == Frame.MESSAGE && flags <= Frame.TAGGED && (length == 32 || length == 64));
            }
        }
    }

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

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void aPrefetchHarmsNoUnreadFrameAndShowsNoNewOne(long seed) {
        Random random = new Random(seed);
        ArrayDeque<byte[]> unread = new ArrayDeque<>();
        for (int step = 0; step < 50_000; step++) {
            boolean filling = step / 500 % 2 == 0;
            byte[] frame = new byte[Frame.SHORT + random.nextInt(random.nextBoolean() ? 33 : 3000)];
            int at = random.nextInt(3) >= (filling ? 1 : 2) ? writer.claim(frame.length) : RingWriter.FULL;
            if (at != RingWriter.FULL) {
                Arrays.fill(frame, (byte) (step | 1));
                memory.put(at + Frame.TAG, frame, Frame.TAG, frame.length - Frame.TAG);
                writer.publish(Frame.MESSAGE, 0, frame.length);
                unread.add(frame);
                writer.expectAnswer();
                writer.prefetchLine();
            } else if (reader.next()) {
                byte[] expected = unread.remove();
                assertThat(memory.slice(reader.at() + Frame.TAG, reader.length() - Frame.TAG))
                        .isEqualTo(ByteBuffer.wrap(expected, Frame.TAG, expected.length - Frame.TAG));
                reader.consume();
            } else {
                assertThat(unread).isEmpty();
            }
        }
    }

    /** Each half line of payload starts with the header that would be valid there a lap later. */
    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void compactFramesMixWithAllOthers(long seed) {
        Random random = new Random(seed);
        FramePayload payload = new FramePayload(segment, Segment.REQUESTS);
        ArrayDeque<ByteBuffer> unread = new ArrayDeque<>();
        int compact = 0;
        for (int step = 0; step < 200_000; step++) {
            if (random.nextInt(3) >= (step / 3000 % 2 == 0 ? 1 : 2)) {
                // Some laps have no frame of several lines, which makes the writer clear every header.
                int longest = random.nextInt(12) > 0 ? Frame.MAX_COMPACT : step / 20_000 % 2 == 0 ? 32 : 200;
                int length = 8 + random.nextInt(longest - 7);
                int at = length <= Frame.MAX_COMPACT ? sendShort(length) : sendDecoy(length);
                if (at != RingWriter.FULL) {
                    unread.add(ByteBuffer.allocate(length).put(0, memory, at, length));
                }
            } else if (reader.next()) {
                assertThat(reader.countAlike(Frame.spanOf(reader.header()), 8)).isBetween(1, unread.size());
                assertThat(payload.ofMessage(reader.at(), reader.header()).toArray())
                        .isEqualTo(unread.remove().array());
                compact += reader.has(Frame.COMPACT) ? 1 : 0;
                reader.consume();
            } else {
                assertThat(unread).isEmpty();
                writer.expectAnswer();
                writer.prefetchLine();
            }
        }
        assertThat(compact).isGreaterThan(50_000);
    }

    @Test
    void aStreamTakesHalfALineForEachShortMessageAndAConversationAWholeOne() {
        assertThat(spansOfBurst(1)).containsExactly(64);
        assertThat(spansOfBurst(1)).containsExactly(64);
        assertThat(spansOfBurst(7)).containsExactly(64, 64, 32, 32, 32, 32, 32);
        assertThat(spansOfBurst(4)).containsExactly(32, 32, 32, 32);
        assertThat(spansOfBurst(1)).containsExactly(32);
        assertThat(spansOfBurst(1)).containsExactly(64);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 15, 16, 32, 33, 64})
    void onlyAPlainMessageOrTheRestOfALineMayBeCompact(int length) {
        boolean half = length == 16 || length == 32;
        for (int type = 0; type < 16; type++) {
            for (int flags = 0; flags < 256; flags++) {
                long header = Frame.header(0, type, flags, length);
                boolean compact = (flags & Frame.COMPACT) != 0;
                boolean message =
                        half && type == Frame.MESSAGE && (flags | Frame.TAGGED) == (Frame.COMPACT | Frame.TAGGED);
                assertThat(Frame.fits(header, 64)).isEqualTo(compact ? message : length >= 32);
                assertThat(Frame.fits(header, 96)).isEqualTo(message || (compact && half && type == Frame.PADDING));
            }
        }
    }

    @Test
    void aPayloadIsPrefetchedInAConversationAndNotInAStream() {
        int length = 4 * Frame.LINE;
        publishOverOnes(length);
        writer.expectAnswer();
        assertThat(linesAheadThatWereWritten()).containsExactly(1, 2, 3);

        publishOverOnes(length);
        publishOverOnes(length);
        writer.expectAnswer();
        writer.prefetchLine();
        assertThat(linesAheadThatWereWritten()).isEmpty();
    }

    @Test
    void aLineIsPrefetchedOnceAfterEachShortFrame() {
        publishOverOnes(Frame.LINE);
        writer.prefetchLine();
        assertThat(linesAheadThatWereWritten()).containsExactly(0);

        fillAheadWithOnes();
        writer.prefetchLine();
        assertThat(linesAheadThatWereWritten()).isEmpty();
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

    @Test
    void aRingThatHasBeenUnmappedThrowsAndDoesNotFault() {
        Segment gone = newSegment();
        RingWriter lateWriter = new RingWriter(gone, Segment.REQUESTS);
        RingReader lateReader = new RingReader(gone, Segment.REQUESTS, new Doorbell(gone.memory(), false, () -> {}));
        gone.unmap();
        assertThatThrownBy(() -> lateWriter.publish(Frame.MESSAGE, 0, Frame.LINE))
                .isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(lateReader::next).isInstanceOf(IndexOutOfBoundsException.class);
    }

    private static Segment newSegment() {
        try (NativeFile file = Segment.createFile()) {
            return Segment.map(file);
        }
    }

    /** Returns where the message is, like the next method. */
    private int sendShort(int length) {
        source.putLong(0, writer.position());
        source.putLong(8, ~writer.position());
        boolean compact = writer.claimCompact();
        if (!compact && !writer.claimLine()) {
            return RingWriter.FULL;
        }
        long position = writer.position();
        if (compact) {
            writer.publishCompact(0, source, 0, length);
        } else {
            writer.publishLine(0, source, 0, length);
        }
        int at = Segment.REQUESTS.at(position) + (compact ? Frame.COMPACT_PAYLOAD : Frame.SHORT);
        assertThat(memory.slice(at, length)).isEqualTo(source.asByteBuffer(0, length));
        return at;
    }

    private int sendDecoy(int length) {
        int at = writer.claim(Frame.SHORT + length);
        if (at == RingWriter.FULL) {
            return at;
        }
        for (int half = Frame.SHORT; half < Frame.SHORT + length; half += Frame.HALF_LINE) {
            long nextLap = writer.position() + half + Segment.REQUESTS.capacity();
            Bytes.putLong(memory, at + half, Frame.header(nextLap, Frame.MESSAGE, Frame.COMPACT, Frame.HALF_LINE));
        }
        writer.publish(Frame.MESSAGE, 0, Frame.SHORT + length);
        return at + Frame.SHORT;
    }

    private List<Integer> spansOfBurst(int messages) {
        IntStream.range(0, messages).forEach(i -> sendShort(8));
        writer.expectAnswer();
        List<Integer> spans = new ArrayList<>();
        while (reader.next()) {
            spans.add(Frame.spanOf(reader.header()));
            reader.consume();
        }
        return spans;
    }

    private void publishOverOnes(int length) {
        assertThat(writer.claim(length)).isNotEqualTo(RingWriter.FULL);
        writer.publish(Frame.MESSAGE, 0, length);
        fillAheadWithOnes();
    }

    private void fillAheadWithOnes() {
        IntStream.range(0, 16).forEach(line -> memory.putLong(tagAhead(line), 1));
    }

    private IntStream linesAheadThatWereWritten() {
        return IntStream.range(0, 16).filter(line -> memory.getLong(tagAhead(line)) != 1);
    }

    private int tagAhead(int lines) {
        return Segment.REQUESTS.at(writer.position()) + lines * Frame.LINE + Frame.TAG;
    }
}
