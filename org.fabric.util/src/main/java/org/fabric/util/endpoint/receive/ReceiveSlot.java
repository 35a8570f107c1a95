package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.Tags;
import org.fabric.util.memory.HostBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A plain receive, for one message: into one range of memory that is neither in a mapped file nor on a device, or into a new array.
 */
sealed class ReceiveSlot permits SlotTable.Slot {
    @Nullable
    HostBuffer buffer;

    @Nullable
    Object context;

    // These two are left behind when the slot is freed, and stored only when they change.
    @Nullable
    SourceState source;

    @Nullable
    Peer peer;

    long offset;
    long length;
    long tag;
    long ignore;
    boolean tagged;
    boolean reported;

    /** Whether it gets its buffer when a message matches. Its length is then the most that it may get. */
    boolean allocates;

    @SuppressWarnings("ReferenceEquality")
    void setPattern(@Nullable Peer named, @Nullable SourceState from, boolean isTagged, long newTag, long mask) {
        if (source != from || peer != named) {
            source = from;
            peer = named;
        }
        tagged = isTagged;
        tag = newTag;
        ignore = mask;
    }

    /** Takes null for a receive that allocates. */
    void setMemory(@Nullable HostBuffer memory, long start, long size) {
        allocates = memory == null;
        buffer = memory;
        offset = start;
        length = size;
    }

    /** Passes its receive on to a free slot, and becomes free. */
    void moveTo(ReceiveSlot other) {
        other.setPattern(peer, source, tagged, tag, ignore);
        other.setMemory(buffer, offset, length);
        other.context = context;
        other.reported = reported;
        buffer = null;
        context = null;
    }

    boolean accepts(SourceState sender, boolean isTagged, long messageTag) {
        return tagged == isTagged && Tags.accepts(source, tag, ignore, sender, messageTag);
    }

    /** Copies a message in, or returns false if the heap is full, or the memory is an arena's that is closed or another thread's. */
    boolean fill(ByteBuffer bytes, int index, int count) {
        try {
            if (allocates) {
                HostBuffer array = Receive.newArray(count);
                array.copyFrom(0, bytes, index, count);
                buffer = array;
            } else {
                requireNonNull(buffer).copyFrom(offset, bytes, index, count);
            }
            return true;
        } catch (RuntimeException | OutOfMemoryError e) {
            // As an operation it meets the same error, and reports it.
            return false;
        }
    }

    /** Stops waiting for its source, and lets go of what the application may want to have collected. */
    void clear() {
        if (source != null) {
            source.removeWaiter();
        }
        buffer = null;
        context = null;
    }
}
