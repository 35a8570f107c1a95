package org.fabric.group.memory;

import java.util.EnumMap;
import java.util.Map;
import org.fabric.api.AtomicOp;
import org.fabric.api.Datatype;

/**
 * Combines ranges of which some are in device memory. The library runs no kernels, so the elements pass through arrays on
 * the host, and the result has the same bits as for host memory.
 */
final class DeviceReducer {
    private static final int BLOCK_BYTES = 256 << 10;

    /** For each type, room for a block of the left operand, which also takes the result, and for one of the right. */
    private final Map<Datatype, Elements> blocks = new EnumMap<>(Datatype.class);

    private final Combiner onHost;

    /** Combines ranges in host memory. */
    interface Combiner {
        void combine(AtomicOp op, Elements left, Elements right, Elements result, int count);
    }

    DeviceReducer(Combiner onHost) {
        this.onHost = onHost;
    }

    void combine(AtomicOp op, Elements left, Elements right, Elements result, int count) {
        int most = BLOCK_BYTES / result.type().size();
        Elements room = blocks.computeIfAbsent(
                result.type(), type -> Elements.ofArray(PrimitiveArrays.create(type, 2 * most), type, 2 * most));
        for (int done = 0; done < count; done += most) {
            int length = Math.min(most, count - done);
            Elements first = room.slice(0, length);
            Elements target = result.slice(done, length);
            Elements outcome = target.isOnDevice() ? first : target;
            onHost.combine(
                    op,
                    fetched(left.slice(done, length), first),
                    fetched(right.slice(done, length), room.slice(most, length)),
                    outcome,
                    length);
            Elements.copy(outcome, 0, target, 0, length);
        }
    }

    /** Returns the elements if they are on the host, and otherwise a copy in the room. */
    private static Elements fetched(Elements elements, Elements room) {
        if (!elements.isOnDevice()) {
            return elements;
        }
        Elements.copy(elements, 0, room, 0, elements.count());
        return room;
    }
}
