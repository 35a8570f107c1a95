package org.fabric.util.memory;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.LongSupplier;
import org.fabric.api.Span;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.hmem.Pipeline;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one operation, one range or several, seen as one run of bytes. It is reused from one to the next.
 *
 * <p>Its copies reach device memory through a {@link Pipeline}. All that was copied in has landed once the operation's last
 * byte has been copied, so a transport may confirm the transfer from then on, unless it {@link #hasFailed()}.
 */
public final class Payload implements UserMemory {
    private static final Span[] NO_SPANS = {};
    private static final int STAGE_SIZE = 64 << 10;

    private @Nullable HostBuffer buffer;
    private long offset;
    private long length;

    // Used only for several ranges, and then in place of the buffer.
    private Span[] spans = NO_SPANS;
    private int spanCount;

    private final @Nullable DeviceDomain devices;
    private final LongSupplier transferLength;

    /** Whether it has either of the next two. */
    private boolean guarded;

    /** Why a copy has failed. */
    private @Nullable String damage;

    private @Nullable Pipeline pipeline;

    /** Whether the last byte has been copied in. Bytes that it has overtaken then land one piece at a time. */
    private boolean endArrived;

    /** Creates one that only holds device memory, and never copies it. */
    public Payload() {
        this(null, () -> 0);
    }

    /** Creates an operation's, which tells how many of its bytes are to be moved. */
    @Internal
    public Payload(@Nullable DeviceDomain devices, LongSupplier transferLength) {
        this.devices = devices;
        this.transferLength = transferLength;
    }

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

    /** Becomes the same memory as another, and takes over the failure of any copy. It must be clear. */
    @Internal
    public void takeOver(Payload other) {
        set(other);
        takeFailureOf(other);
    }

    /** Takes the first bytes of a single range away, and gives them to another payload. */
    public void splitOff(long bytes, Payload head) {
        head.set(requireNonNull(buffer), offset, bytes);
        skip(bytes);
    }

    /** Gives up the first bytes of a single range. */
    public void skip(long bytes) {
        offset += bytes;
        length -= bytes;
    }

    /** Lets go of the memory, once no copy is under way. */
    public void clear() {
        buffer = null;
        offset = 0;
        length = 0;
        if (guarded) {
            unguard();
        }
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

    /** Returns the native address if this is one range off the heap that is still there, or else 0. */
    public long address() {
        return buffer == null ? 0 : address(0);
    }

    /** Returns the native address of one range if that is off the heap and still there, or else 0. */
    public long address(int range) {
        HostBuffer memory = buffer(range);
        return memory.address() == 0 || !isAccessible(memory) ? 0 : memory.address() + offset(range);
    }

    /** Returns how many ranges it has. */
    public int rangeCount() {
        return buffer != null ? 1 : spanCount;
    }

    /** Returns the buffer of one range. */
    public HostBuffer buffer(int range) {
        return buffer != null ? buffer : HostBuffer.of(spans[range].buffer());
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
            if (other.equals(buffer(i))) {
                return true;
            }
        }
        return other.equals(buffer);
    }

    /** Copies out {@code count} bytes, from a position in the run. */
    @Override
    public void copyTo(long position, ByteBuffer to, int index, int count) {
        Objects.checkFromIndexSize(position, count, length);
        if (buffer != null && !buffer.canVanish()) {
            buffer.copyTo(offset + position, to, index, count);
        } else {
            copyRanges(position, to, index, count, false);
        }
    }

    /** Copies in {@code count} bytes, to a position in the run. */
    @Override
    public void copyFrom(long position, ByteBuffer from, int index, int count) {
        Objects.checkFromIndexSize(position, count, length);
        if (buffer != null && !buffer.canVanish()) {
            buffer.copyFrom(offset + position, from, index, count);
        } else {
            copyRanges(position, from, index, count, true);
        }
    }

    @Internal
    @Override
    public void countMoved(long bytes) {
        if (buffer != null) {
            buffer.countMoved(bytes);
        }
    }

    @Internal
    @Override
    public long addressForLibc(long position, int count, boolean write) {
        Objects.checkFromIndexSize(position, count, length);
        return buffer == null ? 0 : buffer.addressForLibc(offset + position, count, write);
    }

    /** Copies the first bytes of another payload to its own start. If those are not right, it fails in the other's place. */
    @Internal
    public void copyFrom(Payload other, long count) {
        ByteBuffer stage = ByteBuffer.allocate((int) Math.min(count, STAGE_SIZE));
        for (long done = 0; done < count; done += STAGE_SIZE) {
            int part = (int) Math.min(count - done, STAGE_SIZE);
            other.copyTo(done, stage, 0, part);
            copyFrom(done, stage, 0, part);
        }
        takeFailureOf(other);
    }

    /** Returns why a copy has failed or some of the first bytes have vanished, or null if all is well. */
    @Internal
    public @Nullable String damage(long count) {
        String found = failure();
        long left = count;
        for (int i = 0; i < rangeCount() && found == null && left > 0; i++) {
            found = buffer(i).damage(offset(i), Math.min(left, length(i)));
            left -= length(i);
        }
        return found;
    }

    /** Returns whether a copy has failed, so that what it gave must not be passed on. */
    public boolean hasFailed() {
        return guarded && failure() != null;
    }

    /** Records that a copy which a transport has made itself has failed. */
    @Internal
    public void fail(@Nullable String cause) {
        if (damage == null && cause != null) {
            damage = cause;
            guarded = true;
        }
    }

    /** Waits until all that was copied in has landed. */
    @Internal
    public void settle() {
        if (pipeline != null) {
            pipeline.settle();
        }
    }

    /** Brings the device memory from a position on to the host, so that copying it out can no longer fail. */
    @Internal
    public void hold(long position) {
        long start = 0;
        for (int i = 0; i < rangeCount(); start += length(i++)) {
            DeviceRange memory = buffer(i).onDevice();
            if (memory != null && start + length(i) > position) {
                pipeline(memory, i, start).hold(Math.max(position, start));
            }
        }
    }

    /** Returns the pipeline for a range that starts at a position, or null if that is not on a device. */
    @Internal
    public @Nullable Pipeline pipeline(int range, long start) {
        DeviceRange memory = buffer(range).onDevice();
        return memory == null ? null : pipeline(memory, range, start);
    }

    /** Takes the bytes that have been put where its pipeline's {@link Pipeline#lendSink} said. */
    @Internal
    public void filled(int count) {
        arrivedUpTo(requireNonNull(pipeline).filled(count));
    }

    /** Returns its device memory if it is one range of that, or else null. */
    @Internal
    public @Nullable DeviceRange deviceRange() {
        return buffer == null ? null : buffer.onDevice();
    }

    /** Returns whether some of it is on a device. */
    @Internal
    public boolean isOnDevice() {
        for (int i = 0; devices != null && i < rangeCount(); i++) {
            if (buffer(i).onDevice() != null) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether some of it is in a mapped file. */
    @Internal
    public boolean isInFile() {
        for (int i = 0; i < rangeCount(); i++) {
            if (buffer(i).isFile()) {
                return true;
            }
        }
        return false;
    }

    /** Returns false for the memory of an arena that is closed, or confined to another thread. */
    @Internal
    public boolean isAccessible() {
        return buffer == null || isAccessible(buffer);
    }

    /** See {@link DeviceDomain#scratch}. */
    ByteBuffer scratch(int count) {
        return requireNonNull(devices).scratch(count);
    }

    private static boolean isAccessible(HostBuffer memory) {
        try {
            if (memory.canVanish() && !memory.needsOperation()) {
                memory.window(0).get(0);
            }
            return true;
        } catch (RuntimeException e) {
            return false;
        }
    }

    private void copyRanges(long position, ByteBuffer other, int index, int count, boolean in) {
        long skip = position;
        int done = 0;
        for (int i = 0; done < count; i++) {
            if (skip >= length(i)) {
                skip -= length(i);
                continue;
            }
            int part = (int) Math.min(count - done, length(i) - skip);
            Pipeline staged = pipeline(i, position + done - skip);
            if (staged == null) {
                copyRange(buffer(i), offset(i) + skip, other, index + done, part, in);
            } else if (in) {
                staged.copyFrom(position + done, other, index + done, part);
            } else {
                staged.copyTo(position + done, other, index + done, part);
            }
            done += part;
            skip = 0;
        }
        if (pipeline != null && in) {
            arrivedUpTo(position + count);
        } else if (pipeline != null && position + count >= transferLength.getAsLong()) {
            // The operation may wait long for its answer, and must not keep pinned memory meanwhile.
            pipeline.settle();
        }
    }

    private void arrivedUpTo(long end) {
        endArrived |= end >= transferLength.getAsLong();
        if (endArrived) {
            settle();
        }
    }

    private Pipeline pipeline(DeviceRange memory, int range, long start) {
        if (pipeline == null) {
            pipeline = requireNonNull(devices).openPipeline();
            guarded = true;
        }
        return pipeline.in(memory, offset(range), start, length(range));
    }

    private @Nullable String failure() {
        return damage != null || pipeline == null ? damage : pipeline.failure();
    }

    private void takeFailureOf(Payload other) {
        other.settle();
        fail(other.failure());
        other.unguard();
    }

    private void unguard() {
        if (pipeline != null) {
            pipeline.release();
        }
        pipeline = null;
        damage = null;
        endArrived = false;
        guarded = false;
    }

    private void copyRange(HostBuffer memory, long at, ByteBuffer other, int index, int count, boolean in) {
        if (memory.canVanish()) {
            fail(damage != null ? damage : memory.copyGuarded(at, other, index, count, in));
        } else if (in) {
            memory.copyFrom(at, other, index, count);
        } else {
            memory.copyTo(at, other, index, count);
        }
    }
}
