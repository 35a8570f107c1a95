package org.fabric.prov.efa.receive;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.util.verbs.Slab;

/**
 * The packet buffers that the device receives into. A buffer's number is the id of its work request. When the endpoint
 * withholds them all, the device tells every sender that the receiver is not ready.
 */
public final class ReceiveQueue {
    private final EfaQueuePair queuePair;
    private final Slab buffers;
    private final int[] withheld;
    private int withheldCount;

    /** Posts every buffer of a slab. */
    public ReceiveQueue(EfaQueuePair queuePair, Slab buffers) {
        this.queuePair = queuePair;
        this.buffers = buffers;
        withheld = new int[buffers.capacity()];
        while (buffers.available() > 0) {
            repost(buffers.take());
        }
    }

    /** Returns the memory of all the buffers. */
    public ByteBuffer bytes() {
        return buffers.bytes();
    }

    /** Returns where a buffer starts in {@link #bytes()}. */
    public int index(int buffer) {
        return buffers.index(buffer);
    }

    /** Takes back a buffer whose packet has been dealt with, and posts it again unless it is to be withheld. */
    public void recycle(int buffer, boolean withhold) {
        if (withhold) {
            withheld[withheldCount++] = buffer;
        } else {
            repost(buffer);
        }
    }

    public boolean isWithholding() {
        return withheldCount > 0;
    }

    public void repostWithheld() {
        while (withheldCount > 0) {
            repost(withheld[--withheldCount]);
        }
    }

    /** Frees the buffers. The queue pair must be closed. */
    public void close() {
        buffers.close();
    }

    private void repost(int buffer) {
        queuePair.receive(buffer, buffers, buffer);
    }
}
