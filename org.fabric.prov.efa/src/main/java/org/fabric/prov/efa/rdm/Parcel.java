package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Violation;

/** A packet, or a part of one, that is kept on the heap so that the device's buffer can be used again. */
final class Parcel {
    final ByteBuffer bytes;
    int length;

    /** How many packets it was made from. */
    int packets;

    // A medium message or a runt is put together here, behind the headers of the segment that came first.
    private int payloadIndex;
    private int missing;
    private int[] segments = {};

    Parcel(int capacity) {
        bytes = ByteBuffer.allocate(capacity);
    }

    void reset(int newLength) {
        length = newLength;
        packets = 1;
        payloadIndex = 0;
        missing = 0;
    }

    boolean isWhole() {
        return missing == 0;
    }

    /** Leaves everything after the headers to {@link #addSegment}. */
    void expectSegments(int headerSize) {
        payloadIndex = headerSize;
        missing = length - headerSize;
        packets = 0;
    }

    /**
     * Takes a segment that lies inside its message. Overlaps would leave a hole, and an earlier packet's bytes in it.
     */
    void addSegment(Packet segment) {
        int from = segment.getInt(Field.OFFSET);
        int to = from + segment.payloadLength();
        if (isWhole() || segment.segmentedLength() != length - payloadIndex || overlaps(from, to)) {
            throw new Violation("a segment that does not fit the rest of its message");
        }
        if (segments.length == 2 * packets) {
            segments = Arrays.copyOf(segments, 4 * packets + 16);
        }
        segments[2 * packets] = from;
        segments[2 * packets + 1] = to;
        packets++;
        missing -= to - from;
        Bytes.copy(segment.bytes(), segment.payloadIndex(), bytes, payloadIndex + from, to - from);
    }

    private boolean overlaps(int from, int to) {
        for (int i = 0; i < packets; i++) {
            if (from < segments[2 * i + 1] && segments[2 * i] < to) {
                return true;
            }
        }
        return false;
    }
}
