package org.fabric.prov.verbs.rxm;

import java.nio.ByteBuffer;
import org.fabric.util.transfer.Pool;

/** The spare objects of one endpoint. */
final class Pools {
    final Pool<Send> sends = new Pool<>(Send::new);
    final Pool<Fetch> fetches = new Pool<>(Fetch::new);
    final Pool<Access> accesses = new Pool<>(Access::new);
    final Pool<AtomicRequest> atomics = new Pool<>(AtomicRequest::new);
    final Pool<Service> services = new Pool<>(Service::new);
    final Pool<Outbox.Reply> replies = new Pool<>(Outbox.Reply::new);

    private final Pool<ByteBuffer> buffers = new Pool<>(() -> ByteBuffer.allocate(Assembly.USUAL_BYTES), 8);
    private long lentBytes;

    /** Lends heap for collecting a segmented message. */
    ByteBuffer takeBuffer(int length) {
        ByteBuffer buffer = length <= Assembly.USUAL_BYTES ? buffers.take() : ByteBuffer.allocate(length);
        lentBytes += buffer.capacity();
        return buffer;
    }

    void giveBuffer(ByteBuffer buffer) {
        lentBytes -= buffer.capacity();
        if (buffer.capacity() == Assembly.USUAL_BYTES) {
            buffers.give(buffer);
        }
    }

    long lentBytes() {
        return lentBytes;
    }
}
