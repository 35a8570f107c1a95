package org.fabric.group;

import org.fabric.api.Buffer;
import org.fabric.api.Datatype;
import org.fabric.api.FabricException;
import org.fabric.api.Span;
import org.fabric.group.memory.Elements;

/**
 * A range of numbers of one type that an operation reads or fills: a primitive array, a range of a buffer, or a slice of
 * either. It is a view, and copies nothing. Ranks may mix arrays and buffers in one operation.
 *
 * <p>Buffers are transferred from where they are, and those of {@link Group#buffers()} are the fastest. An array is copied
 * on its way. A buffer may be device memory if the group was joined with {@link org.fabric.api.Capability#HMEM}.
 */
public final class Data {
    final Elements elements;

    private Data(Elements elements) {
        this.elements = elements;
    }

    /** Views an array as elements of {@link Datatype#INT8}. */
    public static Data of(byte[] array) {
        return new Data(Elements.ofArray(array, Datatype.INT8, array.length));
    }

    /** Views an array as elements of {@link Datatype#INT16}. */
    public static Data of(short[] array) {
        return new Data(Elements.ofArray(array, Datatype.INT16, array.length));
    }

    /** Views an array as elements of {@link Datatype#INT32}. */
    public static Data of(int[] array) {
        return new Data(Elements.ofArray(array, Datatype.INT32, array.length));
    }

    /** Views an array as elements of {@link Datatype#INT64}. */
    public static Data of(long[] array) {
        return new Data(Elements.ofArray(array, Datatype.INT64, array.length));
    }

    /** Views an array as elements of {@link Datatype#FLOAT}. */
    public static Data of(float[] array) {
        return new Data(Elements.ofArray(array, Datatype.FLOAT, array.length));
    }

    /** Views an array as elements of {@link Datatype#DOUBLE}. */
    public static Data of(double[] array) {
        return new Data(Elements.ofArray(array, Datatype.DOUBLE, array.length));
    }

    /** Views a whole buffer as little-endian elements. */
    public static Data of(Buffer buffer, Datatype type) {
        return of(buffer.span(), type);
    }

    /**
     * Views a range of a buffer as little-endian elements.
     *
     * @throws FabricException if its length is not a multiple of an element's
     */
    public static Data of(Span span, Datatype type) {
        if (span.length() % type.size() != 0) {
            throw FabricException.invalid("%d bytes are no whole number of %s elements", span.length(), type);
        }
        return new Data(Elements.ofBuffer(span.buffer(), span.offset(), span.length(), type));
    }

    /** Returns the type of the elements. */
    public Datatype type() {
        return elements.type();
    }

    /** Returns the number of elements. */
    public long count() {
        return elements.count();
    }

    /**
     * Returns a view of {@code count} elements, from an index on.
     *
     * @throws FabricException if they are not all in this range
     */
    public Data slice(long index, long count) {
        if ((index | count) < 0 || count > count() - index) {
            throw FabricException.invalid("%d elements at index %d are outside a range of %d", count, index, count());
        }
        return new Data(elements.slice(index, count));
    }

    @Override
    public String toString() {
        return count() + " x " + type();
    }

    /** Returns the elements, which an operation is to fill. */
    Elements writable() {
        if (elements.isReadOnly()) {
            throw FabricException.invalid("a read-only buffer cannot take a result");
        }
        return elements;
    }
}
