package org.fabric.prov.efa.device;

import java.util.Objects;
import java.util.function.Consumer;
import org.fabric.api.ErrorCode;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.progress.Driver;
import org.fabric.util.verbs.QueuePair;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/** A queue pair of libibverbs and its completion queue, both of which it closes. */
final class VerbsQueuePair implements EfaQueuePair {
    private final QueuePair queuePair;
    private final QueuePair.Shape shape;
    private final CompletionReader completions;
    private final RawAddress address;
    private final String deviceName;
    private final Consumer<VerbsQueuePair> onClose;
    private int pendingSends;
    private @Nullable Failure failure;
    private boolean closed;

    VerbsQueuePair(
            QueuePair queuePair,
            QueuePair.Shape shape,
            CompletionReader completions,
            RawAddress address,
            String deviceName,
            Consumer<VerbsQueuePair> onClose) {
        this.queuePair = queuePair;
        this.shape = shape;
        this.completions = completions;
        this.address = address;
        this.deviceName = deviceName;
        this.onClose = onClose;
    }

    @Override
    public RawAddress address() {
        return address;
    }

    @Override
    public int sendDepth() {
        return shape.sendDepth();
    }

    @Override
    public int receiveDepth() {
        return shape.receiveDepth();
    }

    @Override
    public void receive(long id, Slab pool, int packet) {
        queuePair.receive(id, pool.address(packet), pool.chunkBytes(), pool.localKey());
    }

    @Override
    public void send(long id, Destination to, Slab pool, int packet, int length) {
        long handle = admit(to);
        Objects.checkFromIndexSize(pool.index(packet), length, pool.bytes().limit());
        queuePair.send(id | CompletionReader.TRANSMIT);
        if (length <= shape.inlineBytes()) {
            queuePair.inline(pool.address(packet), length);
        } else {
            queuePair.memory(pool.address(packet), length, pool.localKey());
        }
        post(handle, to);
    }

    @Override
    public void read(long id, Destination from, long local, int length, int localKey, long remote, int remoteKey) {
        long handle = admit(from);
        queuePair.read(id | CompletionReader.TRANSMIT, remote, remoteKey).memory(local, length, localKey);
        post(handle, from);
    }

    @Override
    public void write(long id, Destination to, long local, int length, int localKey, long remote, int remoteKey) {
        long handle = admit(to);
        queuePair.write(id | CompletionReader.TRANSMIT, remote, remoteKey).memory(local, length, localKey);
        post(handle, to);
    }

    @Override
    public int poll(Listener listener, int max) {
        int count = closed ? 0 : completions.read(max);
        for (int i = 0; i < count && !closed; i++) {
            report(i, listener);
        }
        return count;
    }

    @Override
    public void drain(Listener listener) {
        // The driver takes from sends and receives in turn, so as many new completions may get in between.
        for (int left = 2 * completions.capacity(), count = 1; left > 0 && count > 0; left -= count) {
            count = poll(listener, left);
        }
    }

    @Override
    public long arm() {
        return closed ? Driver.FOREVER : completions.arm();
    }

    @Override
    public @Nullable Failure failure() {
        return failure;
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            onClose.accept(this);
            queuePair.close();
            completions.close();
        }
    }

    /** Returns whether a pointer from an asynchronous event is its {@code ibv_qp} or its {@code ibv_cq}. */
    boolean owns(long queue) {
        return queue == queuePair.pointer() || queue == completions.queue.pointer();
    }

    void stop(Failure why) {
        if (failure == null) {
            failure = why;
        }
    }

    /** Returns the address handle. Whatever can throw must come first, since the driver holds a lock until the post. */
    private long admit(Destination to) {
        if (pendingSends == shape.sendDepth()) {
            throw new IllegalStateException("the send queue is full");
        }
        return to.handle();
    }

    private void post(long handle, Destination to) {
        queuePair
                .to(handle, to.address().queuePair(), to.address().connectionId())
                .post();
        pendingSends++;
    }

    private void report(int index, Listener listener) {
        CompletionReader.Entry entry = completions.entry(index);
        DeviceError error = entry.error;
        if (error != null && error.status() == WorkStatus.FLUSHED) {
            // Only a queue pair in the error state flushes, and it would hand every new request straight back.
            stop(new Failure(
                    ErrorCode.IO_ERROR,
                    deviceName + " has stopped the queue pair with " + error
                            + "; see the kernel's log, and open a new endpoint"));
        } else if (entry.transmit) {
            pendingSends--;
            if (error == null) {
                listener.sent(entry.id);
            } else {
                listener.sendFailed(entry.id, error);
            }
        } else if (error != null) {
            listener.receiveFailed(entry.id, error);
        } else if (entry.write) {
            listener.written(
                    entry.id, entry.length, entry.immediate, completions.sourceGid(index), entry.sourceQueuePair);
        } else {
            listener.received(entry.id, entry.length, completions.sourceGid(index), entry.sourceQueuePair);
        }
    }
}
