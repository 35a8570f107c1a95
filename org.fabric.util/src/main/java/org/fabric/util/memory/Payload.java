package org.fabric.util.memory;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.fabric.api.Span;
import org.jspecify.annotations.Nullable;

/** The memory of one operation, one range or several, seen as one run of bytes. It is reused from one to the next. */
public final class Payload {
    private static final Span[] NO_SPANS = {};

    private @Nullable HostBuffer buffer;
    private long offset;
    private long length;

    // Used only for several ranges, and then in place of the buffer.
    private Span[] spans = NO_SPANS;
    private int spanCount;

    /** Becomes one range, which has been admitted. */
    public Payload set(HostBuffer newBuffer, long newOffset, long newLength) {
        buffer = newBuffer;
        offset = newOffset;
        length = newLength;
        return this;
    }

    /** Becomes a list of ranges, which it checks. It must be clear. */
    public Payload set(List<Span> list, BufferGate gate, boolean write) {
        int count = list.size();
        if (spans.length < count) {
            spans = new Span[count];
        }
        for (int i = 0; i < count; i++) {
            Span span = list.get(i);
            HostBuffer admitted = gate.admit(span.buffer(), span.offset(), span.length(), write);
            if (count == 1) {
                return set(admitted, span.offset(), span.length());
            }
            spans[spanCount++] = span;
            length += span.length();
        }
        offset = count == 0 ? 0 : spans[0].offset();
        return this;
    }

    /** Becomes the same memory as another. It must be clear. */
    public void set(Payload other) {
        buffer = other.buffer;
        offset = other.offset;
        length = other.length;
        if (other.spanCount > 0) {
            spanCount = other.spanCount;
            if (spans.length < spanCount) {
                spans = new Span[spanCount];
            }
            System.arraycopy(other.spans, 0, spans, 0, spanCount);
        }
    }

    /** Takes the first bytes of a single range away, and gives them to another payload. */
    public void splitOff(long bytes, Payload head) {
        head.set(requireNonNull(buffer), offset, bytes);
        offset += bytes;
        length -= bytes;
    }

    /** Lets go of the memory. */
    public void clear() {
        buffer = null;
        offset = 0;
        length = 0;
        if (spanCount > 0) {
            Arrays.fill(spans, null);
            spanCount = 0;
        }
    }

    public long length() {
        return length;
    }

    /** Returns where the first range starts in its buffer. */
    public long offset() {
        return offset;
    }

    /** Returns the native address if this is one range off the heap, or else 0. */
    public long address() {
        return buffer == null || buffer.address() == 0 ? 0 : buffer.address() + offset;
    }

    /** Returns how many ranges it has. */
    public int rangeCount() {
        return buffer != null ? 1 : spanCount;
    }

    /** Returns the buffer of one range. */
    public HostBuffer buffer(int range) {
        return buffer != null ? buffer : (HostBuffer) spans[range].buffer();
    }

    /** Returns where one range starts in its buffer. */
    public long offset(int range) {
        return buffer != null ? offset : spans[range].offset();
    }

    /** Returns the bytes of one range. */
    public long length(int range) {
        return buffer != null ? length : spans[range].length();
    }

    public boolean uses(HostBuffer other) {
        for (int i = 0; i < spanCount; i++) {
            if (other.equals(spans[i].buffer())) {
                return true;
            }
        }
        return other.equals(buffer);
    }

    /** Copies out {@code count} bytes, from a position in the run. */
    public void copyTo(long position, ByteBuffer to, int index, int count) {
        Objects.checkFromIndexSize(position, count, length);
        if (buffer != null) {
            buffer.copyTo(offset + position, to, index, count);
        } else {
            copySpans(position, to, index, count, false);
        }
    }

    /** Copies in {@code count} bytes, to a position in the run. */
    public void copyFrom(long position, ByteBuffer from, int index, int count) {
        Objects.checkFromIndexSize(position, count, length);
        if (buffer != null) {
            buffer.copyFrom(offset + position, from, index, count);
        } else {
            copySpans(position, from, index, count, true);
        }
    }

    private void copySpans(long position, ByteBuffer other, int index, int count, boolean in) {
        long skip = position;
        int done = 0;
        for (int i = 0; done < count; i++) {
            Span span = spans[i];
            if (skip >= span.length()) {
                skip -= span.length();
                continue;
            }
            int part = (int) Math.min(count - done, span.length() - skip);
            HostBuffer memory = (HostBuffer) span.buffer();
            if (in) {
                memory.copyFrom(span.offset() + skip, other, index + done, part);
            } else {
                memory.copyTo(span.offset() + skip, other, index + done, part);
            }
            done += part;
            skip = 0;
        }
    }
}
