package org.fabric.api;

import java.nio.ByteBuffer;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Memory that transfers read and write, addressed by {@code long} offsets. Numbers are little-endian and need no
 * alignment. An access outside the buffer, or a write to a read-only one, throws {@link ErrorCode#INVALID_ARGUMENT}.
 *
 * <p>Leave the range of a pending operation alone until the operation has ended. The library keeps the buffer alive
 * meanwhile, even if the application drops it.
 */
@ProviderType
public interface Buffer extends AutoCloseable {
    /** Returns the size in bytes. */
    long size();

    /** Returns whether the memory is off the heap, as a region with remote access must be. */
    boolean isDirect();

    /** Returns whether the memory can only be read. */
    boolean isReadOnly();

    /**
     * Returns whether the memory is on a device, such as a GPU. Each accessor of such a buffer is a copy by the device's
     * driver, which takes microseconds, and the buffer has no {@linkplain #asByteBuffer() view}.
     */
    default boolean isDevice() {
        return false;
    }

    /**
     * Returns the number of the device that holds the memory.
     *
     * @throws FabricException if it is host memory
     */
    default int device() {
        throw FabricException.invalid("the %s is not device memory", this);
    }

    /**
     * Returns the device pointer to the first byte, for kernels and other libraries. It is valid until the buffer is
     * closed or becomes unreachable.
     *
     * @throws FabricException if it is host memory
     */
    default long deviceAddress() {
        throw FabricException.invalid("the %s is not device memory", this);
    }

    /** Reads one byte. */
    byte getByte(long offset);

    /** Writes one byte. */
    void putByte(long offset, byte value);

    /** Reads two bytes. */
    short getShort(long offset);

    /** Writes two bytes. */
    void putShort(long offset, short value);

    /** Reads four bytes. */
    int getInt(long offset);

    /** Writes four bytes. */
    void putInt(long offset, int value);

    /** Reads eight bytes. */
    long getLong(long offset);

    /** Writes eight bytes. */
    void putLong(long offset, long value);

    /** Reads an element of {@link Datatype#FLOAT}. */
    default float getFloat(long offset) {
        return Float.intBitsToFloat(getInt(offset));
    }

    /** Writes an element of {@link Datatype#FLOAT}. */
    default void putFloat(long offset, float value) {
        putInt(offset, Float.floatToRawIntBits(value));
    }

    /** Reads an element of {@link Datatype#DOUBLE}. */
    default double getDouble(long offset) {
        return Double.longBitsToDouble(getLong(offset));
    }

    /** Writes an element of {@link Datatype#DOUBLE}. */
    default void putDouble(long offset, double value) {
        putLong(offset, Double.doubleToRawLongBits(value));
    }

    /** Fills an array from this buffer. */
    default void get(long offset, byte[] target) {
        get(offset, target, 0, target.length);
    }

    /** Fills part of an array from this buffer. */
    void get(long offset, byte[] target, int targetOffset, int length);

    /** Copies an array into this buffer. */
    default void put(long offset, byte[] source) {
        put(offset, source, 0, source.length);
    }

    /** Copies part of an array into this buffer. */
    void put(long offset, byte[] source, int sourceOffset, int length);

    /** Fills the remaining bytes of a byte buffer from this one, and advances its position past them. */
    void get(long offset, ByteBuffer target);

    /** Copies the remaining bytes of a byte buffer into this one, and advances its position past them. */
    void put(long offset, ByteBuffer source);

    /** Returns a {@linkplain #asByteBuffer(long, long) view} of the whole buffer. */
    default ByteBuffer asByteBuffer() {
        return asByteBuffer(0, size());
    }

    /**
     * Returns a new view of part of the buffer, with no copy. It is direct and read-only if the buffer is. Like every new
     * byte buffer it is <b>big-endian</b>, so set its order to share numbers with this buffer's accessors.
     *
     * <p>The view keeps the memory from being collected. Once an allocated or mapped buffer is closed, its views are still
     * safe to touch, but no longer show its bytes.
     *
     * @throws FabricException if the range is outside the buffer, has 2 GiB or more, or is device memory
     */
    default ByteBuffer asByteBuffer(long offset, long length) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, this + " cannot be viewed as a byte buffer");
    }

    /** Returns the whole buffer as a span. */
    default Span span() {
        return new Span(this, 0, size());
    }

    /** Returns part of the buffer as a span. */
    default Span span(long offset, long length) {
        return new Span(this, offset, length);
    }

    /**
     * Ends the library's use of the memory, and frees it if the library allocated or mapped it. Its regions close. A
     * pending operation on it ends with {@link ErrorCode#CANCELED}, unless it no longer needs the memory. If that is a
     * large send which the peer has seen, the receive that takes it ends so too.
     */
    @Override
    void close();
}
