package org.fabric.util.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.util.verbs.RegistrationCache.Use.SINK;
import static org.fabric.util.verbs.RegistrationCache.Use.SOURCE;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.fabric.api.Buffer;
import org.fabric.api.FabricException;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.transfer.IntrusiveList;
import org.junit.jupiter.api.Test;

class RegistrationCacheTest {
    private final Buffer buffer = HostBuffers.INSTANCE.wrap(ByteBuffer.allocateDirect(100));

    @Test
    void hitAllocatesNothing() {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        try (Bench bench = new Bench(4, 1000)) {
            bench.acquire(buffer, 0, 100, SINK).release();
            long allocated = -1;
            for (int round = 0; round < 20 && allocated != 0; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int offset = 0; offset < 100; offset++) {
                    bench.acquire(buffer, offset, 1, SOURCE).release();
                }
                allocated = threads.getCurrentThreadAllocatedBytes() - before;
            }
            assertThat(allocated).isZero();
            assertThat(bench.keys()).containsExactly(1);
        }
    }

    @Test
    void dependentsOfAPinGoBeforeItsRegistrationDoes() {
        try (Bench bench = new Bench(4, 1000)) {
            List<List<Integer>> keysSeen = new ArrayList<>();
            Pin pin = bench.acquire(buffer, 0, 100, SINK);
            IntrusiveList.Node<Runnable> withdrawn = new IntrusiveList.Node<>(() -> keysSeen.add(List.of()));
            pin.beforeDrop(withdrawn);
            pin.beforeDrop(new IntrusiveList.Node<>(() -> keysSeen.add(bench.keys())));
            withdrawn.unlink();

            buffer.close();

            assertThat(keysSeen).containsExactly(List.of(1));
            assertThat(bench.keys()).isEmpty();
        }
    }

    @Test
    void statisticsCountWhatIsPinned() {
        try (Bench bench = new Bench(4, 1000)) {
            bench.acquire(buffer, 0, 10, SINK).release();
            bench.acquire(buffer, 5, 20, SINK).release();
            bench.acquire(buffer, 6, 2, SINK).release();
            Map<String, Long> numbers = new HashMap<>();
            bench.cache.statistics(numbers::put);
            assertThat(numbers)
                    .isEqualTo(Map.of(
                            "cache.entries", 2L, "cache.pinned_bytes", 30L, "cache.hits", 1L, "cache.misses", 2L));
        }
    }

    @Test
    void refusalCostsTheIdleEntriesButNotThoseInUse() {
        try (Bench bench = new Bench(4, 1000)) {
            bench.lockable = 50;
            bench.acquire(buffer, 0, 20, SINK);
            bench.acquire(buffer, 20, 20, SINK).release();
            bench.acquire(buffer, 40, 20, SINK).release();
            assertThat(bench.keys()).containsExactly(1, 3);

            bench.cache.register(0, 30, Set.of()).close();
            assertThatThrownBy(() -> bench.acquire(buffer, 60, 40, SINK)).hasMessage("beyond the limit");
            assertThat(bench.keys()).containsExactly(1);
        }
    }

    @Test
    void misuseIsRefused() {
        try (Bench bench = new Bench(4, 1000)) {
            Buffer heap = HostBuffers.INSTANCE.wrap(new byte[8]);
            assertThatThrownBy(() -> bench.acquire(heap, 0, 8, SOURCE))
                    .isInstanceOf(FabricException.class)
                    .hasMessageContaining("heap");
            assertThatThrownBy(() -> bench.acquire(buffer, 0, 0, SOURCE)).hasMessageContaining("0 bytes");
            Pin pin = bench.acquire(buffer, 0, 8, SOURCE);
            pin.release();
            assertThatIllegalStateException().isThrownBy(pin::release);
        }
    }

    @Test
    void droppedBufferIsUnpinnedAndOnlyThenFreed() throws InterruptedException {
        try (Bench bench = new Bench(4, 1 << 20)) {
            HostBuffer dropped = (HostBuffer) HostBuffers.INSTANCE.allocate(4096);
            Reference<Object> memory = new WeakReference<>(dropped.memory());
            Reference<Object> wrapper = new WeakReference<>(dropped);
            Pin pin = bench.acquire(dropped, 0, 4096, SINK);
            dropped = null;
            System.gc();
            assertThat(wrapper.refersTo(null)).as("collected while in use").isFalse();

            pin.release();
            pin = null;
            // This thread holds the lock, so the entry stays.
            collectUntil(() -> wrapper.refersTo(null));
            System.gc();
            assertThat(bench.keys()).containsExactly(1);
            assertThat(memory.refersTo(null)).as("freed while registered").isFalse();

            bench.engine.unlock();
            collectUntil(() -> memory.refersTo(null));
            bench.engine.lock();
            assertThat(bench.keys()).isEmpty();
        }
    }

    private static void collectUntil(BooleanSupplier done) throws InterruptedException {
        while (!done.getAsBoolean()) {
            System.gc();
            Thread.sleep(10);
        }
    }
}
