package org.fabric.prov.tcp.stream;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * Puts frames on a stream. It gathers headers and short payloads in the staging buffer, lets one long payload follow
 * them from its own memory, and sends all that with one system call.
 *
 * <p>A header promises the peer a number of bytes, and the memory that holds them can be closed or truncated before
 * they have left. The peer must then never take other bytes for the whole payload. See {@link #detach}.
 *
 * @param <F> the frames of its source
 */
public final class FrameWriter<F extends OutboundFrame> {
    /** The most that is copied to finish a frame whose memory is being closed. */
    private static final int MAX_DETACHED_BYTES = 4 << 20;

    /** The most system calls in one turn, so that a long transfer does not hold the domain. */
    private static final int CALLS_PER_TURN = 16;

    /** The room that a frame needs to begin: its header, and the longest inline payload. */
    private static final int FRAME_ROOM = FrameHeader.MAX_SIZE + Math.max(2 * Limits.MAX_ATOMIC, Limits.INJECT_SIZE);

    /** How much is gathered while memory is short, since the stream may take none of it. */
    private static final int FRUGAL_CAPACITY = 16 * 1024;

    private final StreamWriter output;
    private final FrameSource<F> source;
    private final long chunkSize;
    private final DirectRange direct = new DirectRange();
    private State state = State.READY;
    private int sequence;

    // The frame whose payload has begun, how far that has come, and where its present chunk ends.
    private @Nullable F current;
    private long position;
    private long chunkEnd;

    /** The kernel could not read the current payload, so the rest goes through copies that can name the cause. */
    private boolean copyOnly;

    /** Every frame that has been gathered for the next write is pipelined. */
    private boolean pipelined;

    private enum State {
        /** Everything has been handed to the stream. */
        READY,

        /** Something has begun, and waits for room in the stream. */
        BLOCKED,

        /** Nothing is written any more. */
        STOPPED
    }

    /** What has become of a frame that was {@linkplain #detach detached} from its memory. */
    public enum Detachment {
        /** The frame was not being written, so the writer has done nothing. */
        NOT_CURRENT,

        /** The rest of the payload was copied, and the peer will get the whole frame. */
        FINISHED,

        /** The peer will be told that the payload is cut short. */
        CUT,

        /** The frame can be neither finished nor cut, so the writer has stopped and the connection must end. */
        IMPOSSIBLE
    }

    /** Gives the writer its frames, and takes each back. */
    public interface FrameSource<F> {
        /** Returns the next frame that may be sent now, or null. */
        @Nullable
        F next();

        /** Takes back a frame whose last byte has left its memory. */
        void sent(F frame);

        /** Takes back a frame of which nothing was sent, because its memory has vanished. */
        void retract(F frame, Failure damage);
    }

    /** Creates a writer that asks its source for frames whenever it is flushed. */
    public FrameWriter(StreamWriter output, Dialect dialect, FrameSource<F> source) {
        this.output = output;
        this.source = source;
        chunkSize = dialect.chunkSize();
    }

    public boolean isReady() {
        return state == State.READY;
    }

    /** Returns whether it must be {@linkplain #resume() resumed} when the stream has room. */
    public boolean isBlocked() {
        return state == State.BLOCKED;
    }

    /** Returns the frame whose payload is partly written, or null. */
    public @Nullable F current() {
        return current;
    }

    /** Sends a short message that needs no frame object. The writer must be ready. */
    public void inject(Opcode opcode, int flags, long data, long tag, HostBuffer memory, long offset, int length) {
        ByteBuffer buffer = output.buffer();
        int size = FrameHeader.putMessage(buffer, 0, opcode, flags, data, tag, length);
        FrameHeader.putSequence(buffer, 0, sequence++);
        memory.copyTo(offset, buffer, size, length);
        output.stage(size + length);
        settle(send(false));
    }

    /** Sends what its source has, if it is ready. Returns whether there was anything. */
    public boolean flush() {
        return state == State.READY && write();
    }

    /** Carries on, now that the stream has room. */
    public void resume() {
        write();
    }

    /** Sends a frame without a payload as the stream's last, and returns whether the stream had room for it. */
    public boolean sendLast(F frame) {
        if (state != State.READY) {
            return false;
        }
        stageAlone(frame);
        return send(false);
    }

    /** Leaves a frame without a payload in the stream, for the next one to take along. The writer must be ready. */
    public void sendCorked(F frame) {
        stageAlone(frame);
        output.sendCorked();
        settle(!output.hasQueuedBytes());
    }

    /** Writes nothing more. */
    public void stop() {
        state = State.STOPPED;
    }

    /** Forgets the frame that it had begun, and returns it. */
    public @Nullable F dropCurrent() {
        F begun = current;
        current = null;
        return begun;
    }

    /** Stops, and frees what the stream has not taken. */
    public void close() {
        stop();
        output.close();
    }

    /**
     * Lets go of a frame's memory. The peer expects the rest of the present chunk in any case, so that is copied. If
     * more chunks were to follow, the payload is then cut short. The last chunk cannot be cut, and so needs its real
     * bytes.
     *
     * @param reason what to tell the peer with a cut
     */
    public Detachment detach(F frame, int reason) {
        if (!frame.equals(current)) {
            return Detachment.NOT_CURRENT;
        }
        current = null;
        long count = leftInChunk(frame);
        if (count > MAX_DETACHED_BYTES) {
            return giveUp();
        }
        ByteQueue queue = output.queue();
        int at = queue.extend((int) count);
        frame.payload().copyTo(position, queue.bytes(), at, (int) count);
        boolean damaged = frame.damage() != null;
        if (chunkEnd >= frame.payloadLength()) {
            return damaged ? giveUp() : Detachment.FINISHED;
        }
        if (damaged) {
            // The queue's buffer may still hold what was meant for another peer.
            Arrays.fill(queue.bytes().array(), at, at + (int) count, (byte) 0);
        }
        at = queue.extend(FrameHeader.MIN_SIZE);
        FrameHeader.putCut(queue.bytes(), at, reason);
        return Detachment.CUT;
    }

    private void stageAlone(F frame) {
        output.stage(frame.putHeader(output.buffer(), 0));
        FrameHeader.putSequence(output.buffer(), 0, sequence++);
    }

    private Detachment giveUp() {
        stop();
        return Detachment.IMPOSSIBLE;
    }

    private boolean write() {
        int calls = 0;
        boolean tookAll = state != State.STOPPED && output.sendQueued();
        while (tookAll && state != State.STOPPED && gather()) {
            // A writer that has used up its turn waits for room like one that has none, and so is resumed.
            tookAll = !output.hasQueuedBytes() && send(pipelined && endsWithFrame()) && ++calls < CALLS_PER_TURN;
        }
        settle(tookAll);
        return calls > 0 || !tookAll;
    }

    private void settle(boolean tookAll) {
        if (state != State.STOPPED) {
            state = tookAll ? State.READY : State.BLOCKED;
        }
    }

    /** Stages frames until the buffer is full or a direct range must follow. Returns whether there is anything to send. */
    private boolean gather() {
        int capacity = output.isShortOfMemory() ? FRUGAL_CAPACITY : StagingBuffers.CAPACITY;
        pipelined = current == null || current.isPipelined();
        while (direct.isEmpty() && capacity - output.staged() >= FRAME_ROOM && !isInterrupted()) {
            if (current != null) {
                proceed(current, capacity);
                continue;
            }
            F frame = source.next();
            if (frame == null) {
                return output.staged() > 0;
            }
            begin(frame, capacity);
        }
        return true;
    }

    /** Returns whether a frame that lost its memory during the gathering has put an end to it. */
    private boolean isInterrupted() {
        return state == State.STOPPED || output.hasQueuedBytes();
    }

    private void begin(F frame, int capacity) {
        int start = output.staged();
        int headerSize = frame.putHeader(output.buffer(), start);
        output.stage(headerSize);
        current = frame;
        position = 0;
        chunkEnd = chunkSize;
        copyOnly = false;
        pipelined &= frame.isPipelined();
        ByteBuffer inline = frame.inlinePayload();
        if (inline == null) {
            holdIfLastChunk(frame);
        }
        int count = inline != null ? stageInline(inline) : stagePiece(frame, capacity);
        Failure damage = frame.damage();
        if (damage != null) {
            current = null;
            direct.clear();
            output.unstageFrom(start);
            source.retract(frame, damage);
            return;
        }
        if (headerSize > 0) {
            FrameHeader.putSequence(output.buffer(), start, sequence++);
        }
        output.stage(count);
        advance(frame, count);
    }

    /** Stages the next piece of the current payload, or the end of its chunk. */
    private void proceed(F frame, int capacity) {
        if (position == chunkEnd) {
            holdIfLastChunk(frame);
        }
        int count = stagePiece(frame, capacity);
        Failure damage = frame.damage();
        if (damage != null) {
            direct.clear();
            frame.abandon(damage);
        } else if (position == chunkEnd) {
            chunkEnd += chunkSize;
            output.stage(FrameHeader.putChunkEnd(output.buffer(), output.staged()));
        } else {
            output.stage(count);
            advance(frame, count);
        }
    }

    /** The last chunk cannot be cut, so its bytes leave their device, which may fail, before the peer is promised them. */
    private void holdIfLastChunk(F frame) {
        long left = frame.payloadLength() - position;
        if (left > 0
                && left <= Math.min(chunkSize, MAX_DETACHED_BYTES)
                && frame.payload().isOnDevice()) {
            frame.payload().hold(position);
        }
    }

    private int stageInline(ByteBuffer inline) {
        Bytes.copy(inline, 0, output.buffer(), output.staged(), inline.limit());
        return inline.limit();
    }

    /**
     * Copies the next piece of a payload behind the staged bytes and returns its length, or finds a direct range and
     * returns 0.
     *
     * <p>The kernel reads zeros from the last page of a truncated file, and reports nothing. So a file's last byte is
     * always copied, and leaves only if the file is still whole then. A short payload from a file is copied in one
     * piece, while its header can still be taken back.
     */
    private int stagePiece(F frame, int capacity) {
        long left = leftInChunk(frame);
        if (left == 0) {
            return 0;
        }
        Payload payload = frame.payload();
        long directLimit = copyOnly ? 0 : left;
        int room = capacity - output.staged();
        if (payload.isInFile() && frame.payloadLength() <= StagingBuffers.OVERRUN) {
            directLimit = 0;
            room = StagingBuffers.OVERRUN;
        } else if (payload.isInFile()) {
            directLimit = Math.min(directLimit, frame.payloadLength() - position - 1);
        }
        if (direct.find(payload, position, directLimit, false)) {
            return 0;
        }
        int count = (int) Math.min(left, room);
        payload.copyTo(position, output.buffer(), output.staged(), count);
        return count;
    }

    /** Returns whether what has been gathered ends with the last byte of a frame. */
    private boolean endsWithFrame() {
        return current == null || position + direct.length() == current.payloadLength();
    }

    private long leftInChunk(F frame) {
        return Math.min(frame.payloadLength(), chunkEnd) - position;
    }

    private void advance(F frame, long count) {
        position += count;
        if (position == frame.payloadLength()) {
            current = null;
            source.sent(frame);
        }
    }

    /** Sends what is staged and the direct range, and returns whether the stream has taken it all. */
    private boolean send(boolean mayMerge) {
        long wanted = direct.length();
        long count = output.send(direct, mayMerge);
        direct.clear();
        if (count > 0) {
            advance(requireNonNull(current), count);
        }
        copyOnly |= count < 0;
        return count == wanted && !output.hasQueuedBytes();
    }
}
