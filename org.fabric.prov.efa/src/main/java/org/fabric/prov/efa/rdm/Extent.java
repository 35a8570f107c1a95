package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/**
 * The operations whose memory a transfer reads or fills, as one run of bytes. There are several where a peer's access
 * names several ranges, and none once the bytes are not wanted.
 */
final class Extent {
    private final @Nullable Operation[] operations = new Operation[Ranges.MAX_COUNT];
    private int count;

    void add(Operation operation) {
        operations[count++] = operation;
    }

    int count() {
        return count;
    }

    boolean isEmpty() {
        return count == 0;
    }

    Operation get(int index) {
        return requireNonNull(operations[index]);
    }

    /** Hands its operations to a transfer. */
    void moveTo(Transfer transfer) {
        for (int i = 0; i < count; i++) {
            transfer.carry(get(i));
        }
        clear();
    }

    /** Gives up its one operation. */
    Operation surrender() {
        Operation operation = get(0);
        clear();
        return operation;
    }

    /** Copies a packet's payload in. What lies past the end, as in a truncated message, is dropped. */
    void fill(long position, ByteBuffer from, int index, int length) {
        long start = 0;
        for (int i = 0; i < count; start += get(i++).length()) {
            long first = Math.max(position, start);
            long end = Math.min(position + length, start + get(i).length());
            if (first < end) {
                get(i).payload().copyFrom(first - start, from, index + (int) (first - position), (int) (end - first));
            }
        }
    }

    void appendTo(Work work, long position, int length) {
        long start = 0;
        for (int i = 0; i < count; start += get(i++).length()) {
            long first = Math.max(position, start);
            long end = Math.min(position + length, start + get(i).length());
            if (first < end) {
                work.append(get(i).payload(), first - start, (int) (end - first));
            }
        }
    }

    /** Ends the operations, in error if there is a failure. */
    void end(TransportHost host, @Nullable Failure failure) {
        for (int i = 0; i < count; i++) {
            if (failure == null) {
                host.complete(get(i));
            } else {
                host.fail(get(i), failure);
            }
        }
        clear();
    }

    private void clear() {
        while (count > 0) {
            operations[--count] = null;
        }
    }
}
