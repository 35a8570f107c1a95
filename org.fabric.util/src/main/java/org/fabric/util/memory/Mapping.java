package org.fabric.util.memory;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.jspecify.annotations.Nullable;

/**
 * The pages behind a buffer that the library allocated or mapped. Closing the buffer frees the memory at once, but the
 * address range stays valid until no window onto it is reachable. So an access that races with the close cannot fault.
 */
final class Mapping {
    private static @Nullable Cleaner cleaner;

    private final long address;
    private final long length;
    private final boolean readOnly;
    private final @Nullable SharedPages shared;
    private final Runnable onRelease;
    private final AtomicInteger windows = new AtomicInteger();
    private boolean released;
    private boolean unmapped;

    private Mapping(long address, long length, boolean readOnly, @Nullable SharedPages shared, Runnable onRelease) {
        this.readOnly = readOnly;
        this.onRelease = onRelease;
        this.address = address;
        this.length = length;
        this.shared = shared;
    }

    /** Returns a buffer of zeroed pages, which peers on this host can map if that can be arranged. */
    static HostBuffer allocate(long size, long limit) {
        Cleaner collector = cleaner();
        Ballast ballast = Allocations.reserve(size, limit);
        int blocks = ballast.blocks();
        SharedPages shared = SharedPages.tryCreate(size);
        // The cleaner holds this action, which therefore must not refer to the ballast.
        Runnable release = () -> {
            Allocations.release(size, blocks);
            if (shared != null) {
                shared.free();
            }
        };
        try {
            long address = shared == null ? Pages.allocate(size) : Pages.map(shared.file(), 0, size);
            return new Mapping(address, size, false, shared, release)
                    .buffer(0, null, ballast, collector)
                    .trusted();
        } catch (FabricException e) {
            ballast.shrinkTo(0);
            release.run();
            throw e;
        }
    }

    /** Takes the file over, unless it throws. */
    static HostBuffer map(NativeFile file, long offset, long size, boolean readOnly) {
        Cleaner collector = cleaner();
        long skipped = offset % Pages.ALIGNMENT;
        Backing.OpenFile backing = new Backing.OpenFile(file, offset);
        long length = skipped + size;
        long address = readOnly
                ? Pages.mapReadOnly(file, offset - skipped, length)
                : Pages.map(file, offset - skipped, length);
        return new Mapping(address, length, readOnly, null, backing::close)
                .buffer(skipped, backing, new Ballast(), collector);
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

    private HostBuffer buffer(long skipped, @Nullable Backing backing, Ballast ballast, Cleaner collector) {
        return new HostBuffer(
                length - skipped, (offset, size) -> window(skipped + offset, size, collector), shared, backing, () -> {
                    ballast.shrinkTo(0);
                    blank();
                });
    }

    private ByteBuffer window(long offset, int size, Cleaner collector) {
        ByteBuffer window = Pages.view(address + offset, size);
        windows.incrementAndGet();
        collector.register(window, this::windowCollected);
        return readOnly ? window.asReadOnlyBuffer().order(window.order()) : window;
    }

    private synchronized void blank() {
        if (!unmapped) {
            Pages.blank(address, length);
            release();
        }
    }

    private synchronized void windowCollected() {
        if (windows.decrementAndGet() == 0) {
            unmapped = true;
            Pages.unmap(address, length);
            release();
        }
    }

    private void release() {
        if (!released) {
            released = true;
            onRelease.run();
        }
    }
}
