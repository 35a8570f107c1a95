package org.fabric.prov.efa.transfer;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/**
 * The operations whose memory a transfer reads or fills, as one run of bytes. There are several where a peer's access
 * names several ranges, and none once the bytes are not wanted.
 */
public final class TransferMemory {
    private final TransportHost host;
    private final @Nullable Operation[] operations = new Operation[Ranges.MAX_COUNT];
    private int count;

    public TransferMemory(TransportHost host) {
        this.host = host;
    }

    public void add(Operation operation) {
        operations[count++] = operation;
    }

    public int count() {
        return count;
    }

    boolean isEmpty() {
        return count == 0;
    }

    public Operation get(int index) {
        return requireNonNull(operations[index]);
    }

    /** Hands its operations to another memory, whose carrier then answers for them. */
    void moveTo(TransferMemory other, Carrier carrier) {
        for (int i = 0; i < count; i++) {
            other.add(get(i));
            get(i).carriedBy(carrier);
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

    /** Copies some of its bytes to the end of a packet. */
    void appendTo(WorkRequest packet, long position, int length) {
        long start = 0;
        for (int i = 0; i < count; start += get(i++).length()) {
            long first = Math.max(position, start);
            long end = Math.min(position + length, start + get(i).length());
            if (first < end) {
                packet.append(get(i).payload(), first - start, (int) (end - first));
            }
        }
    }

    /** Returns why a copy has failed, or null if none has. */
    @Nullable
    Failure damage() {
        for (int i = 0; i < count; i++) {
            if (get(i).payload().hasFailed()) {
                return Failure.ofMemory(get(i).payload(), get(i).length());
            }
        }
        return null;
    }

    /** Ends the operations, in error if there is a failure. */
    public void end(@Nullable Failure failure) {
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
