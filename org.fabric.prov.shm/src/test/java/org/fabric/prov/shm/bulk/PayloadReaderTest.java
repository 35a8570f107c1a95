package org.fabric.prov.shm.bulk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.util.Random;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.UserMemory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PayloadReaderTest {
    private static final int COPIES = 20_000;
    private static final int SIZE = 64 << 10;

    private final NativeFile file = Segment.createFile();
    private final Segment segment = Segment.map(file);
    private long readings;
    private long byJdk;

    @AfterEach
    void close() {
        segment.unmap();
        file.close();
    }

    /** A timed copy costs 1,000 ns, and the JDK's so much more. */
    @ParameterizedTest
    @CsvSource({"true, 300, 0", "true, -300, 20000", "false, 300, 20000"})
    void bytesLandInPlaceByTheFasterCopyThatIsSafe(boolean direct, long jdkAdds, long expectedByJdk) {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        Random random = new Random(1);
        byte[] text = new byte[SIZE];
        random.nextBytes(text);
        segment.memory().put(Segment.BULK.start(), text);
        ByteBuffer bytes = direct ? ByteBuffer.allocateDirect(SIZE) : ByteBuffer.allocate(SIZE);
        UserMemory target = new Watched(HostBuffer.of(HostBuffers.INSTANCE.wrap(bytes)));
        target.countMoved(Long.MAX_VALUE);
        PayloadReader reader = new PayloadReader(() -> 1000 * readings++ + byJdk * jdkAdds);
        for (int i = 0; i < COPIES; i++) {
            int length = SIZE / 2 - random.nextInt(1000);
            int from = random.nextInt(SIZE / 2);
            int to = 1 + random.nextInt(SIZE / 2 - 1);
            bytes.put(to - 1, (byte) 7).put(to + length, (byte) 7);

            reader.copy(segment.mapping(), Segment.BULK.start() + from, target, to, length);

            assertThat(bytes.slice(to, length).mismatch(ByteBuffer.wrap(text, from, length)))
                    .isEqualTo(-1);
            assertThat(new byte[] {bytes.get(to - 1), bytes.get(to + length)}).containsOnly(7);
        }
        assertThat(byJdk).isCloseTo(expectedByJdk, within(direct ? COPIES / 5L : 0));
    }

    private final class Watched implements UserMemory {
        private final HostBuffer buffer;

        Watched(HostBuffer buffer) {
            this.buffer = buffer;
        }

        @Override
        public void copyTo(long position, ByteBuffer to, int index, int count) {
            throw new AssertionError("a reader only writes");
        }

        @Override
        public void copyFrom(long position, ByteBuffer from, int index, int count) {
            byJdk++;
            buffer.copyFrom(position, from, index, count);
        }

        @Override
        public void countMoved(long bytes) {
            buffer.countMoved(bytes);
        }

        @Override
        public long addressForLibc(long position, int count, boolean write) {
            return buffer.addressForLibc(position, count, write);
        }
    }
}
