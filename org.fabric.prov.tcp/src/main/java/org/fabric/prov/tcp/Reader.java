package org.fabric.prov.tcp;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * Takes bytes from the socket, and cuts them into frames. One read brings many short frames into the domain's buffer,
 * and a long payload goes straight to its memory.
 *
 * <p>A frame that cannot be taken yet <i>stalls</i> the reader. TCP then holds the sender back.
 *
 * <p>What a read brings beyond the last frame that was taken must be stashed on the heap. Once the domain's stashes have
 * spent their budget, it therefore reads little more than a header, and the rest of a frame only when all of that is in
 * the socket and has room.
 */
final class Reader {
    /** Where a long payload is likely to come next, a read takes only this much, so that little of it is copied. */
    private static final int GLIMPSE = 512;

    /** What a read takes beyond its frame once the budget is spent. */
    private static final int FRUGAL_AHEAD = 1024;

    private final Connection connection;
    private final Dispatcher dispatcher;
    private final Poller poller;
    private final Header header = new Header();
    private final Run direct = new Run();

    /** The start of a frame, or everything from a stalled one on. */
    private final Stash unread;

    private boolean stalled;
    private boolean glimpsing;

    /** The bytes that the frame in the stash lacks, if its header has come. */
    private int missing;

    /** Those bytes have been seen in the socket. */
    private boolean restHasArrived;

    // The payload that is arriving, how far it has come, and where its next mark is due.
    private @Nullable Sink sink;
    private long length;
    private long position;
    private long mark;

    /** The kernel could not reach the payload's memory, so the rest goes through guarded copies. */
    private boolean faulted;

    Reader(Connection connection, Dispatcher dispatcher) {
        this.connection = connection;
        this.dispatcher = dispatcher;
        poller = connection.hub.poller;
        unread = new Stash(poller.spares);
    }

    boolean isStalled() {
        return stalled;
    }

    /** Returns whether it is stalled on a frame that has arrived whole. */
    boolean holdsFrame() {
        if (stalled && sink != null) {
            return length - position <= (long) unread.size() + TcpSockets.unread(connection.socket());
        }
        return stalled && isRestInSocket();
    }

    /** Returns whether it is stalled on a frame of which it has left nothing in the socket. */
    boolean hasStashedFrame() {
        return stalled && missing == 0;
    }

    /** Returns how much of a sink's payload has come. */
    long filled(Sink target) {
        return target.equals(sink) ? position : 0;
    }

    void close() {
        unread.remove(unread.size());
    }

    /** Says that a long payload is on its way. */
    void expectBulk() {
        glimpsing = true;
    }

    /** Directs the next bytes to a sink. */
    void stream(Sink target, long count) {
        if (count == 0) {
            target.finish();
            return;
        }
        sink = target;
        length = count;
        position = 0;
        faulted = false;
        mark = connection.isExtended() ? Header.STRETCH : Long.MAX_VALUE;
    }

    /**
     * Reads up to so many times, and returns whether anything moved.
     *
     * @param exhaustively whether to go on until the socket says that it has no more; a short read is almost as sure
     */
    boolean read(int reads, boolean exhaustively) {
        boolean moved = stalled && retry();
        for (int i = 0; i < reads && !stalled; i++) {
            boolean straight = isDirect();
            long wanted = straight ? direct.length : wantedForBuffer();
            long count = TcpSockets.receive(
                    connection.socket(), straight ? direct.address : poller.inputAddress + unread.size(), wanted);
            if (count == -Errno.EFAULT && straight) {
                faulted = true;
                continue;
            }
            if (count <= 0) {
                if (count != -Errno.EAGAIN) {
                    connection.broke(count == 0 ? Errno.EPIPE : (int) -count);
                }
                break;
            }
            moved = true;
            if (straight) {
                moved(requireNonNull(sink), count);
            } else {
                take((int) count);
            }
            connection.moderator.received(count, sink == null && unread.isEmpty());
            if (count < wanted && !exhaustively) {
                break;
            }
        }
        return moved;
    }

    private long wantedForBuffer() {
        int room = Poller.CAPACITY - unread.size();
        if (!poller.stashBudget.isSpent()) {
            return glimpsing ? GLIMPSE : room;
        }
        long due = sink != null && sink.memory() != null ? Math.min(length, mark) - position : missing;
        return Math.min(room, due + FRUGAL_AHEAD);
    }

    private boolean isRestInSocket() {
        if (missing > 0 && !restHasArrived) {
            restHasArrived = TcpSockets.unread(connection.socket()) >= missing;
        }
        return missing == 0 || restHasArrived;
    }

    /** Returns whether to leave the rest of the current frame in the socket for now. */
    private boolean leavesRest() {
        if (!poller.stashBudget.isSpent()) {
            return false;
        }
        if (!dispatcher.hasRoomFor(header)) {
            return true;
        }
        if (!isRestInSocket()) {
            poller.linger();
        }
        return !restHasArrived;
    }

    private boolean isDirect() {
        Payload memory = sink == null ? null : sink.memory();
        return memory != null && !faulted && direct.find(memory, position, Math.min(length, mark) - position);
    }

    private void take(int count) {
        int end = count;
        if (!unread.isEmpty()) {
            end += unread.size();
            unread.peek(poller.input, unread.size());
            unread.remove(unread.size());
        }
        glimpsing = false;
        missing = 0;
        restHasArrived = false;
        int at = parse(poller.input, 0, end);
        if (at < end) {
            unread.append(poller.input, at, end - at);
        }
        if (stalled) {
            connection.hub.stalls++;
            connection.schedule();
        }
    }

    private boolean retry() {
        stalled = false;
        int start = unread.start();
        int count = parse(unread.bytes(), start, start + unread.size()) - start;
        unread.remove(count);
        return count > 0;
    }

    /** Takes as many bytes as it can, and returns where it stopped. */
    private int parse(ByteBuffer bytes, int start, int end) {
        int at = start;
        while (at < end && !stalled) {
            int count = sink != null && position != mark ? pour(sink, bytes, at, end) : frame(bytes, at, end);
            if (count == 0) {
                break;
            }
            at += count;
        }
        return at;
    }

    private int frame(ByteBuffer bytes, int at, int end) {
        if (end - at < Header.BASE) {
            return 0;
        }
        header.wrap(bytes, at, connection.isExtended());
        if ((header.op == Header.MARK) != (sink != null)) {
            throw new Violation("a frame of op %d where a mark is %s", header.op, sink != null ? "due" : "not due");
        }
        int size = header.size + (Dispatcher.comesWhole(header) ? (int) header.payload : 0);
        if (end - at < size) {
            if (end - at >= header.size) {
                missing = size - (end - at);
                stalled = leavesRest();
            }
            return 0;
        }
        if (sink != null) {
            pass(sink);
        } else {
            stalled = !dispatcher.dispatch(header, bytes, at + header.size);
        }
        return stalled ? 0 : size;
    }

    private void pass(Sink target) {
        mark += Header.STRETCH;
        if (header.detail == Header.CUT) {
            sink = null;
            target.cut();
        }
    }

    private int pour(Sink target, ByteBuffer bytes, int at, int end) {
        int count = (int) Math.min(end - at, Math.min(length, mark) - position);
        Payload memory = target.memory();
        if (memory == null) {
            int kept = target.keep(bytes, at, count);
            stalled = kept < count;
            count = kept;
        } else if (position < memory.length()) {
            memory.copyFrom(position, bytes, at, (int) Math.min(count, memory.length() - position));
        }
        moved(target, count);
        return count;
    }

    private void moved(Sink target, long count) {
        position += count;
        if (position == length) {
            sink = null;
            glimpsing = length > Header.MAX_EAGER;
            target.finish();
        } else {
            glimpsing = position == mark;
        }
    }
}
