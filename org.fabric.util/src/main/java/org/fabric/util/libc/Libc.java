package org.fabric.util.libc;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.LastError;
import com.kenai.jffi.Library;
import com.kenai.jffi.Type;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.util.Collections;
import jnr.ffi.LibraryLoader;
import jnr.ffi.annotations.IgnoreError;

/**
 * The C library. Pointers are plain numbers, so that no call on the data path allocates. JNR-FFI needs glibc 2.14, so
 * what is newer is called by its system call's number, or is optional.
 */
public final class Libc {
    private static final String SONAME = "libc.so.6";
    static final int RLIMIT_NOFILE = 7;
    static final int RLIMIT_MEMLOCK = 8;
    static final int F_SETFL = 4;
    static final int O_NONBLOCK = 0x800;

    public static final boolean X86_64 = "amd64".equals(System.getProperty("os.arch"));
    static final int SYS_GETRANDOM = X86_64 ? 318 : 278;
    static final int SYS_MEMFD_CREATE = X86_64 ? 319 : 279;

    static final Calls C = LibraryLoader.create(Calls.class)
            .map("epollCreate1", "epoll_create1")
            .map("epollCtl", "epoll_ctl")
            .map("epollWait", "epoll_wait")
            .map("timerfdCreate", "timerfd_create")
            .map("timerfdSettime", "timerfd_settime")
            .failImmediately()
            .load(SONAME);

    // JNR-FFI's x86-64 stubs pass garbage as a sixth argument, so these two go through the layer below it.
    private static final Library LIBRARY = Library.getCachedInstance(SONAME, Library.LAZY | Library.LOCAL);
    private static final long MMAP = LIBRARY.getSymbolAddress("mmap");
    private static final long PROCESS_VM_READV = LIBRARY.getSymbolAddress("process_vm_readv");
    private static final CallContext SIX_WORDS = CallContext.getCallContext(
            Type.SINT64, Collections.nCopies(6, Type.SINT64).toArray(Type[]::new), CallingConvention.DEFAULT, true);

    private Libc() {}

    /** Links the library, or throws a {@link LinkageError} for ever. */
    static void link() {
        errno();
    }

    /** Returns the effective user of this process. */
    public static int userId() {
        return C.geteuid();
    }

    /** Returns the name of this host, without looking it up. */
    public static String hostName() {
        byte[] name = new byte[256];
        Errno.check(C.gethostname(name, name.length), "get the host's name");
        return new String(name, StandardCharsets.UTF_8).replaceFirst("(?s)\0.*", "");
    }

    /** Returns an unpredictable number that is not zero. */
    public static long random() {
        ByteBuffer value = ByteBuffer.allocate(Long.BYTES);
        while (value.getLong(0) == 0) {
            // The JDK's generator is slow to start and opens files, so it serves only where the kernel refuses.
            if (C.syscall(SYS_GETRANDOM, value.array(), Long.BYTES, 0) != Long.BYTES) {
                new SecureRandom().nextBytes(value.array());
            }
        }
        return value.getLong(0);
    }

    /** Closes a descriptor. Linux frees it whatever the call reports. */
    public static void close(int descriptor) {
        C.close(descriptor);
    }

    /** Makes reads of a descriptor that a library opened return at once. */
    public static void makeNonBlocking(int descriptor) {
        Errno.check(C.fcntl(descriptor, F_SETFL, O_NONBLOCK), "make a descriptor non-blocking");
    }

    /** Returns the bytes that this process may lock, or -1 if there is no limit. */
    public static long lockedMemoryLimit() {
        return softLimit(RLIMIT_MEMLOCK);
    }

    static long descriptorLimit() {
        return softLimit(RLIMIT_NOFILE);
    }

    private static long softLimit(int resource) {
        long[] softAndHard = new long[2];
        C.getrlimit(resource, softAndHard);
        return softAndHard[0];
    }

    static int errno() {
        return LastError.getInstance().get();
    }

    /** Calls a function of six arguments, of any library, and keeps its errno. JNR-FFI's stubs would spoil the last. */
    public static long callWithSix(long function, long a, long b, long c, long d, long e, long f) {
        return Invoker.getInstance().invokeN6(SIX_WORDS, function, a, b, c, d, e, f);
    }

    static long mmap(long address, long length, int protection, int flags, int descriptor, long offset) {
        return callWithSix(MMAP, address, length, protection, flags, descriptor, offset);
    }

    static int memfdCreate(String name, int flags) {
        return (int) C.syscall(SYS_MEMFD_CREATE, (name + "\0").getBytes(StandardCharsets.US_ASCII), flags, 0);
    }

    /** Returns the bytes that were copied, or the negated error. glibc has the function from 2.15 on. */
    static long processVmReadv(int process, long local, int localCount, long remote, int remoteCount) {
        if (PROCESS_VM_READV == 0) {
            return -Errno.ENOSYS;
        }
        return Errno.orNegated(callWithSix(PROCESS_VM_READV, process, local, localCount, remote, remoteCount, 0));
    }

    /**
     * The functions of up to five arguments. It is public only because JNR-FFI implements it in another class loader.
     */
    public interface Calls {
        int open(byte[] path, int flags, int mode);

        int close(int descriptor);

        long read(int descriptor, long buffer, long length);

        long write(int descriptor, long buffer, long length);

        long pwrite(int descriptor, byte[] bytes, long length, long offset);

        long pread(int descriptor, byte[] bytes, long length, long offset);

        long lseek(int descriptor, long offset, int whence);

        int flock(int descriptor, int operation);

        int fcntl(int descriptor, int command, long argument);

        int ioctl(int descriptor, long request, int[] value);

        int fstatfs(int descriptor, long[] statfs);

        int ftruncate(int descriptor, long length);

        int fallocate(int descriptor, int mode, long offset, long length);

        @IgnoreError
        void memcpy(long to, long from, long length);

        int getpagesize();

        int munmap(long address, long length);

        int madvise(long address, long length, int advice);

        int socket(int domain, int type, int protocol);

        int bind(int socket, byte[] address, int length);

        int listen(int socket, int backlog);

        int accept4(int socket, long address, long length, int flags);

        int getsockname(int socket, byte[] address, int[] length);

        int getpeername(int socket, byte[] address, int[] length);

        int setsockopt(int socket, int level, int name, int[] value, int length);

        int setsockopt(int socket, int level, int name, long value, int length);

        int getsockopt(int socket, int level, int name, long value, long length);

        int connect(int socket, byte[] address, int length);

        int getsockopt(int socket, int level, int name, int[] value, int[] length);

        long send(int socket, long buffer, long length, int flags);

        long recv(int socket, long buffer, long length, int flags);

        long send(int socket, byte[] bytes, long length, int flags);

        long recv(int socket, byte[] bytes, long length, int flags);

        long sendmsg(int socket, long message, int flags);

        long recvmsg(int socket, long message, int flags);

        int epollCreate1(int flags);

        int epollCtl(int epoll, int operation, int descriptor, long event);

        int epollWait(int epoll, long events, int maxEvents, int timeoutMillis);

        int eventfd(int initial, int flags);

        int timerfdCreate(int clock, int flags);

        int timerfdSettime(int timer, int flags, long setting, long former);

        int ppoll(long descriptors, long count, long timeout, long signalMask);

        int shutdown(int socket, int how);

        int geteuid();

        int gethostname(byte[] name, long length);

        int getrlimit(int resource, long[] limits);

        long syscall(long number, long first, long second, long third);

        long syscall(long number, byte[] first, long second, long third);

        String strerror(int errno);
    }
}
