package org.fabric.group.collective;

import java.util.stream.IntStream;
import org.fabric.api.FabricException;
import org.fabric.group.memory.Elements;
import org.jspecify.annotations.Nullable;

/** How a range divides into one block for each rank. The blocks follow each other without gaps. */
public final class Blocks {
    /** No memory is this large, and sums and products of such counts cannot overflow. */
    private static final long MAX_COUNT = 1L << 48;

    private final int size;
    private final long each;
    private final long total;
    private final long @Nullable [] starts;

    private Blocks(int size, long each, long total, long @Nullable [] starts) {
        this.size = size;
        this.each = each;
        this.total = total;
        this.starts = starts;
    }

    /** Divides a count evenly. */
    public static Blocks even(long total, int size) {
        if (total % size != 0) {
            throw FabricException.invalid("%d elements cannot be divided evenly among %d ranks", total, size);
        }
        return nearlyEven(total, size);
    }

    /** Divides any count. The last blocks may be shorter than the others, or empty. */
    static Blocks nearlyEven(long total, int size) {
        return new Blocks(size, (total + size - 1) / size, total, null);
    }

    /** Returns one of the parts of a range, which have so many elements each. Those past the last are empty. */
    static Elements part(Elements whole, long index, long each) {
        long start = Math.min(index * each, whole.count());
        return whole.slice(start, Math.min(each, whole.count() - start));
    }

    /** Takes the count of each block. The array is not kept. */
    public static Blocks of(long[] counts, long total, int size) {
        if (counts.length != size) {
            throw FabricException.invalid("there are %d counts for %d ranks", counts.length, size);
        }
        long[] starts = new long[size + 1];
        for (int rank = 0; rank < size; rank++) {
            if (counts[rank] < 0 || counts[rank] > MAX_COUNT - starts[rank]) {
                throw FabricException.invalid("the count for rank %d cannot be %d", rank, counts[rank]);
            }
            starts[rank + 1] = starts[rank] + counts[rank];
        }
        if (starts[size] != total) {
            throw FabricException.invalid("the counts add up to %d, but there are %d elements", starts[size], total);
        }
        return new Blocks(size, 0, total, starts);
    }

    public long start(int rank) {
        return starts == null ? Math.min(rank * each, total) : starts[rank];
    }

    public long count(int rank) {
        return start(rank + 1) - start(rank);
    }

    /** Returns whether the counts were given one by one. */
    boolean isVarying() {
        return starts != null;
    }

    long largest() {
        return starts == null
                ? each
                : IntStream.range(0, size).mapToLong(this::count).max().orElse(0);
    }

    Elements slice(Elements whole, int rank) {
        return whole.slice(start(rank), count(rank));
    }

    /** Returns what ranks compare: the count of each block if they are even, and otherwise a hash of all counts. */
    long digest() {
        if (starts == null) {
            return each;
        }
        long hash = 0;
        for (long start : starts) {
            hash = mix(hash, start);
        }
        return hash;
    }

    /** Adds a value to a hash, by the finalizer of SplitMix64. */
    static long mix(long hash, long value) {
        long bits = hash + value + 0x9E37_79B9_7F4A_7C15L;
        bits = (bits ^ bits >>> 30) * 0xBF58_476D_1CE4_E5B9L;
        bits = (bits ^ bits >>> 27) * 0x94D0_49BB_1331_11EBL;
        return bits ^ bits >>> 31;
    }
}
