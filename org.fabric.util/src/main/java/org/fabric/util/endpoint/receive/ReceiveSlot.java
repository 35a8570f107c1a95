package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.api.Buffer;
import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.Tags;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.WordCopy;
import org.fabric.util.queue.QueuedCompletion;
import org.jspecify.annotations.Nullable;

/**
 * A plain receive, for one message: into one range of memory that is neither in a mapped file nor on a device, or into a new array.
 * One that {@linkplain #complete completes} in order is its own completion: its tag and length become the message's.
 */
sealed class ReceiveSlot extends QueuedCompletion permits SlotTable.Slot {
    @Nullable
    HostBuffer buffer;

    // These three are left behind when the slot is freed, and stored only when they change.
    @Nullable
    SourceState source;

    @Nullable
    Peer peer;

    private @Nullable Parties parties;

    long ignore;
    boolean reported;

    @SuppressWarnings("ReferenceEquality")
    void setPattern(@Nullable Peer named, @Nullable SourceState from, boolean isTagged, long newTag, long mask) {
        if (peer != named || (named != null && source != from)) {
            source = from;
            peer = named;
        }
        tagged = isTagged;
        tag = newTag;
        ignore = mask;
    }

    /** Takes null for a receive that allocates. */
    void setMemory(@Nullable HostBuffer memory, long start, long size) {
        unusual = memory == null;
        buffer = memory;
        offset = start;
        length = size;
    }

    void setCompletion(boolean isReported, @Nullable Object newContext) {
        reported = isReported;
        context = newContext;
    }

    /** Returns whether it gets its buffer when a message matches. Its length is then the most that it may get. */
    boolean allocates() {
        return unusual;
    }

    /** Passes its receive on to a free slot, and becomes free. */
    void moveTo(ReceiveSlot other) {
        other.setPattern(peer, source, tagged, tag, ignore);
        other.setMemory(buffer, offset, length);
        other.setCompletion(reported, context);
        buffer = null;
        context = null;
    }

    boolean accepts(SourceState sender, boolean isTagged, long messageTag) {
        return tagged == isTagged && Tags.accepts(source, tag, ignore, sender, messageTag);
    }

    /** Copies a message in, or returns false if the heap is full, or the memory is an arena's that is closed or another thread's. */
    boolean fill(ByteBuffer bytes, int index, int count) {
        try {
            if (allocates()) {
                HostBuffer array = Receive.newArray(count);
                array.copyFrom(0, bytes, index, count);
                buffer = array;
            } else {
                WordCopy.in(bytes, index, requireNonNull(buffer), offset, count);
            }
            return true;
        } catch (RuntimeException | OutOfMemoryError e) {
            // As an operation it meets the same error, and reports it.
            return false;
        }
    }

    /** Does the same for a message that starts at a word. The bytes and the words are views of one memory. */
    boolean fill(ByteBuffer bytes, LongBuffer words, int word, int count) {
        try {
            if (buffer != null && WordCopy.tryIn(words, word, buffer, offset, count)) {
                return true;
            }
        } catch (RuntimeException e) {
            return false;
        }
        return fill(bytes, word * Long.BYTES, count);
    }

    /** Does the same for a message that has not come by {@link RingDelivery}. */
    boolean fill(MessageBytes bytes, int count) {
        try {
            if (allocates()) {
                HostBuffer array = Receive.newArray(count);
                bytes.copyTo(array, 0, count);
                buffer = array;
            } else {
                bytes.copyTo(requireNonNull(buffer), offset, count);
            }
            return true;
        } catch (RuntimeException | OutOfMemoryError e) {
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

    /** Becomes the unread completion of the message that it has been filled with. */
    @SuppressWarnings("ReferenceEquality")
    void complete(Parties named, long messageTag, int messageLength) {
        if (source != null) {
            source.removeWaiter();
        }
        if (!allocates()) {
            buffer = null;
        }
        if (parties != named) {
            parties = named;
        }
        tag = messageTag;
        length = messageLength;
        markUnread();
    }

    @Override
    public Kind kind() {
        return Kind.RECEIVE;
    }

    @Override
    public Endpoint endpoint() {
        return requireNonNull(parties).endpoint();
    }

    @Override
    public @Nullable Peer peer() {
        Peer shown = requireNonNull(parties).peer();
        return shown != null ? shown : peer;
    }

    @Override
    public @Nullable Peer sender() {
        return requireNonNull(parties).sender();
    }

    @Override
    public @Nullable Buffer allocated() {
        return buffer;
    }

    @Override
    public long lostLength() {
        return 0;
    }

    @Override
    public boolean hasData() {
        return false;
    }

    @Override
    public long data() {
        return 0;
    }

    @Override
    public boolean releasesBuffer() {
        return false;
    }

    @Override
    public @Nullable ErrorCode error() {
        return null;
    }

    @Override
    public String errorMessage() {
        return "";
    }

    @Override
    protected void clearDetails() {
        buffer = null;
    }
}
