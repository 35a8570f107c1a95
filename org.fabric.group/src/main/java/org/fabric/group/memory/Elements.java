package org.fabric.group.memory;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.Buffer;
import org.fabric.api.Datatype;
import org.jspecify.annotations.Nullable;

/**
 * A range of numbers of one type, in a primitive array or in a buffer. Indexes count elements from the start of the
 * range, and are the caller's to check.
 */
public final class Elements {
    /** Up to this many elements cost less one by one than through a view of their buffer. */
    static final int FEW = 8;

    private static final int VIEW_BYTES = 1 << 20;

    private final Datatype type;
    private final @Nullable Object array;
    private final @Nullable Buffer buffer;

    /** An index into the array, or an offset into the buffer. */
    private final long start;

    private final long count;

    private Elements(Datatype type, @Nullable Object array, @Nullable Buffer buffer, long start, long count) {
        this.type = type;
        this.array = array;
        this.buffer = buffer;
        this.start = start;
        this.count = count;
    }

    /** Returns the whole of a primitive array whose elements have this type. */
    public static Elements ofArray(Object array, Datatype type, int length) {
        return new Elements(type, array, null, 0, length);
    }

    /** Returns as many elements as fit into a range of a buffer. */
    public static Elements ofBuffer(Buffer buffer, long offset, long length, Datatype type) {
        return new Elements(type, null, buffer, offset, length / type.size());
    }

    public Datatype type() {
        return type;
    }

    public long count() {
        return count;
    }

    public long bytes() {
        return count * type.size();
    }

    /** Returns whether an endpoint can transfer the elements from where they are. */
    public boolean isInBuffer() {
        return buffer != null;
    }

    public boolean isOnDevice() {
        return buffer != null && buffer.isDevice();
    }

    public boolean isReadOnly() {
        return buffer != null && buffer.isReadOnly();
    }

    /** Returns the buffer of elements that are in one. */
    public Buffer buffer() {
        return requireNonNull(buffer);
    }

    /** Returns where an element is in {@link #buffer()}. */
    public long offset(long index) {
        return start + index * type.size();
    }

    public Elements slice(long index, long length) {
        return new Elements(type, array, buffer, position(index), length);
    }

    /** Returns whether these are the very elements that start at an index of the other range. */
    public boolean startsAt(Elements other, long index) {
        return sharesMemory(other) && start == other.position(index);
    }

    /** Returns whether the ranges have an element in common, as far as their array or buffer objects show. */
    public boolean overlaps(Elements other) {
        return sharesMemory(other)
                && Math.max(start, other.start) < Math.min(position(count), other.position(other.count));
    }

    /** Returns the bits of an element, with the highest one extended to the left. */
    public long bits(long index) {
        if (buffer != null) {
            long offset = offset(index);
            return switch (type.size()) {
                case Long.BYTES -> buffer.getLong(offset);
                case Integer.BYTES -> buffer.getInt(offset);
                case Short.BYTES -> buffer.getShort(offset);
                default -> buffer.getByte(offset);
            };
        }
        return PrimitiveArrays.bits(requireNonNull(array), (int) (start + index));
    }

    /** Sets an element to the lowest of these bits. */
    public void setBits(long index, long bits) {
        if (buffer == null) {
            PrimitiveArrays.setBits(requireNonNull(array), (int) (start + index), bits);
            return;
        }
        long offset = offset(index);
        switch (type.size()) {
            case Long.BYTES -> buffer.putLong(offset, bits);
            case Integer.BYTES -> buffer.putInt(offset, (int) bits);
            case Short.BYTES -> buffer.putShort(offset, (short) bits);
            default -> buffer.putByte(offset, (byte) bits);
        }
    }

    /** Copies elements of one type between ranges that are the same or do not overlap. */
    public static void copy(Elements from, long fromIndex, Elements to, long toIndex, long count) {
        if (from.isOnDevice() || to.isOnDevice()) {
            if (!from.sharesMemory(to) || from.position(fromIndex) != to.position(toIndex)) {
                DeviceCopies.copy(from.slice(fromIndex, count), to.slice(toIndex, count));
            }
        } else if (count <= FEW) {
            for (int i = 0; i < count; i++) {
                to.setBits(toIndex + i, from.bits(fromIndex + i));
            }
        } else if (!from.sharesMemory(to) || from.position(fromIndex) != to.position(toIndex)) {
            int most = VIEW_BYTES / from.type.size();
            for (long done = 0; done < count; done += most) {
                copyPiece(from, fromIndex + done, to, toIndex + done, (int) Math.min(most, count - done));
            }
        }
    }

    private static void copyPiece(Elements from, long fromIndex, Elements to, long toIndex, int count) {
        if (to.buffer != null && from.buffer != null) {
            to.buffer.put(to.offset(toIndex), from.view(fromIndex, count));
        } else if (to.array != null) {
            PrimitiveArrays.read(
                    from.piece(fromIndex, count), from.pieceStart(fromIndex), to.array, to.pieceStart(toIndex), count);
        } else {
            PrimitiveArrays.write(
                    from.piece(fromIndex, count), from.pieceStart(fromIndex), to.piece(toIndex, count), 0, count);
        }
    }

    /** Returns what {@link PrimitiveArrays} can copy some elements to or from: their array, or a typed view. */
    Object piece(long index, int length) {
        return array != null ? array : PrimitiveArrays.view(view(index, length), type);
    }

    /** Returns where a {@link #piece} has its first element. */
    int pieceStart(long index) {
        return array != null ? (int) (start + index) : 0;
    }

    ByteBuffer view(long index, int length) {
        return buffer().asByteBuffer(offset(index), (long) length * type.size()).order(ByteOrder.LITTLE_ENDIAN);
    }

    private long position(long index) {
        return buffer == null ? start + index : offset(index);
    }

    @SuppressWarnings("ReferenceEquality") // Equal contents are not the same memory.
    private boolean sharesMemory(Elements other) {
        return array == other.array && buffer == other.buffer;
    }
}
