package org.fabric.util.memory;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** libc gets the address only of memory that can neither move nor vanish. */
class LibcVettingTest {
    private static final int SIZE = 4096;

    private final Buffers buffers = HostBuffers.INSTANCE;

    @TempDir
    Path directory;

    @Test
    void aDirectBufferIsVettedOnceItHasCarriedEnough() {
        ByteBuffer bytes = ByteBuffer.allocateDirect(SIZE);
        HostBuffer buffer = HostBuffer.of(buffers.wrap(bytes.position(96)));
        Payload payload = new Payload().set(buffer, 1000, 3000);
        payload.countMoved(HostBuffer.BYTES_BEFORE_VETTING - 1);
        assertThat(payload.addressForLibc(8, 8, false)).isZero();
        payload.countMoved(1);
        assertThat(payload.addressForLibc(8, 8, false)).isEqualTo(Pages.addressOf(bytes) + 1104);
        assertThat(buffer.canVanish()).isFalse();

        assertThatThrownBy(() -> payload.addressForLibc(1, 3000, false)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> buffer.addressForLibc(1, 4000, false)).isInstanceOf(IndexOutOfBoundsException.class);
    }

    @ParameterizedTest
    @ValueSource(longs = {SIZE, 1 << 20})
    void allocatedMemorySuitsAtOnce(long size) {
        try (Buffer buffer = buffers.allocate(size)) {
            assertThat(HostBuffer.of(buffer).addressForLibc(0, 8, true)).isNotZero();
        }
    }

    @Test
    void readOnlyMemorySuitsOnlyAsASource() {
        Buffer buffer = buffers.wrap(ByteBuffer.allocateDirect(SIZE).asReadOnlyBuffer());
        assertThat(suits(buffer)).isTrue();
        assertThatThrownBy(() -> HostBuffer.of(buffer).addressForLibc(0, 8, true))
                .isInstanceOf(IndexOutOfBoundsException.class);
    }

    @Test
    void anArrayDoesNot() {
        assertThat(suits(buffers.wrap(new byte[SIZE]))).isFalse();
    }

    @Test
    void aFileDoesNotWhoeverHasMappedIt() throws IOException {
        Path path = Files.write(directory.resolve("file"), new byte[SIZE]);
        try (Buffer mapped = buffers.map(path, 0, SIZE);
                FileChannel channel = FileChannel.open(path, READ, WRITE);
                NativeFile file = NativeFile.open(path)) {
            assertThat(suits(mapped)).isFalse();
            assertThat(suits(buffers.wrap(channel.map(FileChannel.MapMode.PRIVATE, 0, SIZE))))
                    .isFalse();
            long address = Pages.map(file, 0, SIZE);
            assertThat(suits(buffers.wrap(Pages.view(address, SIZE)))).isFalse();
            Pages.unmap(address, SIZE);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ofConfined", "ofShared"})
    void anArenaDoesNot(String factory) throws Exception {
        assumeTrue(Runtime.version().feature() >= 21, "arenas need JDK 21");
        Class<?> arenas = Class.forName("java.lang.foreign.Arena");
        try (AutoCloseable arena = (AutoCloseable) arenas.getMethod(factory).invoke(null)) {
            Object segment = arenas.getMethod("allocate", long.class).invoke(arena, SIZE);
            ByteBuffer bytes = (ByteBuffer) Class.forName("java.lang.foreign.MemorySegment")
                    .getMethod("asByteBuffer")
                    .invoke(segment);
            assertThat(suits(buffers.wrap(bytes))).isFalse();
            assertThat(suits(buffers.wrap(bytes.slice(8, 64).asReadOnlyBuffer())))
                    .isFalse();
        }
    }

    private static boolean suits(Buffer buffer) {
        HostBuffer memory = HostBuffer.of(buffer);
        memory.countMoved(Long.MAX_VALUE);
        return memory.addressForLibc(0, 8, false) != 0;
    }
}
