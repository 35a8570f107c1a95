package org.fabric.util.libc;

import com.kenai.jffi.MemoryIO;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** Mapping and unmapping. The caller answers for never touching a view after its pages are unmapped. */
public final class Pages {
    /** A multiple of the page size of every supported system, and so a valid alignment for file offsets. */
    public static final int ALIGNMENT = 64 * 1024;

    /** False if {@code vm.overcommit_memory} is 2 or unreadable. A first touch of shared memory may then fault. */
    public static final boolean OVERCOMMITS = overcommits();

    static final int PROT_READ = 0x1;
    static final int PROT_READ_WRITE = 0x3;
    static final int MAP_SHARED = 0x1;
    static final int MAP_PRIVATE = 0x2;
    static final int MAP_FIXED = 0x10;
    static final int MAP_ANONYMOUS = 0x20;
    static final int MAP_NORESERVE = 0x4000;
    static final int MADV_DONTNEED = 4;
    static final int MADV_REMOVE = 9;

    private Pages() {}

    /** Returns the size of this system's pages. */
    public static int size() {
        return Libc.C.getpagesize();
    }

    /** Maps zeroed private memory, and returns its address. */
    public static long allocate(long size) {
        return Errno.check(
                Libc.mmap(0, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "allocate " + size + " bytes");
    }

    /** Maps part of a file for reading and writing, and returns its address. */
    public static long map(NativeFile file, long offset, long size) {
        return Errno.check(
                Libc.mmap(0, size, PROT_READ_WRITE, MAP_SHARED, file.descriptor(), offset),
                "map " + size + " bytes of " + file);
    }

    /** Maps part of a file for reading alone, and returns its address. */
    public static long mapReadOnly(NativeFile file, long offset, long size) {
        return Errno.check(
                Libc.mmap(0, size, PROT_READ, MAP_SHARED, file.descriptor(), offset),
                "map " + size + " bytes of " + file);
    }

    /**
     * Frees the memory or file behind a range but keeps the range valid, so that a late access sees zeros and no fault.
     */
    public static void blank(long address, long size) {
        // If this fails, the pages go when they are unmapped.
        Libc.mmap(address, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    }

    /** Frees the whole pages within a direct buffer that has just been allocated. They still read as zeros. */
    public static void discard(ByteBuffer direct) {
        ByteBuffer pages = direct.alignedSlice(ALIGNMENT);
        // If this fails, as on locked memory, the pages go when the buffer does.
        Libc.C.madvise(addressOf(pages), pages.capacity(), MADV_DONTNEED);
    }

    /** Frees whole pages of a file in memory, for every process that maps it. They still read as zeros. */
    public static void discardShared(long address, long size) {
        // If this fails, as on locked memory, the pages go when the file does.
        Libc.C.madvise(address, size, MADV_REMOVE);
    }

    /**
     * Copies by libc's {@code memcpy}, between ranges that do not overlap. A fault in either crashes the JVM.
     *
     * @param owner an object whose collection would free one of them
     */
    public static void copy(long from, long to, long length, Object owner) {
        try {
            Libc.C.memcpy(to, from, length);
        } finally {
            Reference.reachabilityFence(owner);
        }
    }

    public static void unmap(long address, long size) {
        Libc.C.munmap(address, size);
    }

    /** Returns a bounds-checked, little-endian view of mapped memory. */
    public static ByteBuffer view(long address, int size) {
        return MemoryIO.getInstance().newDirectByteBuffer(address, size).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Returns the address of index 0 of a direct buffer. */
    public static long addressOf(ByteBuffer direct) {
        return MemoryIO.getInstance().getDirectBufferAddress(direct);
    }

    private static boolean overcommits() {
        try {
            return !Files.readAllLines(Path.of("/proc/sys/vm/overcommit_memory"))
                    .contains("2");
        } catch (IOException e) {
            return false;
        }
    }
}
