package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.util.memory.Bytes;

/** The parcels of one endpoint, reused by size. */
final class Parcels {
    private static final int MIN_BITS = 8;
    private static final long MAX_SPARE_BYTES = 2 << 20;

    private final List<ArrayDeque<Parcel>> spares =
            Stream.generate(ArrayDeque<Parcel>::new).limit(Integer.SIZE).toList();
    private long spareBytes;
    private long usedBytes;

    Parcel take(int length) {
        int bits = bits(length);
        Parcel parcel = spares.get(bits).pollLast();
        if (parcel == null) {
            parcel = new Parcel(1 << bits);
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
        if (spareBytes < MAX_SPARE_BYTES) {
            spareBytes += capacity;
            spares.get(bits(capacity)).addLast(parcel);
        }
    }

    long usedBytes() {
        return usedBytes;
    }

    private static int bits(int length) {
        return length <= 1 << MIN_BITS ? MIN_BITS : Integer.SIZE - Integer.numberOfLeadingZeros(length - 1);
    }
}
