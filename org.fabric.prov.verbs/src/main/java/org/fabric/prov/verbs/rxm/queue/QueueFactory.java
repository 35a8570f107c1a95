package org.fabric.prov.verbs.rxm.queue;

import java.util.HashSet;
import java.util.Set;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.RegisteredMemory;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.transfer.Pool;
import org.fabric.util.verbs.Slab;

/** Sizes the queues of an endpoint's links, and provides the memory that they use. */
public final class QueueFactory implements AutoCloseable {
    private final Adapter adapter;
    private final RegisteredMemory memory;
    private final int sendDepth;
    private final int receiveDepth;
    private final Pool<SendChannel.Reply> spareReplies = new Pool<>(SendChannel.Reply::new);
    private final Set<ReceiveBuffers> retained = new HashSet<>();

    /** The depths are cut to the device's limit. */
    public QueueFactory(Adapter adapter, RegisteredMemory memory, int sendDepth, int receiveDepth) {
        this.adapter = adapter;
        this.memory = memory;
        this.sendDepth = Math.min(sendDepth, adapter.port().maxDepth());
        this.receiveDepth = Math.min(receiveDepth, adapter.port().maxDepth());
    }

    /** Returns the shape of a connection's own queue pair. */
    public QueuePair.Shape shape() {
        return new QueuePair.Shape(sendDepth, receiveDepth, 1);
    }

    /** Returns how many peers have gone and left messages in their {@link ReceiveBuffers}. */
    public int retainedCount() {
        return retained.size();
    }

    /** Frees the receive buffers that are still retained. */
    @Override
    public void close() {
        retained.forEach(buffers -> buffers.slab.close());
    }

    /**
     * Returns the shape of an {@link RdmaQueuePair}. It needs a receive for each unread notice. Such a notice either has
     * an unread announcement, or was still in the peer's send queue when its announcement was read.
     */
    QueuePair.Shape rdmaShape() {
        return new QueuePair.Shape(
                sendDepth, Math.min(receiveDepth + sendDepth, adapter.port().maxDepth()), 1);
    }

    SendChannel newChannel(LinkHandle link) {
        return new SendChannel(link, spareReplies);
    }

    ReceiveBuffers openReceiveBuffers() {
        return new ReceiveBuffers(memory.openSlab(receiveDepth, Packet.MAX_SIZE), retained);
    }

    Slab openRing() {
        return memory.openSlab(1, SendQueue.RING_BYTES);
    }

    /** See {@link Adapter#later}. */
    void later(Runnable task) {
        adapter.later(task);
    }
}
