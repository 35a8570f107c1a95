package org.fabric.prov.efa.receive;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.heap.PacketCopy;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * A copy of a request that cannot be served yet. The segments of a medium message or a runt are put together in one
 * copy, behind the headers of the segment that came first, so that the whole reads like a single packet.
 */
final class HeldRequest {
    /** By default, libfabric sends up to 64 KiB as a medium message, and 300 KiB as a runt. */
    private static final int MAX_SEGMENTED_BYTES = 16 << 20;

    /** Bounds the work of checking a message's segments against each other. */
    private static final int MAX_SEGMENTS = 2048;

    /** Those of a medium message of 64 KiB. */
    private static final int USUAL_SEGMENTS = 8;

    /** The most that a pooled request keeps room for, which is enough for the usual runt. */
    private static final int KEPT_SEGMENTS = 64;

    private @Nullable PacketCopy copy;
    private int headerSize;
    private int packets;
    private int missingBytes;

    /** The start and the end of each segment that has come. */
    private int[] segments = new int[2 * USUAL_SEGMENTS];

    static boolean isSegment(Packet request) {
        return request.type().has(Field.OFFSET);
    }

    /** Throws a {@link Violation} unless a segment lies inside a message of an acceptable length. */
    static void checkSegment(Packet segment) {
        long length = segment.segmentedLength();
        int count = segment.payloadLength();
        if (length > MAX_SEGMENTED_BYTES || count == 0 || count > length - segment.get(Field.OFFSET)) {
            throw new Violation(
                    "%d bytes at offset %d of a medium message of %d, which may have up to %d",
                    count, segment.get(Field.OFFSET), length, MAX_SEGMENTED_BYTES);
        }
    }

    /** Copies a request. Of a segment it copies only the headers, and leaves the payload to {@link #addSegment}. */
    void hold(Packet request, HeapBudget.Account account) {
        boolean segment = isSegment(request);
        int payloadLength = segment ? (int) request.segmentedLength() : request.payloadLength();
        account.makeRoom(payloadLength);
        headerSize = request.payloadIndex() - request.index();
        copy = account.take(headerSize + payloadLength);
        Bytes.copy(request.bytes(), request.index(), copy.bytes(), 0, segment ? headerSize : copy.length());
        packets = segment ? 0 : 1;
        missingBytes = segment ? payloadLength : 0;
    }

    /** Takes a checked segment. An overlap would leave a hole, in which the bytes of an earlier packet would show. */
    void addSegment(Packet segment) {
        if (packets == MAX_SEGMENTS) {
            throw new Violation("a medium message in more than %d segments", MAX_SEGMENTS);
        }
        int from = segment.getInt(Field.OFFSET);
        int to = from + segment.payloadLength();
        if (isWhole() || segment.segmentedLength() != copy().length() - headerSize || overlaps(from, to)) {
            throw new Violation("a segment that does not fit the rest of its message");
        }
        if (segments.length == 2 * packets) {
            segments = Arrays.copyOf(segments, 2 * segments.length);
        }
        segments[2 * packets] = from;
        segments[2 * packets + 1] = to;
        packets++;
        missingBytes -= to - from;
        Bytes.copy(segment.bytes(), segment.payloadIndex(), copy().bytes(), headerSize + from, to - from);
    }

    boolean isWhole() {
        return missingBytes == 0;
    }

    /** Returns how many packets it was made from. */
    int packets() {
        return packets;
    }

    PacketCopy copy() {
        return requireNonNull(copy);
    }

    void release(HeapBudget.Account account) {
        account.give(copy());
        copy = null;
        if (segments.length > 2 * KEPT_SEGMENTS) {
            segments = new int[2 * USUAL_SEGMENTS];
        }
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
