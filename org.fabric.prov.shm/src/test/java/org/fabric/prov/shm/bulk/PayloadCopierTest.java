package org.fabric.prov.shm.bulk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiPredicate;
import org.fabric.api.Buffer;
import org.fabric.api.Settings;
import org.fabric.api.Span;
import org.fabric.api.Threading;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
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
import org.junit.jupiter.params.provider.CsvSource;

class PayloadCopierTest {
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
        BounceBuffer atReader = readersSegment.bounceBuffer(Segment.BULK);
        long[] copies = new long[1];
        Clock clock = () -> copies[0] * plainNanos
                + count("shm.copies.bounced") * (bouncedNanos - plainNanos)
                + count("shm.copies.staged") * (stagedNanos - plainNanos);
        BiPredicate<byte[], NativeFile> socket = (packet, offered) -> {
            atReader.accept(offered);
            return true;
        };
        PayloadCopier copier = new PayloadCopier(segment, Segment.BULK, socket, clock, statistics);
        Random random = new Random(1);
        byte[] bytes = new byte[2 * Frame.MAX_PIECE];
        random.nextBytes(bytes);
        Payload payload = inTwoRanges(bytes, 40_000);
        for (int piece = 0; piece < PIECES; piece++) {
            int length = Frame.MAX_PIECE - random.nextInt(Frame.MAX_PIECE / 32);
            int offset = random.nextInt(Frame.MAX_PIECE);
            long position = piece * 2L * Frame.MAX_PIECE;
            long before = copies[0];
            ByteSource source = (from, to, index, count) -> {
                copies[0] = before + 1;
                payload.copyTo(from, to, index, count);
            };

            int flags = copier.copy(source, offset, position, Frame.LONG, length);

            ByteBuffer arrived = atReader.memoryOf(flags).slice(atReader.indexOf(flags, position) + Frame.LONG, length);
            assertThat(arrived.mismatch(ByteBuffer.wrap(bytes, offset, length))).isEqualTo(-1);
        }
        long least = Math.min(plainNanos, Math.min(bouncedNanos, stagedNanos));
        assertThat(clock.nanoTime()).isLessThan(PIECES * least * 5 / 4);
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
