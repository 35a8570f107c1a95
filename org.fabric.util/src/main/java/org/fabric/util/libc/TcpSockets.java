package org.fabric.util.libc;

/**
 * Non-blocking TCP sockets. An address is the bytes of a {@code struct sockaddr}. An instance is the scratch memory for
 * gathered sends, so it is not thread-safe. Where an error is an ordinary outcome, it is returned as a negated
 * {@link Errno}.
 */
public final class TcpSockets {
    static final int SOCK_STREAM = 1;
    static final int SO_REUSEADDR = 2;
    static final int SO_KEEPALIVE = 9;
    static final int SO_LINGER = 13;
    static final int IPPROTO_IP = 0;
    static final int IP_BIND_ADDRESS_NO_PORT = 24;
    static final int AF_INET6 = 10;
    static final int IPPROTO_IPV6 = 41;
    static final int IPV6_V6ONLY = 26;
    static final int IPPROTO_TCP = 6;
    static final int TCP_NODELAY = 1;
    static final int TCP_CORK = 3;
    static final int TCP_KEEPIDLE = 4;
    static final int TCP_KEEPINTVL = 5;
    static final int TCP_KEEPCNT = 6;
    static final int TCP_USER_TIMEOUT = 18;
    static final int SO_RCVLOWAT = 18;
    static final int MSG_TRUNC = 0x20;
    static final int MSG_MORE = 0x8000;
    static final int SIOCINQ = 0x541b;
    static final int SIOCOUTQ = 0x5411;
    static final int SOCKADDR_SIZE = 28;

    /** Linux has it from 6.15 on, and older ones refuse it. */
    private static final int TCP_RTO_MAX_MS = 44;

    private static final int LONGEST_RTO_SECONDS = 120;
    private static final int LISTEN_ATTEMPTS = 8;
    private static final int IOVEC = UnixSockets.MSGHDR_SIZE;
    private static final int OPTION = IOVEC + 32;

    private final NativeBlock block = new NativeBlock(OPTION + Integer.BYTES);

    public TcpSockets() {
        block.bytes.putLong(UnixSockets.MSGHDR_IOV, block.address + IOVEC).putLong(UnixSockets.MSGHDR_IOVLEN, 2);
    }

    /** Returns false if the kernel was built or booted without IPv6, or if a sandbox forbids it. */
    public static boolean hasIpv6() {
        int socket = (int) Errno.orNegated(Libc.C.socket(AF_INET6, SOCK_STREAM | UnixSockets.SOCK_NONBLOCK_CLOEXEC, 0));
        if (socket >= 0) {
            Libc.close(socket);
        }
        return socket >= 0;
    }

    /**
     * Returns a socket that listens at an address, or the error. At {@code ::} it takes IPv4 callers too. It throws if
     * there is no socket to be had.
     */
    public static int listen(byte[] address) {
        int errno = 0;
        for (int attempt = 0; attempt < LISTEN_ATTEMPTS; attempt++) {
            int socket = create(address);
            set(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
            boolean bound = Libc.C.bind(socket, address, address.length) == 0;
            if (bound && Libc.C.listen(socket, Integer.MAX_VALUE) == 0) {
                return socket;
            }
            errno = Libc.errno();
            Libc.close(socket);
            // Rivals can all bind to a port, and if they then listen at the same moment, all can fail.
            if (!bound || errno != Errno.EADDRINUSE) {
                break;
            }
        }
        return -errno;
    }

    /**
     * Returns a socket that has started to connect, or the error. It throws if there is no socket to be had.
     *
     * @param from the local address, with port 0
     */
    public static int connect(byte[] from, byte[] to) {
        int socket = create(from);
        // Without it, each connection would take a port of its own even where their destinations differ.
        set(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
        if (Libc.C.bind(socket, from, from.length) == 0 && Libc.C.connect(socket, to, to.length) == 0) {
            return socket;
        }
        int errno = Libc.errno();
        if (errno == Errno.EINPROGRESS) {
            return socket;
        }
        Libc.close(socket);
        return -errno;
    }

    /** Returns the next connection, or the error. */
    public static int accept(int listener) {
        return UnixSockets.accept(listener);
    }

    /**
     * Makes a socket send without delay, and probe an idle connection. The connection ends when this many probes, one
     * every so many seconds, have had no answer. Retransmissions are no further apart, where the kernel allows that.
     */
    public static void tune(int socket, int probeSeconds, int probes) {
        set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
        set(socket, IPPROTO_TCP, TCP_KEEPIDLE, probeSeconds);
        set(socket, IPPROTO_TCP, TCP_KEEPINTVL, probeSeconds);
        set(socket, IPPROTO_TCP, TCP_KEEPCNT, probes);
        set(socket, IPPROTO_TCP, TCP_RTO_MAX_MS, 1000 * Math.min(probeSeconds, LONGEST_RTO_SECONDS));
        set(socket, UnixSockets.SOL_SOCKET, SO_KEEPALIVE, 1);
    }

    /** Makes a connection end when what it has sent stays unacknowledged for so long; 0 lifts the limit. */
    public static void limitSilence(int socket, int millis) {
        set(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, millis);
    }

    /**
     * Lets the receive buffer grow to hold so many bytes. {@code SO_RCVBUF} has a lower ceiling, and would stop the
     * kernel's own tuning. From Linux 4.18 on, raising the low-water mark grows the buffer for good.
     */
    public static void makeRoom(int socket, int bytes) {
        set(socket, UnixSockets.SOL_SOCKET, SO_RCVLOWAT, bytes);
        set(socket, UnixSockets.SOL_SOCKET, SO_RCVLOWAT, 1);
    }

    /** Makes the socket's close reset its connection, so that neither end stays in {@code TIME_WAIT}. */
    public static void resetOnClose(int socket) {
        Libc.C.setsockopt(socket, UnixSockets.SOL_SOCKET, SO_LINGER, new int[] {1, 0}, 2 * Integer.BYTES);
    }

    public static byte[] localAddress(int socket) {
        byte[] address = new byte[SOCKADDR_SIZE];
        Errno.check(Libc.C.getsockname(socket, address, new int[] {SOCKADDR_SIZE}), "get a socket's address");
        return address;
    }

    /** Returns the address of the other end, or no bytes if the connection has broken. */
    public static byte[] peerAddress(int socket) {
        byte[] address = new byte[SOCKADDR_SIZE];
        return Libc.C.getpeername(socket, address, new int[] {SOCKADDR_SIZE}) == 0 ? address : new byte[0];
    }

    /** Returns how many of the bytes that were written the other host has not acknowledged, even after a reset. */
    public static int unacknowledged(int socket) {
        return queued(socket, SIOCOUTQ);
    }

    /** Returns how many bytes have arrived and have not been read. */
    public static int unread(int socket) {
        return queued(socket, SIOCINQ);
    }

    /** Drops the bytes that have arrived. */
    public static void discardInput(int socket) {
        Libc.C.recv(socket, 0L, Integer.MAX_VALUE, MSG_TRUNC);
    }

    /** Returns how many bytes it read, 0 at the end of the stream, or the error. */
    public static long receive(int socket, long memory, long length) {
        return Errno.orNegated(Libc.C.recv(socket, memory, length, 0));
    }

    /** Returns how many bytes it wrote, or the error. */
    public static long send(int socket, long memory, long length) {
        return Errno.orNegated(Libc.C.send(socket, memory, length, UnixSockets.MSG_NOSIGNAL));
    }

    /** Writes bytes that the kernel may keep until the next write, a {@link #push}, or for 200 ms. */
    public static long sendCorked(int socket, long memory, long length) {
        return Errno.orNegated(Libc.C.send(socket, memory, length, UnixSockets.MSG_NOSIGNAL | MSG_MORE));
    }

    /** Reads into an array, off the data path. */
    public static int receive(int socket, byte[] bytes) {
        return (int) Errno.orNegated(Libc.C.recv(socket, bytes, bytes.length, 0));
    }

    /** Writes an array, off the data path. */
    public static int send(int socket, byte[] bytes) {
        return (int) Errno.orNegated(Libc.C.send(socket, bytes, bytes.length, UnixSockets.MSG_NOSIGNAL));
    }

    /** Writes two ranges with one call. */
    public long send(int socket, long first, long firstLength, long second, long secondLength) {
        block.bytes.putLong(IOVEC, first).putLong(IOVEC + 8, firstLength);
        block.bytes.putLong(IOVEC + 16, second).putLong(IOVEC + 24, secondLength);
        return Errno.orNegated(Libc.C.sendmsg(socket, block.address, UnixSockets.MSG_NOSIGNAL));
    }

    /** Switches Nagle's algorithm on or off, without allocating. Switching it off sends what it has held back. */
    public void useNagle(int socket, boolean on) {
        block.bytes.putInt(OPTION, on ? 0 : 1);
        Libc.C.setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, block.address + OPTION, Integer.BYTES);
    }

    /** Sends what has been {@linkplain #sendCorked corked}, without allocating. */
    public void push(int socket) {
        block.bytes.putInt(OPTION, 0);
        Libc.C.setsockopt(socket, IPPROTO_TCP, TCP_CORK, block.address + OPTION, Integer.BYTES);
    }

    /** The family is the first byte of an address. Reuse lets a successor listen while old connections wind down. */
    private static int create(byte[] address) {
        int socket = Errno.check(
                Libc.C.socket(address[0], SOCK_STREAM | UnixSockets.SOCK_NONBLOCK_CLOEXEC, 0), "create a socket");
        set(socket, UnixSockets.SOL_SOCKET, SO_REUSEADDR, 1);
        return socket;
    }

    private static int queued(int socket, int queue) {
        int[] count = {0};
        Libc.C.ioctl(socket, queue, count);
        return count[0];
    }

    private static void set(int socket, int level, int name, int value) {
        Libc.C.setsockopt(socket, level, name, new int[] {value}, Integer.BYTES);
    }
}
