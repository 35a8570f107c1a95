package org.fabric.util.memory;

import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.OwnMemory;
import org.jspecify.annotations.Nullable;

/** What is behind a buffer whose copies can fail: a file can be truncated, an arena closed, and a device can fail. */
sealed interface Backing {
    /** Returns what is behind wrapped memory, or null if that cannot vanish. */
    static @Nullable Backing of(ByteBuffer wrapped) {
        if (!(wrapped instanceof MappedByteBuffer direct) || direct.capacity() == 0) {
            return null;
        }
        if (ForeignFile.isBehind(direct)) {
            return new ForeignFile();
        }
        return Arenas.mayOwn(direct) ? new Arena() : null;
    }

    /** Returns why the buffer's bytes before {@code end} are not all there, or null if they are. */
    @Nullable
    String damage(HostBuffer buffer, long end);

    /** Returns whether touching vanished memory raises a signal, and not an exception. */
    default boolean isFile() {
        return true;
    }

    /** Returns whether the processor must never copy it plainly, so that even a small message needs an operation. */
    default boolean needsOperation() {
        return isFile();
    }

    /** The memory of a device. */
    record OnDevice(DeviceRange range) implements Backing {
        @Override
        public @Nullable String damage(HostBuffer buffer, long end) {
            return range.damage();
        }

        @Override
        public boolean isFile() {
            return false;
        }

        @Override
        public boolean needsOperation() {
            return true;
        }
    }

    /** A file that the library has mapped. Only its size shows a truncation within a page, so it stays open. */
    final class OpenFile implements Backing {
        private final NativeFile file;
        private final long start;
        private boolean closed;

        OpenFile(NativeFile file, long start) {
            this.file = file;
            this.start = start;
        }

        @Override
        public synchronized @Nullable String damage(HostBuffer buffer, long end) {
            long size = closed ? Long.MAX_VALUE : file.size();
            return size >= start + end ? null : "the mapped file " + file + " has been truncated to " + size + " bytes";
        }

        synchronized void close() {
            closed = true;
            file.close();
        }
    }

    /** A file that the application has mapped. A truncation takes away its last pages first. */
    record ForeignFile() implements Backing {
        /** Every direct buffer is a {@link MappedByteBuffer}, but only one with a file checks this range. */
        static boolean isBehind(MappedByteBuffer direct) {
            try {
                direct.force(-1, 0);
                return false;
            } catch (IndexOutOfBoundsException e) {
                return true;
            }
        }

        @Override
        public @Nullable String damage(HostBuffer buffer, long end) {
            return OwnMemory.faults(buffer.address() + end - 1)
                    ? "the mapped file has been truncated or unmapped"
                    : null;
        }
    }

    /** The memory of an {@linkplain Arenas arena}. */
    record Arena() implements Backing {
        /** Only its own thread can tell whether a confined arena is closed. */
        @Override
        public @Nullable String damage(HostBuffer buffer, long end) {
            try {
                buffer.window(0).get(0);
                return null;
            } catch (RuntimeException e) {
                return GuardedCopy.isWrongThread(e) ? null : GuardedCopy.ARENA_CLOSED;
            }
        }

        @Override
        public boolean isFile() {
            return false;
        }
    }
}
