package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import org.fabric.util.libc.Errno;

/**
 * Writes bytes to a stream in order, whether or not it has room. Bytes are staged first and then sent together, and
 * those that the stream does not take are queued.
 */
public final class StreamWriter {
    private final ByteStream stream;
    private final StagingBuffers staging;
    private final ByteQueue unsent;
    private final NaglePolicy nagle;
    private final Listener listener;

    /** The bytes in the staging buffer, which are none between two calls of the frame writer. */
    private int staged;

    /** The bytes that the stream has taken since it began. */
    private long written;

    /** How many of those the other host is known to have acknowledged. */
    private long acknowledged;

    /** Hears what happens to the stream. */
    public interface Listener {
        /** Hears of each system call that writes. */
        void wrote();

        /** Hears that the stream has failed. */
        void broke(int errno);
    }

    /** Creates a writer for a stream to which no frame has been written. */
    public StreamWriter(ByteStream stream, StagingBuffers staging, Listener listener) {
        this.stream = stream;
        this.staging = staging;
        this.listener = listener;
        unsent = staging.newQueue();
        nagle = new NaglePolicy(stream);
    }

    /** Returns the offset in the stream at which the next byte will be. */
    public long offset() {
        return written + unsent.size() + staged;
    }

    /** Returns how far the other host has acknowledged the stream, but no further than an offset. */
    public long acknowledgedUpTo(long offset) {
        if (acknowledged < offset) {
            acknowledged = written - stream.unacknowledgedBytes();
        }
        return Math.min(acknowledged, offset);
    }

    /** Returns the staging buffer, which the caller fills from {@link #staged()} on. */
    ByteBuffer buffer() {
        return staging.output;
    }

    int staged() {
        return staged;
    }

    /** Counts bytes that the caller has put into the buffer. */
    void stage(int count) {
        staged += count;
    }

    /** Forgets the staged bytes from an index on. */
    void unstageFrom(int index) {
        staged = index;
    }

    boolean isShortOfMemory() {
        return staging.isShortOfMemory();
    }

    /** Moves the staged bytes to the queue, and returns the queue for the caller to add to. */
    ByteQueue queue() {
        keepFrom(0);
        return unsent;
    }

    boolean hasQueuedBytes() {
        return !unsent.isEmpty();
    }

    /**
     * Sends the staged bytes and then a range, which may be empty. Nothing may be queued.
     *
     * @param pipelined see {@link NaglePolicy#beforeWrite}
     * @return how many bytes of the range the stream has taken, or -1 if the kernel could not read the range
     */
    long send(DirectRange range, boolean pipelined) {
        nagle.beforeWrite(pipelined);
        long result = range.isEmpty()
                ? stream.write(staging.outputAddress, staged)
                : stream.write(staging.outputAddress, staged, range.address(), range.length());
        long count = record(result);
        if (count < staged + range.length()) {
            nagle.fellShort();
        }
        long ofRange = Math.max(0, count - staged);
        keepFrom((int) (count - ofRange));
        return result == -Errno.EFAULT ? -1 : ofRange;
    }

    /** Writes the staged bytes {@linkplain ByteStream#writeCorked corked}. Nothing may be queued. */
    void sendCorked() {
        nagle.beforeWrite(false);
        keepFrom((int) record(stream.writeCorked(staging.outputAddress, staged)));
    }

    /** Sends what is queued, and returns whether the stream has taken it all. Nothing may be staged. */
    boolean sendQueued() {
        while (!unsent.isEmpty()) {
            int length = Math.min(unsent.size(), StagingBuffers.CAPACITY);
            nagle.beforeWrite(false);
            unsent.peek(staging.output, length);
            int count = (int) record(stream.write(staging.outputAddress, length));
            unsent.remove(count);
            if (count < length) {
                return false;
            }
        }
        return true;
    }

    void close() {
        unsent.clear();
    }

    private void keepFrom(int index) {
        unsent.append(staging.output, index, staged - index);
        staged = 0;
    }

    /** Takes the result of a write, and returns how many bytes it has sent. */
    private long record(long result) {
        listener.wrote();
        if (result >= 0) {
            written += result;
            return result;
        }
        if (result != -Errno.EAGAIN && result != -Errno.EFAULT) {
            listener.broke((int) -result);
        }
        return 0;
    }
}
