package org.fabric.util.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.ClosedException;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Span;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HostBufferTest {
    private static final long GIB = 1L << 30;
    private final Buffers buffers = HostBuffers.INSTANCE;

    @ParameterizedTest
    @ValueSource(longs = {GIB, 2 * GIB, 4 * GIB})
    void numbersAndArraysCrossTheEdgeOfAWindow(long edge) {
        try (Buffer buffer = buffers.allocate(edge + 64)) {
            byte[] bytes = new byte[40];
            new Random(edge).nextBytes(bytes);
            buffer.put(edge - 20, bytes);
            ByteBuffer expected = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
            for (int i = 0; i <= 32; i++) {
                assertThat(buffer.getLong(edge - 20 + i)).isEqualTo(expected.getLong(i));
                assertThat(buffer.getByte(edge - 20 + i)).isEqualTo(bytes[i]);
            }
            buffer.putInt(edge - 2, 0x01020304);
            byte[] read = new byte[40];
            buffer.get(edge - 20, read);
            assertThat(ByteBuffer.wrap(read)).isEqualTo(expected.putInt(18, 0x01020304));

            buffer.putShort(edge - 1, (short) -2);
            assertThat(buffer.getShort(edge - 1)).isEqualTo((short) -2);
            ByteBuffer source = ByteBuffer.wrap(new byte[] {9, 8, 7, 6}).position(1);
            buffer.put(edge + 1, source);
            ByteBuffer target = ByteBuffer.allocate(6).position(1);
            buffer.get(edge - 1, target);
            assertThat(target.array()).containsExactly(0, -2, -1, 8, 7, 6);
            assertThat(source.remaining() + target.remaining()).isZero();
        }
    }

    @Test
    void floatingNumbersAreLittleEndianAndUnaligned() {
        ByteBuffer bytes = ByteBuffer.allocate(13).order(ByteOrder.LITTLE_ENDIAN);
        Buffer buffer = buffers.wrap(bytes);
        buffer.putFloat(1, -1.5f);
        buffer.putDouble(5, Math.PI);
        assertThat(bytes.getFloat(1)).isEqualTo(buffer.getFloat(1)).isEqualTo(-1.5f);
        assertThat(bytes.getDouble(5)).isEqualTo(buffer.getDouble(5)).isEqualTo(Math.PI);
    }

    @Test
    void copiesOfEverySmallLengthTouchTheirRangeAlone() {
        for (int length = 0; length <= 40; length++) {
            byte[] from = new byte[48];
            new Random(length).nextBytes(from);
            byte[] expected = new byte[48];
            System.arraycopy(from, 1, expected, 3, length);
            ByteBuffer to = ByteBuffer.allocateDirect(48);
            Bytes.copy(ByteBuffer.wrap(from), 1, to, 3, length);
            assertThat(to).isEqualTo(ByteBuffer.wrap(expected));
        }
    }

    @Test
    void aBufferCanBePutIntoFromAViewOfItself() {
        for (int length = 0; length <= 40; length++) {
            for (int shift : new int[] {-1, 1}) {
                byte[] bytes = new byte[48];
                new Random(length).nextBytes(bytes);
                byte[] expected = bytes.clone();
                System.arraycopy(expected, 1, expected, 1 + shift, length);
                Buffer buffer = buffers.wrap(bytes);
                buffer.put(1 + shift, buffer.asByteBuffer(1, length));
                assertThat(bytes).as("%d bytes, moved by %d", length, shift).isEqualTo(expected);
            }
        }
    }

    @Test
    void aMappingNeedsNoAlignedOffset(@TempDir Path directory) throws IOException {
        Path file = Files.write(directory.resolve("data"), new byte[200_000]);
        try (Buffer buffer = buffers.map(file, 70_001, 5)) {
            buffer.putByte(4, (byte) 9);
        }
        assertThat(Files.readAllBytes(file)[70_005]).isEqualTo((byte) 9);
        assertThatThrownBy(() -> buffers.map(file, 199_999, 2)).hasMessageContaining("200000");
        assertThatThrownBy(() -> buffers.map(directory.resolve("absent"), 0, 1)).hasMessageContaining("absent");
    }

    @Test
    void aViewCrossesWindowsUpToTheLimitOfAByteBuffer() {
        try (Buffer buffer = buffers.allocate(3 * GIB)) {
            ByteBuffer view = buffer.asByteBuffer(GIB - 1, Integer.MAX_VALUE);
            view.putShort((short) 0x0102).put(Integer.MAX_VALUE - 1, (byte) 3);
            assertThat(buffer.getShort(GIB - 1)).isEqualTo((short) 0x0201);
            assertThat(buffer.getByte(3 * GIB - 3)).isEqualTo((byte) 3);
            assertThat(buffer.asByteBuffer(3 * GIB, 0).capacity()).isZero();
            assertThatThrownBy(buffer::asByteBuffer).hasMessageContaining("2 GiB");
        }
    }

    @Test
    @SuppressWarnings("ByteBufferBackingArray") // That it is the same array is the point.
    void aViewOfAnArrayHasThatArray() {
        byte[] array = new byte[5];
        assertThat(buffers.wrap(array).asByteBuffer().array()).isSameAs(array);
    }

    @ParameterizedTest
    @ValueSource(longs = {0, GIB - 8})
    void aViewOutlivesItsBufferWhetherClosedOrDropped(long offset, @TempDir Path directory) throws Exception {
        Path file = directory.resolve("sparse");
        try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.seek(offset + 63);
            sparse.write(7);
        }
        ByteBuffer ofDropped = buffers.mapReadOnly(file, 0, offset + 64)
                .asByteBuffer(offset, 64)
                .duplicate();
        ByteBuffer ofClosed = viewAndClose(buffers.allocate(offset + 64).span(offset, 64));
        for (int i = 0; i < 3; i++) {
            System.gc();
            Thread.sleep(10);
        }
        assertThat(ofDropped.get(63)).isEqualTo((byte) 7);
        assertThat(ofClosed.put(63, (byte) 1).get(63)).isOne();
    }

    private static ByteBuffer viewAndClose(Span span) {
        ByteBuffer view = span.asByteBuffer();
        span.buffer().close();
        return view;
    }

    /** Not even root can open the program of a running process for writing. */
    @Test
    void aFileThatNobodyCanWriteIsMappedReadOnly(@TempDir Path directory) {
        Path program = Path.of("/proc/self/exe");
        assertThatThrownBy(() -> buffers.map(program, 1, 3)).isInstanceOf(FabricException.class);
        try (Buffer buffer = buffers.mapReadOnly(program, 1, 3)) {
            assertThat(buffer.asByteBuffer()).isEqualTo(ByteBuffer.wrap(new byte[] {'E', 'L', 'F'}));
            assertThat(buffer.getShort(0)).isEqualTo((short) ('L' << 8 | 'E'));
        }
        assertThat(buffers.mapReadOnly(program, 0, 0).isReadOnly()).isTrue();
        assertThatThrownBy(() -> buffers.mapReadOnly(directory, 0, 1)).hasMessageContaining(directory.toString());
    }

    @Test
    void moreMemoryThanThereIsNamesTheSize() {
        assertThatThrownBy(() -> buffers.allocate(1L << 60))
                .isInstanceOfSatisfying(
                        FabricException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.NO_MEMORY))
                .hasMessageContaining(Long.toString(1L << 60));
    }

    @Test
    void aReadThatRacesWithCloseGetsItsDataOrAnError() throws Exception {
        for (int round = 0; round < 300; round++) {
            Buffer buffer = buffers.allocate(4096);
            buffer.putLong(0, 42);
            CompletableFuture<Void> closing = CompletableFuture.runAsync(buffer::close);
            assertThatThrownBy(() -> {
                        while (buffer.getLong(0) == 42) {
                            Thread.onSpinWait();
                        }
                    })
                    .isInstanceOf(ClosedException.class);
            closing.get();
        }
    }

    @Test
    void aDroppedBufferIsUnmapped(@TempDir Path directory) throws Exception {
        Path file = Files.write(directory.resolve("dropped"), new byte[4096]);
        Buffer buffer = buffers.map(file, 0, 4096);
        assertThat(Files.readString(Path.of("/proc/self/maps"))).contains(file.toString());
        Reference.reachabilityFence(buffer);
        buffer = null;
        for (int i = 0; i < 200 && Files.readString(Path.of("/proc/self/maps")).contains(file.toString()); i++) {
            System.gc();
            Thread.sleep(10);
        }
        assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain(file.toString());
    }
}
