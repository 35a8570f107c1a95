package org.fabric.util.transfer;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;

/**
 * A short list of ranges of registered memory.
 *
 * <pre>
 *  0         8        16       24
 *  +---------+--------+--------+
 *  | address | length | key    |  for each range
 *  +---------+--------+--------+
 * </pre>
 */
public final class Ranges {
    /** The most that libfabric sends or takes. */
    public static final int MAX_COUNT = 4;

    private static final int WORDS = 3;
    public static final int RANGE_SIZE = WORDS * Long.BYTES;

    private final long[] words = new long[MAX_COUNT * WORDS];
    private int count;
    private long totalLength;

    public void clear() {
        count = 0;
        totalLength = 0;
    }

    public void add(long address, long length, long key) {
        words[count * WORDS] = address;
        words[count * WORDS + 1] = length;
        words[count * WORDS + 2] = key;
        count++;
        totalLength += length;
    }

    public void set(Ranges other) {
        System.arraycopy(other.words, 0, words, 0, words.length);
        count = other.count;
        totalLength = other.totalLength;
    }

    public int count() {
        return count;
    }

    public long totalLength() {
        return totalLength;
    }

    public long address(int range) {
        return words[range * WORDS];
    }

    public long length(int range) {
        return words[range * WORDS + 1];
    }

    public long key(int range) {
        return words[range * WORDS + 2];
    }

    /** Returns the range that holds a position, where the ranges are seen as one run of bytes. */
    public int rangeAt(long position) {
        int range = 0;
        while (start(range + 1) <= position) {
            range++;
        }
        return range;
    }

    /** Returns the address of a position in that run. */
    public long addressAt(long position) {
        int range = rangeAt(position);
        return address(range) + position - start(range);
    }

    /** Returns the bytes from a position to the end of its range. */
    public long restAt(long position) {
        return start(rangeAt(position) + 1) - position;
    }

    /** Returns the position of a range's first byte in that run. */
    public long start(int range) {
        long start = 0;
        for (int i = 0; i < range; i++) {
            start += length(i);
        }
        return start;
    }

    public int size() {
        return count * RANGE_SIZE;
    }

    public void read(ByteBuffer bytes, int index, int ranges) {
        clear();
        for (int at = index; count < ranges; at += RANGE_SIZE) {
            long length = Bytes.getLong(bytes, at + Long.BYTES);
            if (length < 0 || totalLength + length < 0) {
                throw new Violation("ranges of 2^63 bytes or more");
            }
            add(Bytes.getLong(bytes, at), length, Bytes.getLong(bytes, at + 2 * Long.BYTES));
        }
    }

    /** Returns the index after the last range. */
    public int write(ByteBuffer bytes, int index) {
        for (int i = 0; i < count * WORDS; i++) {
            Bytes.putLong(bytes, index + i * Long.BYTES, words[i]);
        }
        return index + size();
    }
}
