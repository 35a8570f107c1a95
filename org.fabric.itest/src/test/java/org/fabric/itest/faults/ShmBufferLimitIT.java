package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.management.BufferPoolMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Entries;
import org.fabric.util.memory.HostBuffers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The default limit on allocated buffers, in children whose young generation is too large to fill by itself. */
class ShmBufferLimitIT {
    private static final int MIB = 1 << 20;
    private static final int LIMIT = 128 * MIB;

    @RegisterExtension
    final Stage stage = new Stage();

    @ParameterizedTest
    @ValueSource(ints = {32 << 10, 5 * MIB, 100 * MIB})
    void droppedBuffersMakeRoomForOthers(int size) throws Exception {
        inChild(() -> {
            Buffers buffers = buffers();
            for (long total = 0; total < 3L * LIMIT; total += size) {
                buffers.allocate(size);
                assertThat(HostBuffers.allocatedBytes()).isLessThanOrEqualTo(LIMIT);
            }
        });
    }

    @Test
    void soDoesOneThatWasKeptUntilItWasOld() throws Exception {
        inChild(() -> {
            Buffers buffers = buffers();
            List<Buffer> kept = new ArrayList<>(List.of(buffers.allocate(120 * MIB)));
            System.gc();
            kept.clear();
            assertThat(ByteBuffer.allocateDirect(100 * MIB).capacity()).isEqualTo(100 * MIB);
            assertThat(buffers.allocate(60 * MIB).size()).isEqualTo(60 * MIB);
        });
    }

    @Test
    void aClosedBufferMakesRoomWithoutACollection() throws Exception {
        inChild(() -> {
            Buffers buffers = buffers();
            long before = collections();
            List<Buffer> closed = new ArrayList<>();
            for (int size = 60 * MIB; size < 125 * MIB; size += 7 * MIB) {
                try (Buffer buffer = buffers.allocate(size)) {
                    closed.add(buffer);
                }
                assertThat(HostBuffers.allocatedBytes()).isZero();
            }
            assertThat(collections()).isEqualTo(before);
        });
    }

    @Test
    void openBuffersReachTheLimitAndTheirBallastTakesNoMemory() throws Exception {
        inChild(() -> {
            Buffers buffers = buffers();
            long direct = directMemory();
            List<Buffer> open = new ArrayList<>(List.of(buffers.allocate(LIMIT / 2)));
            assertThat(directMemory()).as("direct memory at half of the limit").isEqualTo(direct);

            long resident = Footprint.status(Path.of("/proc/self"), "RssAnon") << 10;
            assertThatThrownBy(() -> {
                        while (open.size() < 1000) {
                            open.add(buffers.allocate(MIB));
                        }
                    })
                    .isInstanceOf(FabricException.class)
                    .hasMessageContaining("FI_BUFFER_LIMIT");
            assertThat(HostBuffers.allocatedBytes()).isBetween(LIMIT - 4L * MIB, (long) LIMIT);
            assertThat((Footprint.status(Path.of("/proc/self"), "RssAnon") << 10) - resident)
                    .isLessThan(LIMIT / 2);

            open.remove(0).close();
            assertThat(buffers.allocate(LIMIT / 2).size()).isEqualTo(LIMIT / 2);
        });
    }

    private void inChild(Script script) throws Exception {
        ChildJvm child =
                script.start(stage.child().options("-XX:MaxDirectMemorySize=" + LIMIT, "-Xms256m", "-Xmn200m"));
        assertThat(child.awaitExit()).as(child::output).isZero();
    }

    private static Buffers buffers() {
        Info info = Entry.shm().info();
        return Entries.REGISTRY.openFabric(info).openDomain(info).buffers();
    }

    private static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .mapToLong(GarbageCollectorMXBean::getCollectionCount)
                .sum();
    }

    private static long directMemory() {
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(BufferPoolMXBean::getTotalCapacity)
                .sum();
    }
}
