package org.fabric.prov.verbs.device;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.fabric.prov.verbs.device.Cma.RdmaEventChannel;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.verbs.Native;

/** An {@code rdma_event_channel}, with the ids whose events it carries. */
final class CmChannel implements AutoCloseable {
    final long pointer;
    final Map<Long, CmId> ids = new HashMap<>();

    private final Cma.Calls calls = Cma.calls();
    private final int descriptor;

    CmChannel() {
        pointer = calls.rdma_create_event_channel();
        if (pointer == 0) {
            throw Errno.exception(Native.errno(), "open /dev/infiniband/rdma_cm (of the kernel module rdma_ucm)");
        }
        descriptor = Native.integer(pointer, RdmaEventChannel.FD);
        Libc.makeNonBlocking(descriptor);
    }

    int descriptor() {
        return descriptor;
    }

    /** Hands the waiting events to their ids. */
    void dispatch() {
        long[] taken = {0};
        while (calls.rdma_get_cm_event(pointer, taken) == 0) {
            CmEvent event = new CmEvent(taken[0]);
            calls.rdma_ack_cm_event(taken[0]);
            CmId id = ids.get(event.kind == Cma.RDMA_CM_EVENT_CONNECT_REQUEST ? event.listener : event.id);
            if (id != null) {
                id.handler.accept(event);
            }
        }
    }

    /** Closes the channel, and the ids that are left on it. */
    @Override
    public void close() {
        List.copyOf(ids.values()).forEach(CmId::close);
        calls.rdma_destroy_event_channel(pointer);
    }
}
