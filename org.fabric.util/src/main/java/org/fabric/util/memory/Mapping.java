package org.fabric.util.memory;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Pages;
import org.jspecify.annotations.Nullable;

/**
 * The pages behind a buffer that the library allocated or mapped. Closing the buffer frees the memory at once, but the
 * address range stays valid until no window onto it is reachable. So an access that races with the close cannot fault.
 */
final class Mapping {

    private static final long COLLECTION_STEP = 1L << 30;

    /** The bytes of mappings that are neither closed nor collected. */
    private static final AtomicLong LIVE = new AtomicLong();

    private static final AtomicLong COLLECT_AT = new AtomicLong(COLLECTION_STEP);

    private static @Nullable Cleaner cleaner;

    private final long address;
    private final long length;
    private final AtomicInteger windows = new AtomicInteger();
    private boolean counted = true;
    private boolean unmapped;

    private Mapping(long address, long length) {
        this.address = address;
        this.length = length;
    }

    /** Maps pages, and returns the buffer of {@code size} bytes that starts {@code skipped} bytes into them. */
    static HostBuffer buffer(LongSupplier mapper, long skipped, long size) {
        Cleaner collector = cleaner();
        collectIfGrown();
        Mapping mapping = new Mapping(mapper.getAsLong(), skipped + size);
        LIVE.addAndGet(mapping.length);
        return new HostBuffer(
                size, (offset, length) -> mapping.window(skipped + offset, length, collector), mapping::blank);
    }

    /** Made on demand: in a static initializer, one failure to start its thread would last for ever. */
    static synchronized Cleaner cleaner() {
        if (cleaner == null) {
            try {
                cleaner = Cleaner.create();
            } catch (OutOfMemoryError e) {
                throw new FabricException(
                        ErrorCode.NO_MEMORY, "cannot start the thread that frees buffers: " + e.getMessage(), e);
            }
        }
        return cleaner;
    }

    /**
     * The collector does not feel the weight of these pages, so dropped buffers could pile up until the host runs out.
     * Like the JDK for its direct buffers, ask for a collection, but only each time that the total has doubled.
     */
    private static void collectIfGrown() {
        long live = LIVE.get();
        long threshold = COLLECT_AT.get();
        long next = Math.max(COLLECTION_STEP, 2 * live);
        if (live > threshold && COLLECT_AT.compareAndSet(threshold, next)) {
            System.gc();
        } else if (next < threshold) {
            COLLECT_AT.compareAndSet(threshold, next);
        }
    }

    private ByteBuffer window(long offset, int size, Cleaner collector) {
        ByteBuffer window = Pages.view(address + offset, size);
        windows.incrementAndGet();
        collector.register(window, this::windowCollected);
        return window;
    }

    private synchronized void blank() {
        if (!unmapped) {
            Pages.blank(address, length);
            uncount();
        }
    }

    private synchronized void windowCollected() {
        if (windows.decrementAndGet() == 0) {
            unmapped = true;
            Pages.unmap(address, length);
            uncount();
        }
    }

    private void uncount() {
        if (counted) {
            counted = false;
            LIVE.addAndGet(-length);
        }
    }
}
