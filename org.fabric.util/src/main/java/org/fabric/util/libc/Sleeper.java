package org.fabric.util.libc;

/**
 * Lets one thread at a time sleep until an {@link Epoll} has something, {@link #wake()} is called, or the thread is
 * interrupted.
 */
public final class Sleeper implements AutoCloseable {
    static final int POLLFD_SIZE = 8;
    static final int POLLFD_EVENTS = 4;
    static final int POLLFD_REVENTS = 6;
    static final short POLLIN = 1;
    static final int EFD_NONBLOCK = 0x800;

    private static final int TIMESPEC = 2 * POLLFD_SIZE;
    private static final int ONE = TIMESPEC + 16;
    private static final int SINK = ONE + 8;
    private static final long NANOS_PER_SECOND = 1_000_000_000;

    private final NativeBlock block = new NativeBlock(SINK + 8);
    private final Interrupts interrupts = new Interrupts(this::wake);
    private final int event;
    private boolean closed;

    public Sleeper(Epoll epoll) {
        event = Errno.check(Libc.C.eventfd(0, NativeFile.O_CLOEXEC | EFD_NONBLOCK), "create an eventfd");
        block.bytes.putInt(0, event).putShort(POLLFD_EVENTS, POLLIN);
        block.bytes.putInt(POLLFD_SIZE, epoll.descriptor()).putShort(POLLFD_SIZE + POLLFD_EVENTS, POLLIN);
        block.bytes.putLong(ONE, 1);
    }

    /** Sleeps for at most this long. It may return early for no reason. */
    public void sleep(long nanos) {
        block.bytes.putLong(TIMESPEC, nanos / NANOS_PER_SECOND).putLong(TIMESPEC + 8, nanos % NANOS_PER_SECOND);
        interrupts.enter();
        try {
            Libc.C.ppoll(block.address, 2, block.address + TIMESPEC, 0);
        } finally {
            interrupts.leave();
        }
        if (block.bytes.getShort(POLLFD_REVENTS) != 0) {
            Libc.C.read(event, block.address + SINK, Long.BYTES);
        }
    }

    /** Ends the current sleep, or else the next one. Safe from any thread. */
    public synchronized void wake() {
        if (!closed) {
            Libc.C.write(event, block.address + ONE, Long.BYTES);
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Libc.close(event);
        }
    }
}
