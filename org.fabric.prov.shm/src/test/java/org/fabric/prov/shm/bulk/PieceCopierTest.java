package org.fabric.prov.shm.bulk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.Settings;
import org.fabric.api.Span;
import org.fabric.api.Threading;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PieceCopierTest {
    private static final int PIECES_TO_SETTLE = 6000;
    private static final long UNTOUCHED = 0x5555_5555_5555_5555L;

    private final NativeFile file = Segment.createFile();
    private final Segment segment = Segment.map(file);
    private final ByteBuffer memory = segment.memory();
    private final Engine engine = new Engine(Threading.SAFE, ToolkitSettings.from(Settings.system()), Clock.SYSTEM);

    @AfterEach
    void close() {
        segment.unmap();
        file.close();
        engine.lock();
        engine.close();
        engine.unlock();
    }

    /** The clock moves by the cost of the way that a piece has taken, which a mark in the stage shows. */
    @ParameterizedTest
    @CsvSource({"true, 500", "false, 500", "true, 2000"})
    void piecesArriveWholeAndTheFasterWayIsKept(boolean sender, long stagedNanos) {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        int stage = Segment.stage(sender);
        long[] now = {0};
        PieceCopier copier = new PieceCopier(
                segment, sender, () -> now[0] += memory.getLong(stage) == UNTOUCHED ? 1000 : stagedNanos);
        Random random = new Random(1);
        byte[] bytes = new byte[2 * Frame.MAX_PIECE];
        random.nextBytes(bytes);
        Payload payload = inTwoRanges(bytes, 40_000);
        int staged = 0;
        for (int piece = -PIECES_TO_SETTLE; piece < 1000; piece++) {
            int length = Frame.MAX_PIECE - random.nextInt(3 * Frame.MAX_PIECE / 4);
            int position = random.nextInt(Frame.MAX_PIECE);
            int at = Segment.BULK.start() + random.nextInt(Frame.MAX_PIECE);
            memory.putLong(stage, UNTOUCHED).putLong(at + length, UNTOUCHED);

            copier.copy(payload, position, at, length);

            assertThat(memory.slice(at, length).mismatch(ByteBuffer.wrap(bytes, position, length)))
                    .isEqualTo(-1);
            assertThat(memory.getLong(at + length)).isEqualTo(UNTOUCHED);
            staged += piece >= 0 && memory.getLong(stage) != UNTOUCHED ? 1 : 0;
        }
        assertThat(staged).isEqualTo(stagedNanos < 1000 ? 1000 : 0);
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
