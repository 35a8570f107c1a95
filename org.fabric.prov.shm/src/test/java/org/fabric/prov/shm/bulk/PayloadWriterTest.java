package org.fabric.prov.shm.bulk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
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
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.UserMemory;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PayloadWriterTest {
    private static final int PIECES = 30_000;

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

    static Stream<Arguments> costsAndMemory() {
        return Stream.of(-300, 300)
                .flatMap(bounce -> Stream.of(-400, 400)
                        .flatMap(libc -> Stream.of(arguments(bounce, libc, false), arguments(bounce, libc, true))));
    }

    /** A timed copy costs 1,000 ns, and what its way adds. The statistics show the way. */
    @ParameterizedTest
    @MethodSource("costsAndMemory")
    void piecesArriveWholeAndTheFastestWayIsKept(long bounceAdds, long libcAdds, boolean suitsLibc) {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        String byLibc = suitsLibc ? "shm.copies.libc" : "shm.copies.staged";
        long[] readings = new long[1];
        Clock clock = () -> 1000 * readings[0]++ + count("shm.copies.bounced") * bounceAdds + count(byLibc) * libcAdds;
        PayloadWriter writer = new PayloadWriter(segment, Segment.BULK, acceptingFor(Segment.BULK), clock, statistics);
        RingReader reader = readerOf(Segment.BULK);
        FramePayload arrived = new FramePayload(readersSegment, Segment.BULK);
        Random random = new Random(1);
        byte[] bytes = new byte[2 * Frame.MAX_PIECE];
        random.nextBytes(bytes);
        UserMemory source = suitsLibc ? vetted(bytes) : inTwoRanges(bytes, 40_000);
        for (int piece = 0; piece < PIECES; piece++) {
            int length = Frame.MAX_PIECE - random.nextInt(Frame.MAX_PIECE / 32);
            int offset = random.nextInt(Frame.MAX_PIECE);

            assertThat(writer.write(source, offset, Frame.LONG, length)).isNotEqualTo(RingWriter.FULL);
            writer.publish(Frame.PIECE, 0);

            assertThat(reader.next()).isTrue();
            assertHolds(arrived.of(reader.at(), reader.header(), Frame.LONG), ByteBuffer.wrap(bytes, offset, length));
            reader.consume();
        }
        assertThat(count("shm.copies.bounced")).isCloseTo(bounceAdds < 0 ? PIECES : 0, within(PIECES / 5L));
        assertThat(count(byLibc)).isCloseTo(libcAdds < 0 ? PIECES : 0, within(PIECES / 5L));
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
        long[] readings = {0};
        Clock clock = () -> 1000 * readings[0]++ - 900 * count("shm.copies.bounced");
        PayloadWriter writer = new PayloadWriter(segment, ring, acceptingFor(ring), clock, statistics);
        RingReader reader = readerOf(ring);
        FramePayload arrived = new FramePayload(readersSegment, ring);
        Random random = new Random(2);
        byte[] bytes = new byte[2 * Frame.MAX_PIECE];
        random.nextBytes(bytes);
        UserMemory source = HostBuffer.of(HostBuffers.INSTANCE.wrap(bytes));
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

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCopyThatThrowsTakesNoRoom(boolean byLibc) {
        segment.bounceBuffer(Segment.REQUESTS).offer(acceptingFor(Segment.REQUESTS));
        PayloadCopier copier = new PayloadCopier(segment, Segment.REQUESTS, statistics);
        UserMemory source = vetted(new byte[4096]);
        assertThatThrownBy(() -> copier.toBounceBuffer(byLibc, source, 1, 4096))
                .isInstanceOf(IndexOutOfBoundsException.class);
        assertThat(copier.toBounceBuffer(byLibc, source, 0, 4096)).isZero();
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

    private static UserMemory vetted(byte[] bytes) {
        HostBuffer direct = HostBuffer.of(HostBuffers.INSTANCE.wrap(
                ByteBuffer.allocateDirect(bytes.length).put(0, bytes)));
        direct.countMoved(Long.MAX_VALUE);
        return direct;
    }

    private Payload inTwoRanges(byte[] bytes, int cut) {
        Buffer buffer = HostBuffers.INSTANCE.wrap(bytes);
        List<Span> spans = List.of(new Span(buffer, 0, cut), new Span(buffer, cut, bytes.length - cut));
        return new Payload().set(spans, new BufferGate(engine, null), false);
    }

    @Test
    void libcNeverCopiesOutsideTheMapping() {
        assertThatThrownBy(() -> segment.mapping().address(Segment.SIZE - 1, 2))
                .isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> segment.mapping().address(-1, 2)).isInstanceOf(IndexOutOfBoundsException.class);

        Segment unmapped = Segment.map(file);
        unmapped.unmap();
        assertThatThrownBy(() -> unmapped.mapping().address(0, 8)).isInstanceOf(IndexOutOfBoundsException.class);
    }
}
