package org.fabric.util.hmem;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceStatistics.Count;
import org.jspecify.annotations.Nullable;

/**
 * Stages the device memory of one operation through pinned chunks, so that the device copies while the transport works:
 *
 * <pre>
 *   sending     device ──▶ [ ahead | ahead | being read ] ──▶ transport
 *   receiving   device ◀── [ landing | landing | being filled ] ◀── transport
 * </pre>
 *
 * A transport sees only plain copies, of any size and in any order. No method throws: the first error is kept as its
 * {@link #failure()}, and later copies do nothing. Positions count from the start of the payload.
 */
public final class Pipeline {
    private static final int DEPTH = 3;

    private final DeviceDomain domain;

    /** The chunks whose copies have started, oldest first. */
    private final List<Chunk> started = new ArrayList<>();

    private @Nullable Chunk filling;
    private boolean receiving;

    /** Whether its chunks must not be taken back; see {@link #hold}. */
    private boolean holding;

    /** Whether it has taken chunks from another, or lost its own. Stealing to and fro would fetch bytes many times. */
    private boolean inTheft;

    private @Nullable String failure;
    private long lastUseNanos;
    private int lentLength;

    // The range of the payload that the next call is about: its memory, and the positions at which it starts and ends.
    private @Nullable DeviceRange range;
    private long rangeOffset;
    private long rangeStart;
    private long rangeEnd;

    Pipeline(DeviceDomain domain) {
        this.domain = domain;
    }

    /** Names the range of the payload that the next call stays within. */
    public Pipeline in(DeviceRange memory, long offset, long start, long length) {
        range = memory;
        rangeOffset = offset;
        rangeStart = start;
        rangeEnd = start + length;
        lastUseNanos = domain.nanoTime();
        if (failure == null && memory.isReleased()) {
            failure = memory.damage();
        }
        return this;
    }

    public @Nullable String failure() {
        return failure;
    }

    /** Copies out, and starts to fetch what follows. */
    public void copyTo(long position, ByteBuffer to, int index, int count) {
        int done = 0;
        for (Chunk chunk; done < count && (chunk = source(position + done)) != null; ) {
            int at = (int) (position + done - chunk.position);
            int part = Math.min(count - done, chunk.length - at);
            to.put(index + done, chunk.bytes, at, part);
            done += part;
        }
        copyNow(position + done, to, index + done, count - done, false);
    }

    /** Copies in. The bytes are sure to be on the device only after {@link #settle()}. */
    public void copyFrom(long position, ByteBuffer from, int index, int count) {
        int done = 0;
        for (Chunk chunk; done < count && (chunk = sink(position + done)) != null; ) {
            int part = Math.min(count - done, chunk.bytes.capacity() - chunk.length);
            chunk.bytes.put(chunk.length, from, index + done, part);
            filled(part);
            done += part;
        }
        copyNow(position + done, from, index + done, count - done, true);
    }

    /** Returns the host address of the {@link #lentLength()} bytes from a position on, or 0 if they must be copied. */
    public long lendSource(long position) {
        Chunk chunk = source(position);
        lentLength = chunk == null ? 0 : (int) (chunk.end() - position);
        return chunk == null ? 0 : chunk.address + (position - chunk.position);
    }

    /** Returns where to put the bytes from a position on, on the same terms. {@link #filled} must follow at once. */
    public long lendSink(long position) {
        Chunk chunk = sink(position);
        lentLength = chunk == null ? 0 : (int) Math.min(chunk.bytes.capacity() - chunk.length, rangeEnd - position);
        return chunk == null ? 0 : chunk.address + chunk.length;
    }

    public int lentLength() {
        return lentLength;
    }

    /** Takes the bytes that have been put where {@link #lendSink} said, and returns the position after them. */
    public long filled(int count) {
        Chunk chunk = requireNonNull(filling);
        chunk.length += count;
        long end = chunk.end();
        if (chunk.length == chunk.bytes.capacity() || end == rangeEnd) {
            upload();
        }
        return end;
    }

    /**
     * Fetches the range from a position to its end and keeps it, so that copying it out can no longer fail. For several
     * ranges, call it in their order. It takes as much host memory as it must.
     */
    public void hold(long position) {
        if (!holding) {
            skipTo(position);
        }
        holding = true;
        fetchAhead(position, true);
        for (int i = 0; i < started.size(); i++) {
            await(started.get(i));
        }
    }

    /** Waits until all that was copied in has landed, and gives its chunks back. */
    public void settle() {
        upload();
        while (!started.isEmpty()) {
            retireFirst();
        }
        holding = false;
    }

    /** Settles, and returns to its domain for another operation. */
    public void release() {
        settle();
        failure = null;
        inTheft = false;
        range = null;
        domain.recycle(this);
    }

    long lastUseNanos() {
        return lastUseNanos;
    }

    /** Chunks are stolen once, and only for bytes that are needed now. */
    boolean maySteal() {
        return !inTheft && started.isEmpty();
    }

    void noteTheft() {
        inTheft = true;
    }

    boolean isIdleSince(long nanoTime) {
        return !holding && lastUseNanos - nanoTime < 0;
    }

    /** Returns the chunk that holds a position's byte, or null if there is none to be had. */
    private @Nullable Chunk source(long position) {
        skipTo(position);
        fetchAhead(position, false);
        Chunk first = started.isEmpty() ? null : started.get(0);
        if (first != null) {
            await(first);
        }
        return failure == null ? first : null;
    }

    private void skipTo(long position) {
        turn(false);
        while (!started.isEmpty() && !started.get(0).covers(position)) {
            retireFirst();
        }
    }

    private void fetchAhead(long position, boolean all) {
        long next = started.isEmpty()
                ? position
                : Math.max(position, started.get(started.size() - 1).end());
        try {
            while (failure == null && next < rangeEnd && (all || started.size() < DEPTH)) {
                Chunk chunk =
                        all ? domain.chunks().takeOrMake(this) : domain.chunks().take(this);
                if (chunk == null) {
                    return;
                }
                started.add(assign(chunk, next, (int) Math.min(rangeEnd - next, chunk.bytes.capacity())));
                chunk.startDownload();
                domain.statistics().add(Count.STAGED_TO_HOST, chunk.length);
                next = chunk.end();
            }
        } catch (FabricException e) {
            fail(e);
        }
    }

    /** Returns a chunk whose next byte is that of a position, or null if there is none to be had. */
    private @Nullable Chunk sink(long position) {
        turn(true);
        if (filling != null && filling.end() != position) {
            upload();
        }
        while (filling == null && failure == null) {
            Chunk chunk = started.size() < DEPTH ? domain.chunks().take(this) : null;
            if (chunk != null) {
                filling = assign(chunk, position, 0);
            } else if (started.isEmpty()) {
                return null;
            } else {
                retireFirst();
            }
        }
        return failure == null ? filling : null;
    }

    private void upload() {
        Chunk chunk = filling;
        if (chunk == null) {
            return;
        }
        filling = null;
        // Copies on different streams land in any order, so one that repeats bytes must follow the earlier ones.
        for (int i = 0; i < started.size(); i++) {
            if (started.get(i).overlaps(chunk)) {
                await(started.get(i));
            }
        }
        started.add(chunk);
        try {
            if (failure == null && chunk.length > 0) {
                chunk.startUpload();
                domain.statistics().add(Count.STAGED_TO_DEVICE, chunk.length);
            }
        } catch (FabricException e) {
            fail(e);
        }
    }

    private void copyNow(long position, ByteBuffer other, int index, int count, boolean in) {
        try {
            if (count > 0 && failure == null) {
                domain.copyNow(requireNonNull(range), offsetOf(position), other, index, count, in);
            }
        } catch (FabricException e) {
            fail(e);
        }
    }

    private void turn(boolean toReceiving) {
        if (receiving != toReceiving) {
            settle();
            receiving = toReceiving;
        }
    }

    private Chunk assign(Chunk chunk, long position, int length) {
        return chunk.standFor(requireNonNull(range), offsetOf(position), position, length);
    }

    private long offsetOf(long position) {
        return rangeOffset + position - rangeStart;
    }

    private void retireFirst() {
        Chunk chunk = started.remove(0);
        await(chunk);
        domain.chunks().give(chunk);
    }

    private void await(Chunk chunk) {
        try {
            chunk.await();
        } catch (FabricException e) {
            fail(e);
        }
    }

    private void fail(FabricException cause) {
        if (failure == null) {
            failure = domain.statistics().failed(cause);
        }
    }
}
