package org.fabric.prov.tcp.stream;

import java.util.function.IntConsumer;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Errno;
import org.fabric.util.progress.Engine;

/**
 * One end of a TCP connection. No method blocks. Memory is given by its native address, and an error is returned as a
 * negated {@link Errno}: {@code EAGAIN} if nothing can move now, and {@code EFAULT} if the memory has vanished.
 */
public interface ByteStream {
    /** Returns how many bytes it has read, 0 at the end of the stream, or the error. */
    long read(long address, long length);

    /** Returns how many bytes it has written, or the error. */
    long write(long address, long length);

    /** Writes two ranges with one call, and returns how many bytes it has written or the error. */
    long write(long first, long firstLength, long second, long secondLength);

    /** Writes bytes that wait for the next write or an {@link #uncork()}, and for a few milliseconds at most. */
    long writeCorked(long address, long length);

    /** Sends the corked bytes, if there are any. */
    void uncork();

    /** Lets the kernel hold a short segment back while another is unacknowledged, or sends what it holds and forbids that. */
    void useNagle(boolean on);

    /** Returns how many bytes have arrived and have not been read. */
    int unreadBytes();

    /** Returns how many written bytes the other host has not acknowledged, even after a reset. */
    int unacknowledgedBytes();

    /** Returns whether the other host has acknowledged every written byte. Unlike the count, it allocates nothing. */
    boolean isAcknowledged();

    /** Returns whether some written bytes have not left this host yet. */
    boolean hasUnsentBytes();

    /** Returns for how long the other host has been silent if this one is retransmitting, and otherwise 0. */
    long unansweredMillis();

    /**
     * Has a handler run while the stream has one of the events of {@link Engine#watch(int, int, IntConsumer)}. A later
     * call replaces both.
     *
     * @throws FabricException if the system cannot watch any more
     */
    void watch(int events, IntConsumer handler);

    void unwatch();

    /** Drops the bytes that have arrived. */
    void discardInput();

    /** Stops watching the stream, and ends it. If input is left unread, the connection is reset. */
    void close();
}
