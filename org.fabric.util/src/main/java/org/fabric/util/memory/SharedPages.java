package org.fabric.util.memory;

import java.util.BitSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.fabric.api.FabricException;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The file behind an allocated buffer, which another process on this host can map for reading. Each costs a descriptor, so only a
 * few large buffers of a process have one.
 */
@Internal
public final class SharedPages {
    /** How many can exist at once. */
    public static final int SLOTS = 64;

    /** The size of the largest. */
    public static final int MAX_SIZE = 1 << 30;

    private static final int MIN_SIZE = 64 << 10;
    private static final BitSet TAKEN = new BitSet();
    private static long made;

    private final NativeFile file;
    private final int slot;
    private final long serial;
    private final Set<Exporter> exporters = ConcurrentHashMap.newKeySet();
    private boolean sealed;

    /** One that has passed the file on. */
    public interface Exporter {
        /** Has the other process unmap it, since its memory is not freed before then. Any thread may call it. */
        void recall(SharedPages pages);
    }

    private SharedPages(NativeFile file, int slot, long serial) {
        this.file = file;
        this.slot = slot;
        this.serial = serial;
    }

    /** Returns null if a buffer of this size must do without. */
    static synchronized @Nullable SharedPages tryCreate(long size) {
        int slot = TAKEN.nextClearBit(0);
        if (size < MIN_SIZE || size > MAX_SIZE || slot == SLOTS || !Pages.OVERCOMMITS) {
            return null;
        }
        try {
            SharedPages pages = new SharedPages(NativeFile.sealedMemory("fabric-buffer", size, 1), slot, ++made);
            TAKEN.set(slot);
            return pages;
        } catch (FabricException e) {
            return null;
        }
    }

    /** Returns the file, which is open for as long as an operation holds the buffer. */
    public NativeFile file() {
        return file;
    }

    /** Prepares to pass the file on. Returns false if whoever gets it could not be kept from changing it. */
    public synchronized boolean exportBy(Exporter exporter) {
        sealed = sealed || file.sealAgainstWrites();
        if (sealed) {
            exporters.add(exporter);
        }
        return sealed;
    }

    /** Forgets a exporter that has closed. */
    public void forget(Exporter exporter) {
        exporters.remove(exporter);
    }

    /** Returns a number below {@link #SLOTS} that no other has now. */
    public int slot() {
        return slot;
    }

    /** Returns a positive number that no other in this process ever has. */
    public long serial() {
        return serial;
    }

    void free() {
        exporters.forEach(exporter -> exporter.recall(this));
        exporters.clear();
        file.close();
        synchronized (SharedPages.class) {
            TAKEN.clear(slot);
        }
    }
}
