package org.fabric.prov.tcp.stream;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** Follows the payload that is arriving on a stream, and passes its bytes to the sink that the frame's handler has named. */
public final class PayloadReader {
    private static final PayloadSink NOWHERE = new PayloadSink() {
        @Override
        public @Nullable Payload memory() {
            return null;
        }

        @Override
        public void finish() {}

        @Override
        public void cut(int reason) {}
    };

    private final long chunkSize;
    private @Nullable PayloadSink sink;
    private long length;
    private long position;
    private long chunkEnd;

    /** The kernel could not write to the sink's memory, so the rest goes through copies that record the cause. */
    private boolean copyOnly;

    private boolean longPayloadLikely;

    /** Creates a reader that is between two payloads. */
    public PayloadReader(Dialect dialect) {
        chunkSize = dialect.chunkSize();
    }

    /** Directs the next bytes of the stream to a sink. */
    public void begin(PayloadSink target, long count) {
        if (count == 0) {
            target.finish();
            return;
        }
        sink = target;
        length = count;
        position = 0;
        chunkEnd = chunkSize;
        copyOnly = false;
    }

    /** Drops the next bytes of the stream. */
    public void skip(long count) {
        begin(NOWHERE, count);
    }

    /** Says that a long payload is likely to follow the next header, so that little of it should be staged. */
    public void expectLongPayload() {
        longPayloadLikely = true;
    }

    /** Returns how many bytes a sink has been given, or 0 if its payload is not the one that is arriving. */
    public long filled(PayloadSink target) {
        return target.equals(sink) ? position : 0;
    }

    boolean isLongPayloadLikely() {
        return longPayloadLikely;
    }

    void forgetExpectation() {
        longPayloadLikely = false;
    }

    /** Returns whether a payload has begun and has not ended. */
    boolean isActive() {
        return sink != null;
    }

    boolean hasMemory() {
        return sink != null && sink.memory() != null;
    }

    long left() {
        return length - position;
    }

    /** Returns the bytes of payload that come before the next header, which are 0 if none is active. */
    long leftInChunk() {
        return sink == null ? 0 : Math.min(length, chunkEnd) - position;
    }

    /** Sets a range to where the kernel can put the next bytes, and returns whether there is such a place. */
    boolean findDirect(DirectRange range) {
        Payload memory = sink == null || copyOnly ? null : sink.memory();
        return memory != null && range.find(memory, position, leftInChunk(), true);
    }

    /** Hears that the kernel could not write to the range that was found. */
    void faulted() {
        copyOnly = true;
    }

    /** Passes on bytes of the present chunk, and returns how many the sink has taken. */
    int take(ByteBuffer bytes, int index, int count) {
        PayloadSink target = requireNonNull(sink);
        Payload memory = target.memory();
        int taken = memory == null ? target.keep(bytes, index, count) : count;
        if (memory != null && position < memory.length()) {
            memory.copyFrom(position, bytes, index, (int) Math.min(count, memory.length() - position));
        }
        advance(taken);
        return taken;
    }

    /** Counts bytes that have reached the sink. */
    void advance(long count) {
        position += count;
        if (position < length) {
            longPayloadLikely = position == chunkEnd;
            return;
        }
        PayloadSink target = requireNonNull(sink);
        sink = null;
        longPayloadLikely = length > Limits.MAX_EAGER;
        target.finish();
    }

    /** Takes the header that follows a chunk. */
    void endChunk(FrameHeader header) {
        chunkEnd += chunkSize;
        if (header.isCut()) {
            PayloadSink target = requireNonNull(sink);
            sink = null;
            target.cut(header.reason());
        }
    }
}
