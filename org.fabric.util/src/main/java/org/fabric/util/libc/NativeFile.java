package org.fabric.util.libc;

import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * An open file by its descriptor, for what the JDK's channels cannot do: seals, {@code flock}, passing and large maps.
 */
public final class NativeFile implements AutoCloseable {
    static final int O_RDONLY = 0;
    static final int O_RDWR = 0x2;
    static final int O_CREAT = 0x40;
    static final int O_CLOEXEC = 0x80000;
    static final int MFD_CLOEXEC_SEALABLE = 0x3;
    static final int F_ADD_SEALS = 1033;
    static final int F_GET_SEALS = 1034;
    static final int F_SEAL_SEAL = 0x1;
    static final int F_SEAL_SHRINK = 0x2;
    static final int F_SEAL_GROW = 0x4;
    static final int F_SEAL_FUTURE_WRITE = 0x10;
    static final int LOCK_EXCLUSIVE_NOW = 0x6;
    static final int SEEK_END = 2;
    static final int STATFS_SIZE = 120;
    static final long HUGETLBFS_MAGIC = 0x958458f6L;
    private static final int OWNER_ONLY = 0x180;

    private final String name;
    private int descriptor;

    NativeFile(int descriptor, String name) {
        this.descriptor = descriptor;
        this.name = name;
    }

    /** Opens an existing file for reading and writing. */
    public static NativeFile open(Path path) {
        return open(path, O_RDWR);
    }

    /** Opens an existing file for reading. It does not wait for a writer if the file turns out to be a pipe. */
    public static NativeFile openReadOnly(Path path) {
        return open(path, O_RDONLY | Libc.O_NONBLOCK);
    }

    private static NativeFile open(Path path, int flags) {
        int descriptor = Libc.C.open(terminated(path), flags | O_CLOEXEC, OWNER_ONLY);
        return new NativeFile(Errno.check(descriptor, "open " + path), path.toString());
    }

    /** Opens a file for reading and writing, and creates it for its owner alone if it is missing. */
    public static NativeFile openOrCreate(Path path) {
        return open(path, O_RDWR | O_CREAT);
    }

    /**
     * Creates a nameless file in memory whose size can never change, so that whoever maps it cannot be made to fault.
     *
     * @param committed how many of its first bytes get their pages now, where a lack of memory is still an error
     */
    public static NativeFile sealedMemory(String label, long size, long committed) {
        String action = "create " + size + " bytes of shared memory";
        NativeFile file =
                new NativeFile(Errno.check(Libc.memfdCreate(label, MFD_CLOEXEC_SEALABLE), action), "shared memory");
        try {
            Errno.check(Libc.C.ftruncate(file.descriptor, size), action);
            long result;
            do {
                result = Errno.orNegated(Libc.C.fallocate(file.descriptor, 0, 0, committed));
            } while (result == -Errno.EINTR);
            if (result < 0) {
                throw Errno.exception((int) -result, action);
            }
            Errno.check(Libc.C.fcntl(file.descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW), action);
            return file;
        } catch (FabricException e) {
            file.close();
            throw e;
        }
    }

    /** Throws if {@link #sealedMemory} can never work in this process. A passing shortage is not such a case. */
    public static void requireSealedMemory() {
        int result = (int) Errno.orNegated(Libc.memfdCreate("fabric-probe", MFD_CLOEXEC_SEALABLE));
        if (result >= 0) {
            Libc.close(result);
        } else if (result == -Errno.EPERM || result == -Errno.ENOSYS) {
            throw new FabricException(
                    ErrorCode.NO_DEVICE,
                    "cannot call memfd_create: " + Errno.text(-result)
                            + "; it needs Linux 3.17, and a seccomp profile that allows it");
        }
    }

    /** Returns a path as the kernel takes it, in the encoding that the JDK uses for file names. */
    static byte[] terminated(Path path) {
        return (path + "\0").getBytes(Charset.forName(System.getProperty("native.encoding", "UTF-8")));
    }

    /** Returns whether the file is sealed against shrinking, and has ordinary pages. A hole among huge ones may find none to fill it. */
    public boolean cannotFault() {
        int seals = Libc.C.fcntl(descriptor, F_GET_SEALS, 0);
        long[] statfs = new long[STATFS_SIZE / Long.BYTES];
        return seals >= 0
                && (seals & F_SEAL_SHRINK) != 0
                && Libc.C.fstatfs(descriptor, statfs) == 0
                && statfs[0] != HUGETLBFS_MAGIC;
    }

    /**
     * Makes a file from {@link #sealedMemory} unchangeable for good, but through the mappings that it has now. Returns
     * false where the kernel cannot, as before Linux 5.1.
     */
    public boolean sealAgainstWrites() {
        return Libc.C.fcntl(descriptor, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SEAL) == 0;
    }

    public long size() {
        long size = Errno.orNegated(Libc.C.lseek(descriptor, 0, SEEK_END));
        if (size < 0) {
            throw Errno.exception((int) -size, "get the size of " + name);
        }
        return size;
    }

    /**
     * Takes the file's exclusive lock if it is free. The kernel drops it when the file is closed or the process dies.
     */
    public boolean tryLock() {
        long result = Errno.orNegated(Libc.C.flock(descriptor, LOCK_EXCLUSIVE_NOW));
        if (result < 0 && result != -Errno.EAGAIN) {
            throw Errno.exception((int) -result, "lock " + name);
        }
        return result == 0;
    }

    /** Returns the first bytes of the file, up to a limit. */
    public byte[] read(int limit) {
        byte[] bytes = new byte[limit];
        return Arrays.copyOf(bytes, (int) Errno.check(Libc.C.pread(descriptor, bytes, limit, 0), "read " + name));
    }

    /** Overwrites the first bytes of the file. */
    public void write(byte[] bytes) {
        if (Errno.check(Libc.C.pwrite(descriptor, bytes, bytes.length, 0), "write " + name) < bytes.length) {
            throw new FabricException(ErrorCode.NO_SPACE, "cannot write " + bytes.length + " bytes to " + name);
        }
    }

    public int descriptor() {
        return descriptor;
    }

    @Override
    public void close() {
        if (descriptor >= 0) {
            Libc.close(descriptor);
            descriptor = -1;
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
