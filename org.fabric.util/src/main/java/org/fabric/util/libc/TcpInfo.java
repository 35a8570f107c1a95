package org.fabric.util.libc;

/** What the kernel knows of a TCP connection, as of the last {@link #read}. Not thread-safe. */
public final class TcpInfo {
    static final int TCP_INFO = 11;
    static final int STATE = 0;
    static final int CLOSE_WAIT = 8;
    static final int RETRANSMITS = 2;
    static final int PROBES = 3;
    static final int UNACKED = 24;
    static final int LAST_DATA_RECV = 52;
    static final int LAST_ACK_RECV = 56;
    static final int NOTSENT_BYTES = 144;
    private static final int SIZE = NOTSENT_BYTES + Integer.BYTES;

    private final NativeBlock block = new NativeBlock(SIZE + Integer.BYTES);

    /** Looks at a socket, and returns this. */
    public TcpInfo read(int socket) {
        block.bytes.putInt(SIZE, SIZE);
        Libc.C.getsockopt(socket, TcpSockets.IPPROTO_TCP, TCP_INFO, block.address, block.address + SIZE);
        return this;
    }

    /** Returns whether the end of the other side's stream has arrived, while this side is still open. */
    public boolean hasPeerClosed() {
        return block.bytes.get(STATE) == CLOSE_WAIT;
    }

    /** Returns whether some bytes that were written have not left yet. */
    public boolean hasUnsent() {
        return block.bytes.getInt(NOTSENT_BYTES) != 0;
    }

    /** Returns whether the other host has acknowledged every byte that was written. */
    public boolean isAcknowledged() {
        return !hasUnsent() && block.bytes.getInt(UNACKED) == 0;
    }

    /** Returns whether the kernel has had to repeat a segment or a probe, and still has no answer. */
    public boolean isRepeating() {
        return block.bytes.get(RETRANSMITS) != 0 || Byte.toUnsignedInt(block.bytes.get(PROBES)) > 1;
    }

    /** Returns the milliseconds since the other host last sent anything. */
    public long silentMillis() {
        return Math.min(
                Integer.toUnsignedLong(block.bytes.getInt(LAST_DATA_RECV)),
                Integer.toUnsignedLong(block.bytes.getInt(LAST_ACK_RECV)));
    }
}
