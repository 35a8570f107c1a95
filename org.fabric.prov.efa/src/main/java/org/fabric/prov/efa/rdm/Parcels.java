package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.util.memory.Bytes;

/** The parcels of one endpoint, reused by size. */
final class Parcels {
    private static final int MIN_BYTES = 256;

    /** Each doubling has four sizes, as a full packet is only a little more than a power of two. */
    private static final int STEP_BITS = 2;

    private static final long MAX_SPARE_BYTES = 2 << 20;

    private final List<ArrayDeque<Parcel>> spares = Stream.generate(ArrayDeque<Parcel>::new)
            .limit(Integer.SIZE << STEP_BITS)
            .toList();
    private long spareBytes;
    private long usedBytes;

    Parcel take(int length) {
        int capacity = capacity(length);
        Parcel parcel = sparesOf(capacity).pollLast();
        if (parcel == null) {
            parcel = new Parcel(capacity);
        } else {
            spareBytes -= parcel.bytes.capacity();
        }
        usedBytes += parcel.bytes.capacity();
        parcel.reset(length);
        return parcel;
    }

    Parcel copyOf(ByteBuffer bytes, int index, int length) {
        Parcel parcel = take(length);
        Bytes.copy(bytes, index, parcel.bytes, 0, length);
        return parcel;
    }

    void give(Parcel parcel) {
        int capacity = parcel.bytes.capacity();
        usedBytes -= capacity;
        if (spareBytes + capacity <= MAX_SPARE_BYTES) {
            spareBytes += capacity;
            sparesOf(capacity).addLast(parcel);
        }
    }

    long usedBytes() {
        return usedBytes;
    }

    private ArrayDeque<Parcel> sparesOf(int capacity) {
        int shift = Integer.SIZE - 1 - STEP_BITS - Integer.numberOfLeadingZeros(capacity);
        return spares.get((shift << STEP_BITS) + (capacity >> shift));
    }

    private static int capacity(int length) {
        int least = Math.max(MIN_BYTES, length);
        int step = Integer.highestOneBit(least) >> STEP_BITS;
        return (least + step - 1) & -step;
    }
}
