package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The 16-byte name of a port. It is stored in network order, whatever the order of the buffer.
 *
 * @param high the subnet prefix
 * @param low the interface's identifier
 */
public record Gid(long high, long low) {
    public static final int SIZE = 16;

    public static Gid read(ByteBuffer bytes, int index) {
        return new Gid(swap(bytes, bytes.getLong(index)), swap(bytes, bytes.getLong(index + Long.BYTES)));
    }

    public void write(ByteBuffer bytes, int index) {
        bytes.putLong(index, swap(bytes, high)).putLong(index + Long.BYTES, swap(bytes, low));
    }

    // Written out, as the JDK caches the class of a record whose generated methods run, and so keeps its bundle loaded.
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Gid that && high == that.high && low == that.low;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(31 * high + low);
    }

    /** Returns the text of an IPv6 address, with the first run of zeros left out. */
    @Override
    public String toString() {
        return IntStream.range(0, 8)
                .mapToObj(i -> Long.toHexString(((i < 4 ? high : low) >>> (48 - 16 * (i % 4))) & 0xffff))
                .collect(Collectors.joining(":"))
                .replaceFirst("(^|:)0(:0)+(:|$)", "::");
    }

    private static long swap(ByteBuffer bytes, long value) {
        return bytes.order().equals(ByteOrder.BIG_ENDIAN) ? value : Long.reverseBytes(value);
    }
}
