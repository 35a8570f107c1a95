package org.fabric.prov.shm.bulk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.Settings;
import org.fabric.api.Span;
import org.fabric.api.Threading;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Doorbell;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.ByteSource;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class PayloadWriterTest {
    private static final int PIECES = 60_000;

    private final NativeFile file = Segment.createFile();
    private final Segment segment = Segment.map(file);
    private final Segment readersSegment = Segment.map(file);
    private final Statistics statistics = new Statistics();
    private final Engine engine = new Engine(Threading.SAFE, ToolkitSettings.from(Settings.system()), Clock.SYSTEM);

    @AfterEach
    void close() {
        segment.unmap();
        readersSegment.unmap();
        file.close();
        engine.lock();
        engine.close();
        engine.unlock();
    }

    /** The clock moves by the cost of the way that a piece has taken, which the statistics show. */
    @ParameterizedTest
    @CsvSource({"1000, 500, 2000", "1000, 2000, 500", "1000, 2000, 2000", "1000, 500, 300"})
    void piecesArriveWholeAndTheFastestWayIsKept(long plainNanos, long bouncedNanos, long stagedNanos) {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        long[] copies = new long[1];
        Clock clock = () -> copies[0] * plainNanos
                + count("shm.copies.bounced") * (bouncedNanos - plainNanos)
                + count("shm.copies.staged") * (stagedNanos - plainNanos);
        PayloadWriter writer = new PayloadWriter(segment, Segment.BULK, acceptingFor(Segment.BULK), clock, statistics);
        RingReader reader = readerOf(Segment.BULK);
        FramePayload arrived = new FramePayload(readersSegment, Segment.BULK);
        Random random = new Random(1);
        byte[] bytes = new byte[2 * Frame.MAX_PIECE];
        random.nextBytes(bytes);
        Payload payload = inTwoRanges(bytes, 40_000);
        for (int piece = 0; piece < PIECES; piece++) {
            int length = Frame.MAX_PIECE - random.nextInt(Frame.MAX_PIECE / 32);
            int offset = random.nextInt(Frame.MAX_PIECE);
            long before = copies[0];
            ByteSource source = (from, to, index, count) -> {
                copies[0] = before + 1;
                payload.copyTo(from, to, index, count);
            };

            assertThat(writer.write(source, offset, Frame.LONG, length)).isNotEqualTo(RingWriter.FULL);
            writer.publish(Frame.PIECE, 0);

            assertThat(reader.next()).isTrue();
            assertHolds(arrived.of(reader.at(), reader.header(), Frame.LONG), ByteBuffer.wrap(bytes, offset, length));
            reader.consume();
        }
        long least = Math.min(plainNanos, Math.min(bouncedNanos, stagedNanos));
        assertThat(clock.nanoTime()).isLessThan(PIECES * least * 5 / 4);
    }

    static Stream<Arguments> ringsAndLengths() {
        return Stream.of(
                arguments(Segment.REQUESTS, PayloadWriter.MIN_LENGTH, Frame.MAX_EAGER),
                arguments(Segment.REQUESTS, 4096, 4096),
                arguments(Segment.BULK, 1, Frame.MAX_PIECE),
                arguments(Segment.READS, Frame.MAX_PIECE, Frame.MAX_PIECE));
    }

    /** The clock makes the bounce buffer the fastest way. */
    @ParameterizedTest
    @MethodSource("ringsAndLengths")
    void aWriterThatFillsItsRingOverwritesNothingUnread(Segment.Ring ring, int shortest, int longest) {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        long[] now = {0};
        Clock clock = () -> now[0] - 900 * count("shm.copies.bounced");
        PayloadWriter writer = new PayloadWriter(segment, ring, acceptingFor(ring), clock, statistics);
        RingReader reader = readerOf(ring);
        FramePayload arrived = new FramePayload(readersSegment, ring);
        Random random = new Random(2);
        byte[] bytes = new byte[2 * Frame.MAX_PIECE];
        random.nextBytes(bytes);
        ByteSource source = (from, to, index, count) -> {
            now[0] += 1000;
            to.put(index, bytes, (int) from, count);
        };
        ArrayDeque<ByteBuffer> unread = new ArrayDeque<>();
        long unreadBytes = 0;
        long mostUnread = 0;
        while (count("shm.copies.bounced") * longest < 16L * BounceBuffer.SIZE) {
            int offset = random.nextInt(Frame.MAX_PIECE);
            int length = random.nextInt(shortest, longest + 1);
            while (writer.write(source, offset, Frame.LONG, length) == RingWriter.FULL) {
                mostUnread = Math.max(mostUnread, unreadBytes);
                unreadBytes -= unread.element().remaining();
                assertThat(reader.next()).isTrue();
                assertHolds(arrived.of(reader.at(), reader.header(), Frame.LONG), unread.remove());
                reader.consume();
            }
            writer.publish(Frame.PIECE, 0);
            unread.add(ByteBuffer.wrap(bytes, offset, length));
            unreadBytes += length;
        }
        assertThat(mostUnread).isBetween(BounceBuffer.SIZE / 4L, BounceBuffer.SIZE / 2L);
    }

    @Test
    void aCopyThatThrowsTakesNoRoom() {
        BounceBuffer bounce = segment.bounceBuffer(Segment.REQUESTS);
        bounce.offer(acceptingFor(Segment.REQUESTS));
        ByteSource closed = (from, to, index, count) -> {
            throw new IllegalStateException("closed");
        };
        assertThatThrownBy(() -> bounce.put(closed, 0, 4096)).hasMessage("closed");
        assertThat(bounce.put((from, to, index, count) -> {}, 0, 4096)).isZero();
    }

    @Test
    void anOfferThatIsRefusedCanBeMadeAgain() {
        BounceBuffer bounce = segment.bounceBuffer(Segment.BULK);
        for (int i = 0; i < 2 * BounceBuffer.PER_PROCESS; i++) {
            bounce.offer((packet, lost) -> acceptingFor(Segment.BULK).test(packet, null));
            assertThat(bounce.isOpen()).isFalse();
        }
        bounce.offer(acceptingFor(Segment.BULK));
        assertThat(bounce.isOpen()).isTrue();
    }

    private BiPredicate<byte[], NativeFile> acceptingFor(Segment.Ring ring) {
        return (packet, offered) -> {
            readersSegment.bounceBuffer(ring).accept(offered);
            return true;
        };
    }

    private RingReader readerOf(Segment.Ring ring) {
        return new RingReader(readersSegment, ring, new Doorbell(readersSegment.memory(), false, () -> {}));
    }

    private static void assertHolds(FramePayload payload, ByteBuffer expected) {
        assertThat(payload.memory().slice(payload.index(), payload.length()).mismatch(expected))
                .isEqualTo(-1);
    }

    private long count(String name) {
        Map<String, Long> all = new HashMap<>();
        statistics.report(all::put);
        return all.get(name);
    }

    private Payload inTwoRanges(byte[] bytes, int cut) {
        Buffer buffer = HostBuffers.INSTANCE.wrap(bytes);
        List<Span> spans = List.of(new Span(buffer, 0, cut), new Span(buffer, cut, bytes.length - cut));
        return new Payload().set(spans, new BufferGate(engine, null), false);
    }

    @Test
    void libcNeverCopiesOutsideTheMapping() {
        assertThatThrownBy(() -> segment.copyByLibc(0, Segment.SIZE - 1, 2))
                .isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> segment.copyByLibc(-1, 8, 2)).isInstanceOf(IndexOutOfBoundsException.class);

        Segment unmapped = Segment.map(file);
        unmapped.unmap();
        assertThatThrownBy(() -> unmapped.copyByLibc(0, 8, 8)).isInstanceOf(IndexOutOfBoundsException.class);
    }
}
