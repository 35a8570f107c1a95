package org.fabric.prov.shm.bulk;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Random;
import java.util.stream.IntStream;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Doorbell;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Payload;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PiggybackTest {
    private static final int LENGTH = Frame.MAX_PIGGYBACK;

    private final NativeFile file = Segment.createFile();
    private final Segment segment = Segment.map(file);
    private final Segment readersSegment = Segment.map(file);
    private final BounceBuffer bounce = segment.bounceBuffer(Segment.REQUESTS);
    private final RingWriter writer = new RingWriter(segment, Segment.REQUESTS);
    private final RingReader reader =
            new RingReader(readersSegment, Segment.REQUESTS, new Doorbell(readersSegment.memory(), false, () -> {}));
    private final PayloadCopier copier = new PayloadCopier(segment, Segment.REQUESTS, new Statistics());
    private final Piggyback piggyback = new Piggyback(writer, copier, this::accept, () -> this.now);
    private long now;

    @AfterEach
    void close() {
        segment.unmap();
        readersSegment.unmap();
        file.close();
    }

    /** With its bytes, an offer costs its time when it is made. Without, it does while it waits for its reply. The application pauses between rounds. */
    @ParameterizedTest
    @CsvSource({"1, 1, 700", "1, 1, 1400", "64, 64, 700", "64, 64, 1400", "100, 60, 700", "100, 60, 1400"})
    void theFasterWayIsKeptHoweverTheRepliesAreRead(int window, int burst, long nanosWithBytes) {
        piggyback.start(-1); // This one is never received.
        ArrayDeque<Integer> unanswered = new ArrayDeque<>();
        Random random = new Random(1);
        int offers = 0;
        int withBytes = 0;
        while (offers < 200_000) {
            for (; unanswered.size() < window; offers++) {
                int way = piggyback.start(offers);
                unanswered.add(way);
                now += way * nanosWithBytes;
                withBytes += way;
            }
            for (int i = 0; i < burst; i++) {
                int way = unanswered.remove();
                now += (1 - way) * 1000L;
                piggyback.answered(offers - unanswered.size() - 1, way, LENGTH);
            }
            now += unanswered.isEmpty() ? random.nextInt(10_000_000) : 0;
        }
        double share = (double) withBytes / offers;
        assertThat(nanosWithBytes < 1000 ? share : 1 - share).isGreaterThan(0.9);
    }

    /** Bounced small messages, which take their share of the ring, are the worst company. */
    @Test
    void nothingUnreadIsOverwritten() {
        bounce.offer(this::accept);
        Random random = new Random(3);
        byte[] bytes = new byte[2 * LENGTH];
        random.nextBytes(bytes);
        HostBuffer source = HostBuffer.of(HostBuffers.INSTANCE.wrap(bytes));
        ArrayDeque<ByteBuffer> unread = new ArrayDeque<>();
        long mostUnread = 0;
        for (int step = 0; step < 20_000; step++) {
            boolean small = random.nextInt(8) > 0;
            int length = small ? Frame.MAX_EAGER : LENGTH - random.nextInt(LENGTH / 2);
            int offset = random.nextInt(LENGTH);
            int frameLength = small ? bounce.frameLength(length) : Frame.LONG;
            while (writer.claim(frameLength) == RingWriter.FULL) {
                mostUnread = Math.max(
                        mostUnread,
                        unread.stream().mapToLong(ByteBuffer::remaining).sum());
                read(unread.remove());
            }
            int index = small
                    ? copier.toBounceBuffer(false, source, offset, length)
                    : piggyback.put(1, new Payload().set(source, offset, length));
            if (index != Piggyback.NOT_COPIED) {
                segment.memory().putInt(writer.claim(frameLength) + Frame.PIGGYBACK_INDEX, index);
                writer.publish(Frame.MESSAGE_OFFER, Frame.BOUNCED, frameLength);
                unread.add(ByteBuffer.wrap(bytes, offset, length));
            }
        }
        assertThat(mostUnread).isBetween(BounceBuffer.SIZE * 3L / 4, (long) BounceBuffer.SIZE);
    }

    /** Its caller has taken the operation by then, and could not refuse it any more. */
    @ParameterizedTest
    @ValueSource(longs = {-5, 1 << 20})
    void aFalseRingPositionMeansNoRoomAndThrowsNothing(long position) {
        bounce.offer(this::accept);
        segment.memory().putLong(Segment.REQUESTS.consumedAt(), position);
        Payload message = new Payload().set(HostBuffer.of(HostBuffers.INSTANCE.wrap(new byte[LENGTH])), 0, LENGTH);
        assertThat(IntStream.range(0, 100).filter(i -> piggyback.put(1, message) != Piggyback.NOT_COPIED))
                .hasSize(15);
    }

    private void read(ByteBuffer expected) {
        assertThat(reader.next()).isTrue();
        FramePayload payload =
                new FramePayload(readersSegment, Segment.REQUESTS).ofPiggyback(reader.at(), expected.remaining());
        assertThat(payload.memory().slice(payload.index(), payload.length()).mismatch(expected))
                .isEqualTo(-1);
        reader.count(payload);
        reader.consume();
    }

    private boolean accept(byte[] packet, NativeFile offered) {
        readersSegment.bounceBuffer(Segment.REQUESTS).accept(offered);
        return true;
    }
}
