package org.fabric.util.libc;

/** A set of descriptors that are watched for input and hang-up. Not thread-safe. */
public final class Epoll implements AutoCloseable {
    /** The most descriptors that one {@link #poll()} finds. */
    public static final int BATCH = 64;

    // Only x86-64 packs struct epoll_event.
    static final int EVENT_SIZE = Libc.X86_64 ? 12 : 16;
    static final int EVENT_DATA = Libc.X86_64 ? 4 : 8;
    static final int EPOLLIN = 1;
    static final int CTL_ADD = 1;
    static final int CTL_DEL = 2;

    private final NativeBlock events = new NativeBlock(BATCH * EVENT_SIZE);
    private final NativeBlock change = new NativeBlock(EVENT_SIZE);
    private final int epoll = Errno.check(Libc.C.epollCreate1(NativeFile.O_CLOEXEC), "create an epoll descriptor");

    public void add(int descriptor) {
        change.bytes.putInt(0, EPOLLIN).putLong(EVENT_DATA, descriptor);
        Errno.check(Libc.C.epollCtl(epoll, CTL_ADD, descriptor, change.address), "watch a descriptor");
    }

    public void remove(int descriptor) {
        Libc.C.epollCtl(epoll, CTL_DEL, descriptor, change.address);
    }

    /** Returns how many descriptors are ready, without blocking. */
    public int poll() {
        return Math.max(0, Libc.C.epollWait(epoll, events.address, BATCH, 0));
    }

    /** Returns one of the descriptors that the last {@link #poll()} found. */
    public int ready(int index) {
        return events.bytes.getInt(index * EVENT_SIZE + EVENT_DATA);
    }

    int descriptor() {
        return epoll;
    }

    @Override
    public void close() {
        Libc.close(epoll);
    }
}
