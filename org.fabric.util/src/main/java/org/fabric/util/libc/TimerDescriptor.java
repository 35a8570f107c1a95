package org.fabric.util.libc;

/** A descriptor that has input from a chosen time on, until it is set again. One thread may set it while another awaits it. */
public final class TimerDescriptor implements AutoCloseable {
    static final int CLOCK_MONOTONIC = 1;
    static final int ITIMERSPEC_SIZE = 32;
    static final int ITIMERSPEC_VALUE = 16;

    private static final long NANOS_PER_SECOND = 1_000_000_000;

    private final NativeBlock setting = new NativeBlock(ITIMERSPEC_SIZE + Long.BYTES);
    private final int timer =
            Errno.check(Libc.C.timerfdCreate(CLOCK_MONOTONIC, NativeFile.O_CLOEXEC), "create a timer descriptor");

    public int descriptor() {
        return timer;
    }

    /** Takes any input away, and has it come after a time. */
    public void set(long nanos) {
        // The kernel takes zero for never.
        long delay = nanos == Long.MAX_VALUE ? 0 : Math.max(1, nanos);
        setting.bytes
                .putLong(ITIMERSPEC_VALUE, delay / NANOS_PER_SECOND)
                .putLong(ITIMERSPEC_VALUE + Long.BYTES, delay % NANOS_PER_SECOND);
        Errno.check(Libc.C.timerfdSettime(timer, 0, setting.address, 0), "set a timer");
    }

    /** Waits for the input and takes it. A signal can end the wait sooner, and an interrupt cannot. */
    public void await() {
        Libc.C.read(timer, setting.address + ITIMERSPEC_SIZE, Long.BYTES);
    }

    @Override
    public void close() {
        Libc.close(timer);
    }
}
