package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.libc.Errno;
import org.fabric.util.transfer.Violation;

/**
 * Reads a stream, and cuts its bytes into frames. One read brings many short frames into the staging buffer, and a long
 * payload goes straight to its memory.
 *
 * <p>A frame that its handler cannot take yet <i>stalls</i> the reader. TCP then holds the sender back.
 *
 * <p>What a read brings beyond the last frame that was taken must be queued on the heap. While the domain is short of
 * memory, the reader therefore takes little more than a header, and leaves the rest of a frame in the stream until all
 * of it has arrived and the handler has room for it.
 */
public final class FrameReader {
    /** Where a long payload is likely to come next, a read takes only this much, so that little of it is copied. */
    private static final int HEADER_READ = 512;

    /** What a read takes beyond its frame while memory is short. */
    private static final int FRUGAL_READ_AHEAD = 1024;

    private final ByteStream stream;
    private final StagingBuffers staging;
    private final PayloadReader payload;
    private final FrameHandler handler;
    private final Listener listener;
    private final FrameHeader header;
    private final DirectRange direct = new DirectRange();

    /** A partial frame, or everything from a stalled frame on. */
    private final ByteQueue unread;

    private boolean stalled;

    /** The bytes that the partial frame lacks, once its header is whole. */
    private int missing;

    /** Those bytes have been seen in the stream. */
    private boolean missingHaveArrived;

    /** Acts on frames. Both methods may throw a {@link Violation}, after which the reader must not be used. */
    public interface FrameHandler {
        /**
         * Takes a frame. If it {@linkplain FrameHeader#isTakenWhole() is taken whole}, its payload starts at the index.
         * Otherwise the handler tells the {@link PayloadReader} where the payload goes.
         *
         * @return false if the frame must be offered again later
         */
        boolean onFrame(FrameHeader header, ByteBuffer bytes, int index);

        /** Returns whether a frame that is taken whole would be taken now. */
        boolean hasRoomFor(FrameHeader header);
    }

    /** Hears what happens to the stream. */
    public interface Listener {
        /** Hears of each read that brought bytes, and whether the last of them ended a frame. */
        void received(long count, boolean endsFrame);

        /** Hears that the stream has failed. {@code EPIPE} stands for its orderly end. */
        void broke(int errno);

        /** Hears that new input has stalled the reader. */
        void stalled();

        /** Hears that the reader waits for the rest of a frame, whose arrival no event will announce. */
        void awaitsRest();
    }

    /** Creates a reader for a stream from which no frame has been read. */
    public FrameReader(
            ByteStream stream,
            Dialect dialect,
            StagingBuffers staging,
            PayloadReader payload,
            FrameHandler handler,
            Listener listener) {
        this.stream = stream;
        this.staging = staging;
        this.payload = payload;
        this.handler = handler;
        this.listener = listener;
        header = new FrameHeader(dialect);
        unread = staging.newQueue();
    }

    public boolean isStalled() {
        return stalled;
    }

    /** Returns whether it is stalled on a frame that has arrived whole, and so can still be taken if the sender dies. */
    public boolean isStalledOnWholeFrame() {
        if (stalled && payload.isActive()) {
            return payload.left() <= (long) unread.size() + stream.unreadBytes();
        }
        return stalled && hasRestArrived();
    }

    /** Returns whether it is stalled on a frame of which it has left nothing in the stream. */
    public boolean isStalledOnQueuedFrame() {
        return stalled && missing == 0;
    }

    /**
     * Reads up to so many times, and returns whether anything moved.
     *
     * @param toTheEnd whether to go on until the stream says that it has no more; a short read is almost as sure a sign
     */
    public boolean read(int maxReads, boolean toTheEnd) {
        boolean moved = stalled && retry();
        for (int i = 0; i < maxReads && !stalled; i++) {
            boolean isDirect = payload.findDirect(direct);
            long wanted = isDirect ? direct.length() : wantedForStaging();
            long count = isDirect ? direct.fillFrom(stream) : stream.read(staging.inputAddress + unread.size(), wanted);
            if (count == -Errno.EFAULT && isDirect) {
                payload.faulted();
                continue;
            }
            if (count <= 0) {
                if (count != -Errno.EAGAIN) {
                    listener.broke(count == 0 ? Errno.EPIPE : (int) -count);
                }
                break;
            }
            moved = true;
            if (isDirect) {
                payload.advance(count);
            } else {
                parseStaged((int) count);
            }
            listener.received(count, !payload.isActive() && unread.isEmpty());
            if (count < wanted && !toTheEnd) {
                break;
            }
        }
        return moved;
    }

    /** Frees what it has read and not passed on. */
    public void close() {
        unread.clear();
    }

    private long wantedForStaging() {
        int room = StagingBuffers.CAPACITY - unread.size();
        if (!staging.isShortOfMemory()) {
            return payload.isLongPayloadLikely() ? HEADER_READ : room;
        }
        return Math.min(room, (payload.hasMemory() ? payload.leftInChunk() : missing) + FRUGAL_READ_AHEAD);
    }

    /** Parses a read that has left room before its bytes for the partial frame. */
    private void parseStaged(int count) {
        int end = unread.size() + count;
        if (!unread.isEmpty()) {
            unread.peek(staging.input, unread.size());
            unread.clear();
        }
        payload.forgetExpectation();
        missing = 0;
        missingHaveArrived = false;
        int at = parse(staging.input, 0, end);
        unread.append(staging.input, at, end - at);
        if (stalled) {
            listener.stalled();
        }
    }

    private boolean retry() {
        stalled = false;
        int start = unread.start();
        int count = parse(unread.bytes(), start, start + unread.size()) - start;
        unread.remove(count);
        return count > 0;
    }

    /** Passes on as many bytes as it can, and returns the index at which it stopped. */
    private int parse(ByteBuffer bytes, int start, int end) {
        int at = start;
        while (at < end && !stalled) {
            int due = (int) Math.min(payload.leftInChunk(), end - at);
            int count = due > 0 ? payload.take(bytes, at, due) : parseFrame(bytes, at, end - at);
            stalled |= count < due;
            if (count == 0) {
                break;
            }
            at += count;
        }
        return at;
    }

    /** Passes on the frame at an index, and returns its size, or 0 if it is partial or must wait. */
    private int parseFrame(ByteBuffer bytes, int at, int available) {
        if (available < FrameHeader.MIN_SIZE) {
            return 0;
        }
        header.wrap(bytes, at);
        if ((header.opcode() == Opcode.CHUNK_END) != payload.isActive()) {
            throw new Violation(
                    "a %s frame where the end of a chunk is %s",
                    header.opcode(), payload.isActive() ? "due" : "not due");
        }
        int size = header.size() + (header.isTakenWhole() ? (int) header.payloadLength() : 0);
        if (available < size) {
            if (available >= header.size()) {
                missing = size - available;
                stalled = staging.isShortOfMemory() && mustLeaveRest();
            }
            return 0;
        }
        if (payload.isActive()) {
            payload.endChunk(header);
        } else {
            stalled = !handler.onFrame(header, bytes, at + header.size());
        }
        return stalled ? 0 : size;
    }

    /** Returns whether reading the rest of the partial frame now would only move it to the heap. */
    private boolean mustLeaveRest() {
        if (!handler.hasRoomFor(header)) {
            return true;
        }
        if (!hasRestArrived()) {
            listener.awaitsRest();
            return true;
        }
        return false;
    }

    private boolean hasRestArrived() {
        if (missing > 0 && !missingHaveArrived) {
            missingHaveArrived = stream.unreadBytes() >= missing;
        }
        return missing == 0 || missingHaveArrived;
    }
}
