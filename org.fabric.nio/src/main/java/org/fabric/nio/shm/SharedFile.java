package org.fabric.nio.shm;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.util.HashSet;
import java.util.Set;
import org.fabric.nio.loop.EventLoop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A sparse file in memory that two processes map, by means of the JDK alone. Three rules follow from that:
 *
 * <ul>
 *   <li>A page is {@linkplain #reserve reserved} before it is touched, since a touch faults if the file system is full.
 *   <li>Pages can be freed only from the end, and only while the descriptor is open.
 *   <li>The mapping lasts until {@link #bytes} is collected.
 * </ul>
 *
 * Once it is mapped, it makes no call that an interrupt could end, as that would close the descriptor.
 */
final class SharedFile implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(SharedFile.class);
    private static final byte[] ZEROS = new byte[BlockPool.BLOCK];

    /** The JVM dies if a process has Linux's default limit of 65,530. */
    private static final int MAX_MAPPINGS = 32_768;

    private static final Set<Reference<?>> MAPPINGS = new HashSet<>();
    private static final ReferenceQueue<ByteBuffer> COLLECTED = new ReferenceQueue<>();

    final File path;
    final ByteBuffer bytes;

    private final RandomAccessFile file;
    private @Nullable FileLock lock;

    private SharedFile(File path, int size, boolean creates, int reserved) throws IOException {
        this.path = path;
        file = new RandomAccessFile(path, "rw");
        try {
            if (creates) {
                file.setLength(size);
                reserve(0, reserved);
            } else if (file.length() != size) {
                throw new IOException(path + " has gone, is in another /dev/shm, or does not have " + size + " bytes");
            }
            bytes = map(file.getChannel(), size);
        } catch (IOException e) {
            path.delete();
            file.close();
            throw e;
        }
    }

    static SharedFile create(File path, int size, int reserved) throws IOException {
        return new SharedFile(path, size, true, reserved);
    }

    static SharedFile attach(File path, int size) throws IOException {
        SharedFile attached = new SharedFile(path, size, false, 0);
        path.delete();
        return attached;
    }

    private static ByteBuffer map(FileChannel channel, int size) throws IOException {
        synchronized (MAPPINGS) {
            for (Reference<?> gone; (gone = COLLECTED.poll()) != null; ) {
                MAPPINGS.remove(gone);
            }
            if (MAPPINGS.size() >= MAX_MAPPINGS) {
                throw new IOException(MAX_MAPPINGS + " pieces of it are open, or not yet collected");
            }
            ByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, size);
            MAPPINGS.add(new PhantomReference<>(mapped, COLLECTED));
            return mapped;
        }
    }

    /** Gives pages to at most a block, and zeroes it. */
    synchronized void reserve(int offset, int length) throws IOException {
        file.seek(offset);
        file.write(ZEROS, 0, length);
    }

    /** Frees the pages from an offset on. The size is restored, so that a corrupt offset reads zeros and does not fault. */
    synchronized void freeFrom(int offset) {
        try {
            file.setLength(offset);
            file.setLength(bytes.capacity());
        } catch (IOException e) {
            LOG.debug("The pages of {} stay until it is unmapped", path, e);
        }
    }

    /** Takes the file's lock, which the kernel releases if this process dies. Returns false if it cannot. */
    synchronized boolean tryLock() {
        try {
            lock = file.getChannel().tryLock();
            return lock != null;
        } catch (IOException | OverlappingFileLockException heldInThisJvm) {
            return false;
        }
    }

    synchronized void unlock() {
        try {
            if (lock != null) {
                lock.release();
            }
        } catch (IOException e) {
            LOG.debug("The lock of {} stays until it is closed", path, e);
        }
        lock = null;
    }

    /** Closes the descriptor. The name and the mapping stay. */
    @Override
    public synchronized void close() {
        EventLoop.discard(file);
    }
}
