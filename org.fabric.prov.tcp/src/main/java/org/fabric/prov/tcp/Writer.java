package org.fabric.prov.tcp;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * Puts an outbox's frames on the socket. Headers and short payloads are gathered in the domain's buffer, and a long
 * payload off the heap follows them from where it is, all in one system call.
 */
final class Writer {
    /** A shorter run of bytes costs less to copy than to send apart. */
    static final int MIN_DIRECT = 16 * 1024;

    /** The most that is copied to finish a frame for libfabric, when its memory is closed. */
    private static final int MAX_SALVAGE = 4 << 20;

    /** The most system calls in one turn, so that a long transfer does not hold the domain. */
    private static final int CALLS_AT_ONCE = 16;

    /** The room that a frame needs to begin, with a payload that it holds itself. */
    private static final int ROOM = Header.MAX_SIZE + Math.max(2 * Header.MAX_ATOMIC, TcpOffers.INJECT_SIZE);

    /** How much is gathered for one call once the stashes have spent their budget, as the socket may take none of it. */
    private static final int FRUGAL_CAPACITY = 16 * 1024;

    private final Connection connection;
    private final Outbox outbox;
    private final Poller poller;
    private final ByteBuffer buffer;

    /** What the socket did not take. It leaves before anything else. */
    private final Stash unsent;

    private final Run direct = new Run();
    private boolean blocked;
    private int sequence;
    private int capacity = Poller.CAPACITY;

    // Offsets in the stream: of what the kernel has taken, and where the last inject and the last transmit end.
    private long written;
    private long injectsEnd;
    private long transmitsEnd;

    // Whether the bytes now leaving will move those ends.
    private boolean endsInject;
    private boolean hasTransmit;

    // The frame whose payload has begun, how far it has come, and where its next mark is due.
    private @Nullable Frame current;
    private long position;
    private long mark;

    /** The kernel could not reach the payload's memory, so the rest goes through guarded copies. */
    private boolean faulted;

    /** Why the current frame must be abandoned, once the bytes before the damage are on their way. */
    private @Nullable Failure damage;

    Writer(Connection connection, Outbox outbox) {
        this.connection = connection;
        this.outbox = outbox;
        poller = connection.hub.poller;
        buffer = poller.output;
        unsent = new Stash(poller.spares);
    }

    /** Returns whether it waits for room in the socket, as it does whenever it has begun something and not finished. */
    boolean isBlocked() {
        return blocked;
    }

    boolean isIdle() {
        return !blocked && connection.canWrite();
    }

    /** Sends a message that has no frame. The writer must be idle. */
    void inject(int op, int flags, long tag, long data, HostBuffer memory, long offset, int length) {
        int size = Header.putMessage(buffer, 0, op, flags, data, tag, length, sequence++);
        memory.copyTo(offset, buffer, size, length);
        direct.length = 0;
        noteUnconfirmed();
        if (!send(size + length)) {
            setBlocked(true);
        }
    }

    /** Says that the bytes now leaving end data which the peer is not asked to confirm. */
    void noteUnconfirmed() {
        outbox.tracker.noteSent();
        endsInject = true;
        hasTransmit = true;
    }

    /** Returns whether some such data is not known to have reached the other host. */
    boolean hasDataAtRisk() {
        return outbox.tracker.inDoubt() > 0 && (endsInject || acknowledged() < injectsEnd);
    }

    /** Returns how far the other host has taken the stream, leaving out answers that follow the last transmit. */
    long drained() {
        return Math.min(acknowledged(), transmitsEnd);
    }

    /** Sends a receipt as the stream's last frame, and returns whether the socket had room for it. */
    boolean sendLast(Frame receipt) {
        ByteBuffer bytes = ByteBuffer.allocate(Header.MAX_SIZE).order(ByteOrder.LITTLE_ENDIAN);
        int size = receipt.encode(bytes, 0, sequence++);
        return !blocked && TcpSockets.send(connection.socket(), Arrays.copyOf(bytes.array(), size)) == size;
    }

    void close() {
        unsent.remove(unsent.size());
    }

    /** Sends what it can, unless it is blocked, and returns whether there was anything. */
    boolean flush() {
        return isIdle() && write();
    }

    /** Carries on, now that the socket has room. */
    void unblock() {
        write();
    }

    /**
     * Lets go of a frame's memory, if the frame has begun, by copying as far as the peer expects bytes.
     *
     * @return whether that has finished the frame
     */
    boolean salvage(Frame frame) {
        if (!frame.equals(current)) {
            return false;
        }
        current = null;
        long count = Math.min(frame.length, mark) - position;
        if (count > MAX_SALVAGE) {
            connection.giveUp();
            return false;
        }
        int at = unsent.extend((int) count);
        payload(frame).copyTo(position, unsent.bytes(), at, (int) count);
        Failure lost = frame.damage();
        if (lost != null && mark >= frame.length) {
            unsent.truncate((int) count);
            connection.abort(lost);
            return false;
        }
        if (lost != null) {
            // The stash may hold what was meant for another peer.
            Arrays.fill(unsent.bytes().array(), at, at + (int) count, (byte) 0);
        }
        if (mark >= frame.length) {
            return true;
        }
        at = unsent.extend(Header.BASE);
        Header.put(unsent.bytes(), at, Header.MARK, 0, Header.CUT, Header.BASE, 0, 0);
        return false;
    }

    /** Forgets the frame that it had begun, and returns it. */
    @Nullable
    Frame drop() {
        Frame begun = current;
        current = null;
        return begun;
    }

    private boolean write() {
        int calls = 0;
        boolean drained = unsent.isEmpty() || resend();
        while (drained && connection.canWrite()) {
            int end = gather();
            if (end == 0 && direct.length == 0 && damage == null) {
                break;
            }
            // Out of turns, it waits for room like one that has none, and so is called again.
            drained = send(end) && ++calls < CALLS_AT_ONCE;
            if (damage != null) {
                outbox.abandon(requireNonNull(current), damage);
                damage = null;
                drained = false;
            }
        }
        setBlocked(!drained);
        return calls > 0 || !drained;
    }

    /** Fills the buffer, and returns how far. If a long run of bytes is to follow, that is left in {@link #direct}. */
    private int gather() {
        int end = 0;
        direct.length = 0;
        capacity = poller.stashBudget.isSpent() ? FRUGAL_CAPACITY : Poller.CAPACITY;
        while (direct.length == 0 && damage == null && capacity - end >= ROOM) {
            if (current != null) {
                end = advance(current, end);
                continue;
            }
            Frame frame = outbox.next();
            if (frame == null) {
                break;
            }
            end = begin(frame, end);
        }
        return end;
    }

    private int begin(Frame frame, int at) {
        int end = frame.announced < 0 ? at : at + frame.encode(buffer, at, sequence++);
        long length = frame.payload();
        hasTransmit |= frame.isTransmit();
        if (length > 0 && !frame.copied) {
            current = frame;
            position = 0;
            faulted = false;
            mark = connection.isExtended() ? Header.STRETCH : Long.MAX_VALUE;
            return end;
        }
        Bytes.copy(frame.copy, 0, buffer, end, (int) length);
        outbox.sent(frame);
        return end + (int) length;
    }

    private int advance(Frame frame, int at) {
        if (position == mark) {
            mark += Header.STRETCH;
            Header.put(buffer, at, Header.MARK, 0, 0, Header.BASE, 0, 0);
            return at + Header.BASE;
        }
        hasTransmit |= frame.isTransmit();
        Payload payload = payload(frame);
        long left = Math.min(frame.length, mark) - position;
        // The kernel reads zeros from the cut page of a file, so a file's last byte waits for a check of all before it.
        long reach = payload.isInFile() ? Math.min(left, frame.length - position - 1) : left;
        boolean straight = !faulted && reach >= MIN_DIRECT && direct.find(payload, position, reach);
        int count = straight ? 0 : (int) Math.min(left, capacity - at);
        payload.copyTo(position, buffer, at, count);
        damage = frame.damage();
        if (damage != null) {
            direct.length = 0;
            return at;
        }
        moved(frame, count);
        return at + count;
    }

    private void moved(Frame frame, long count) {
        position += count;
        if (position == frame.length) {
            current = null;
            outbox.sent(frame);
        }
    }

    /** Sends the start of the buffer and the direct run, and returns whether the socket took it all. */
    private boolean send(int end) {
        int socket = connection.socket();
        long count = checked(
                direct.length == 0
                        ? TcpSockets.send(socket, poller.outputAddress, end)
                        : poller.sockets.send(socket, poller.outputAddress, end, direct.address, direct.length));
        if (count < end) {
            unsent.append(buffer, (int) count, end - (int) count);
        } else if (count > end) {
            moved(requireNonNull(current), count - end);
        }
        noteEnds();
        return count == end + direct.length;
    }

    private void noteEnds() {
        long end = written + unsent.size();
        injectsEnd = endsInject ? end : injectsEnd;
        transmitsEnd = hasTransmit ? end : transmitsEnd;
        endsInject = false;
        hasTransmit = false;
    }

    private long acknowledged() {
        return written - TcpSockets.unacknowledged(connection.socket());
    }

    private boolean resend() {
        // A salvage may have finished a frame.
        noteEnds();
        while (!unsent.isEmpty()) {
            int length = Math.min(unsent.size(), Poller.CAPACITY);
            unsent.peek(buffer, length);
            int count = (int) checked(TcpSockets.send(connection.socket(), poller.outputAddress, length));
            unsent.remove(count);
            if (count < length) {
                return false;
            }
        }
        return true;
    }

    /** Returns how many bytes a call has sent. */
    private long checked(long result) {
        connection.hub.sendCalls++;
        connection.moderator.sent();
        poller.watchdog.watch(connection);
        if (result == -Errno.EFAULT) {
            faulted = true;
        } else if (result < 0 && result != -Errno.EAGAIN) {
            connection.broke((int) -result);
        }
        written += Math.max(0, result);
        return Math.max(0, result);
    }

    private void setBlocked(boolean waits) {
        if (blocked != waits) {
            blocked = waits;
            connection.updateInterest();
        }
    }

    private static Payload payload(Frame frame) {
        return requireNonNull(frame.operation).payload();
    }
}
