package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.OwnMemory;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;

/**
 * One end of a TCP connection that exists only in memory. Written bytes stay in flight until the test delivers them, in
 * whatever pieces it likes.
 */
public final class MemoryStream implements ByteStream {
    private final Pipe out;
    private final Pipe in;
    private final Clock clock;
    private int watched;
    private IntConsumer handler;
    private Runnable beforeLongCall;
    private boolean nagle;
    private int corked;
    private boolean unplugged;
    private long unpluggedNanos;

    /** The bytes of one direction: those before {@code arrived} can be read, and the rest are in flight. */
    private static final class Pipe {
        final ByteBuffer bytes;
        int arrived;
        boolean ended;
        boolean reset;

        Pipe(int capacity) {
            bytes = ByteBuffer.allocate(capacity);
        }

        int inFlight() {
            return bytes.position() - arrived;
        }

        void consume(int count) {
            bytes.flip().position(count).compact();
            arrived -= count;
        }

        boolean isAtEnd() {
            return reset || (ended && inFlight() == 0);
        }
    }

    private MemoryStream(Pipe out, Pipe in, Clock clock) {
        this.out = out;
        this.in = in;
        this.clock = clock;
    }

    /** Returns both ends of a connection that holds so many bytes in each direction. */
    public static List<MemoryStream> pair(int capacity, Clock clock) {
        Pipe there = new Pipe(capacity);
        Pipe back = new Pipe(capacity);
        return List.of(new MemoryStream(there, back, clock), new MemoryStream(back, there, clock));
    }

    /** Lets some of the written bytes arrive at the other end. */
    public void deliver(int most) {
        out.arrived += unplugged ? 0 : Math.min(most, out.inFlight() - corked);
    }

    /** Lets nothing more arrive, and tells neither end. */
    public void unplug() {
        unplugged = true;
        unpluggedNanos = clock.nanoTime();
    }

    /** Breaks the connection, so that what is in flight never arrives. */
    public void reset() {
        unplugged = true;
        out.reset = true;
        in.reset = true;
    }

    /** Runs an action within the next call that moves an operation's own memory, after every check by the caller. */
    public void beforeDirectTransfer(Runnable action) {
        beforeLongCall = action;
    }

    /** Runs the handler if it watches for something that holds now, as epoll would. */
    public boolean dispatch() {
        int ready = (in.arrived > 0 ? Engine.INPUT : 0)
                | (out.bytes.hasRemaining() ? Engine.OUTPUT : 0)
                | (in.isAtEnd() ? Engine.HANG_UP : 0);
        if ((ready & watched) == 0) {
            return false;
        }
        handler.accept(ready & watched);
        return true;
    }

    @Override
    public long read(long address, long length) {
        if (in.arrived == 0) {
            return in.reset ? -Errno.ECONNRESET : in.isAtEnd() ? 0 : -Errno.EAGAIN;
        }
        if (length > StagingBuffers.CAPACITY) {
            runHook();
        }
        int count = (int) Math.min(length, in.arrived);
        int errno = OwnMemory.write(address, in.bytes, 0, count);
        if (errno != 0) {
            return -errno;
        }
        in.consume(count);
        return count;
    }

    @Override
    public long write(long address, long length) {
        if (out.reset || in.ended) {
            reset();
            return -Errno.ECONNRESET;
        }
        int count = (int) Math.min(length, out.bytes.remaining());
        int errno = OwnMemory.read(address, out.bytes, out.bytes.position(), count);
        if (errno != 0) {
            return -errno;
        }
        out.bytes.position(out.bytes.position() + count);
        corked = count > 0 ? 0 : corked;
        return count == 0 && length > 0 ? -Errno.EAGAIN : count;
    }

    @Override
    public long write(long first, long firstLength, long second, long secondLength) {
        runHook();
        long head = write(first, firstLength);
        if (head < firstLength) {
            return head;
        }
        long tail = write(second, secondLength);
        return tail >= 0 ? head + tail : head > 0 ? head : tail;
    }

    @Override
    public long writeCorked(long address, long length) {
        long count = write(address, length);
        corked = count > 0 ? (int) count : corked;
        return count;
    }

    @Override
    public void uncork() {
        corked = 0;
    }

    @Override
    public void useNagle(boolean on) {
        nagle = on;
    }

    /** Returns whether a kernel could now hold the last write back. */
    public boolean usesNagle() {
        return nagle;
    }

    @Override
    public int unreadBytes() {
        return in.arrived;
    }

    @Override
    public int unacknowledgedBytes() {
        return out.inFlight();
    }

    @Override
    public boolean isAcknowledged() {
        return out.inFlight() == 0;
    }

    @Override
    public boolean hasUnsentBytes() {
        return corked > 0;
    }

    @Override
    public long unansweredMillis() {
        return unplugged ? TimeUnit.NANOSECONDS.toMillis(clock.nanoTime() - unpluggedNanos) : 0;
    }

    @Override
    public void watch(int events, IntConsumer newHandler) {
        watched = events;
        handler = newHandler;
    }

    @Override
    public void unwatch() {
        watched = 0;
    }

    @Override
    public void discardInput() {
        in.consume(in.arrived);
    }

    @Override
    public void close() {
        uncork();
        unwatch();
        out.ended = true;
        if (in.arrived > 0) {
            reset();
        }
    }

    private void runHook() {
        Runnable action = beforeLongCall;
        beforeLongCall = null;
        if (action != null) {
            action.run();
        }
    }
}
