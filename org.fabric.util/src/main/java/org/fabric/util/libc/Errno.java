package org.fabric.util.libc;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/** Linux's error numbers, and their translation into errors that say what to do. */
public final class Errno {
    public static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int EINTR = 4;
    public static final int EAGAIN = 11;
    public static final int ENOMEM = 12;
    public static final int EFAULT = 14;
    public static final int ENFILE = 23;
    public static final int EMFILE = 24;
    public static final int ENOSPC = 28;
    public static final int EPIPE = 32;
    public static final int ENOSYS = 38;
    public static final int EOPNOTSUPP = 95;
    public static final int EADDRINUSE = 98;
    public static final int ECONNRESET = 104;
    public static final int ENOBUFS = 105;
    public static final int ETOOMANYREFS = 109;
    public static final int ETIMEDOUT = 110;
    public static final int ECONNREFUSED = 111;
    public static final int EHOSTUNREACH = 113;
    public static final int EINPROGRESS = 115;

    private Errno() {}

    /** Returns the C library's text for a number. */
    public static String text(int errno) {
        return Libc.C.strerror(errno);
    }

    /** Returns the error for a failed {@code action}, which completes the sentence "cannot ...". */
    public static FabricException exception(int errno, String action) {
        String message = "cannot " + action + ": " + text(errno);
        return switch (errno) {
            case EMFILE, ETOOMANYREFS ->
                new FabricException(
                        ErrorCode.TOO_MANY_FILES,
                        message + "; this process may have " + Libc.descriptorLimit()
                                + " descriptors open (raise ulimit -n)");
            case ENFILE -> new FabricException(ErrorCode.TOO_MANY_FILES, message + " (raise the sysctl fs.file-max)");
            case ENOMEM ->
                new FabricException(
                        ErrorCode.NO_MEMORY,
                        message + " (check the memory limit, ulimit -v and the sysctl vm.max_map_count)");
            default ->
                new FabricException(
                        ErrorCode.of(errno) == ErrorCode.OTHER ? ErrorCode.IO_ERROR : ErrorCode.of(errno), message);
        };
    }

    static int check(int result, String action) {
        return (int) check((long) result, action);
    }

    static long check(long result, String action) {
        if (result == -1) {
            throw exception(Libc.errno(), action);
        }
        return result;
    }

    /** Returns a call's result, or its error number negated. */
    static long orNegated(long result) {
        return result == -1 ? -Libc.errno() : result;
    }
}
