package org.fabric.prov.verbs.msg;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.connect.Connection;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.verbs.RegistrationCache;

/** Turns the application's transmits into work requests. The caller has seen to it that the send queue has room. */
final class Requester {
    private final Connection connection;
    private final QueuePair pair;
    private final WorkQueue queue;

    /** Holds the bytes that go inline, and the operands of atomics. */
    private final ByteBuffer scratch;

    private final long scratchAddress;

    Requester(Connection connection, WorkQueue queue) {
        this.connection = connection;
        pair = connection.pair();
        this.queue = queue;
        scratch = ByteBuffer.allocateDirect(Math.max(pair.inlineBytes(), Long.BYTES))
                .order(ByteOrder.nativeOrder());
        scratchAddress = Pages.addressOf(scratch);
    }

    /** Posts a request, or throws a {@link FabricException} and leaves the connection as it was. */
    void post(WorkRequest work, Operation operation) {
        long address = operation.remoteAddress();
        switch (work.kind) {
            case SEND -> {
                gather(work, operation);
                send(work, operation.hasData(), operation.data());
            }
            case WRITE -> write(work, operation, address, key(operation));
            case READ -> {
                int key = key(operation);
                checkReadsAreServed();
                work.sink(pair, operation.payload());
                pair.read(work.id, address, key);
            }
            default -> atomic(work, operation, address, key(operation));
        }
        work.operation = operation;
        operation.carriedBy(work);
        queue.posted();
    }

    /** Posts a message that has no operation, on the same terms. */
    void inject(WorkRequest work, boolean hasData, long data, HostBuffer buffer, long offset) {
        if (work.length <= pair.inlineBytes()) {
            buffer.copyTo(offset, scratch, 0, work.length);
            pair.inline(scratchAddress, work.length);
        } else {
            BounceBuffers.Block block = work.stage(pair);
            buffer.copyTo(offset, block.bytes, block.index, work.length);
        }
        send(work, hasData, data);
        queue.posted();
    }

    /** Posts an access of no bytes, which the peer's process never sees. */
    void probe(WorkRequest work) {
        connection.probe(work.id);
        queue.posted();
    }

    private void send(WorkRequest work, boolean hasData, long data) {

        if (hasData) {
            pair.send(work.id, (int) data);
        } else {
            pair.send(work.id);
        }
    }

    private void write(WorkRequest work, Operation operation, long address, int key) {
        gather(work, operation);

        if (operation.hasData()) {
            pair.write(work.id, address, key, (int) operation.data());
        } else {
            pair.write(work.id, address, key);
        }
    }

    private void atomic(WorkRequest work, Operation operation, long address, int key) {
        if (address % Long.BYTES != 0) {
            throw FabricException.invalid("its target, 0x%x, is not aligned to %d bytes", address, Long.BYTES);
        }
        DeviceAtomic atomic = requireNonNull(DeviceAtomic.of(operation.atomic(), operation.fetches()));
        if (atomic == DeviceAtomic.WRITE) {
            write(work, operation, address, key);
            return;
        }
        checkReadsAreServed();
        work.stage(pair);
        switch (atomic) {
            case ADD -> pair.fetchAdd(work.id, address, key, number(operation.payload()));
            case COMPARE_SWAP ->
                pair.compareSwap(work.id, address, key, number(operation.compare()), number(operation.payload()));
            default -> pair.read(work.id, address, key);
        }
        operation.sourceCopied();
    }

    /** A read that the peer does not serve would stay pending for ever, or stop the pair. */
    private void checkReadsAreServed() {
        if (!connection.path().canRead()) {
            throw new FabricException(
                    ErrorCode.ACCESS_DENIED, "the peer's endpoint serves no reads; it lacks FI_REMOTE_READ");
        }
    }

    private void gather(WorkRequest work, Operation operation) {
        Payload memory = operation.payload();
        if (work.length <= pair.inlineBytes() && work.length <= BounceBuffers.COPY_LIMIT) {
            memory.copyTo(0, scratch, 0, work.length);
            pair.inline(scratchAddress, work.length);
        } else if (!work.pin(pair, memory, RegistrationCache.Use.SOURCE)) {
            work.stageCopy(pair, memory);
        }
        if (!work.isPinned()) {
            operation.sourceCopied();
        }
    }

    private long number(Payload operand) {
        operand.copyTo(0, scratch, 0, Long.BYTES);
        return scratch.getLong(0);
    }

    /** A key that lost its upper half might fit another region. An access of no bytes needs none. */
    private static int key(Operation operation) {
        if (operation.key() >>> Integer.SIZE != 0 && operation.length() > 0) {
            throw new FabricException(
                    ErrorCode.KEY_REJECTED,
                    "its key, 0x%x, has more than a device's 32 bits; the region is not of verbs, or has no remote rights"
                            .formatted(operation.key()));
        }
        return (int) operation.key();
    }
}
