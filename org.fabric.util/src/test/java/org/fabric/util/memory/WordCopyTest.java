package org.fabric.util.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every length at every alignment, in each kind of memory and across the edge of a window. */
class WordCopyTest {
    private static final int AREA = 80;

    private final Random random = new Random(1);

    static Stream<Arguments> areas() {
        Buffers buffers = HostBuffers.INSTANCE;
        return Stream.of(
                Arguments.of(buffers.wrap(new byte[AREA]), 0),
                Arguments.of(buffers.wrap(ByteBuffer.allocateDirect(AREA)), 0),
                Arguments.of(buffers.wrap(ByteBuffer.allocateDirect(AREA + 3).position(3)), 0),
                Arguments.of(buffers.allocate(HostBuffer.WINDOW + AREA / 2), HostBuffer.WINDOW - AREA / 2));
    }

    @ParameterizedTest
    @MethodSource("areas")
    void outGivesTheBytesAndThenZerosToTheEndOfTheirWord(Buffer buffer, long start) {
        byte[] bytes = noise();
        buffer.put(start, bytes);
        for (int length = Long.BYTES; WordCopy.suits(length); length++) {
            for (int offset = 0; offset + length <= AREA; offset++) {
                byte[] actual = noise();
                byte[] expected = actual.clone();
                Arrays.fill(expected, Long.BYTES, Long.BYTES + ((length + 7) & -8), (byte) 0);
                System.arraycopy(bytes, offset, expected, Long.BYTES, length);

                WordCopy.out(
                        HostBuffer.of(buffer),
                        start + offset,
                        ByteBuffer.wrap(actual).order(LITTLE_ENDIAN).asLongBuffer(),
                        1,
                        length);

                assertThat(actual).as("%d bytes at %d", length, offset).isEqualTo(expected);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("areas")
    void inTouchesItsRangeAlone(Buffer buffer, long start) {
        byte[] actual = new byte[AREA];
        for (int length = 0; length <= 40; length++) {
            for (int offset = 0; offset + length <= AREA; offset++) {
                byte[] message = noise();
                byte[] expected = noise();
                buffer.put(start, expected);
                System.arraycopy(message, 3, expected, offset, length);

                WordCopy.in(ByteBuffer.wrap(message), 3, HostBuffer.of(buffer), start + offset, length);

                buffer.get(start, actual);
                assertThat(actual).as("%d bytes at %d", length, offset).isEqualTo(expected);
            }
        }
    }

    private byte[] noise() {
        byte[] bytes = new byte[AREA];
        random.nextBytes(bytes);
        return bytes;
    }
}
