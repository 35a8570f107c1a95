package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.fabric.prov.verbs.device.CmChannel;
import org.fabric.prov.verbs.device.CmEvent;
import org.fabric.prov.verbs.device.CmId;
import org.fabric.prov.verbs.rdmacore.Cma.RdmaCmEvent;
import org.fabric.prov.verbs.rdmacore.Cma.RdmaConnParam;
import org.fabric.prov.verbs.rdmacore.Cma.RdmaEventChannel;
import org.fabric.util.inet.Interface;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.RdmaCore;

/** An {@code rdma_event_channel}, with the ids whose events it carries. */
final class NativeCmChannel implements CmChannel, AutoCloseable {
    final long pointer;
    final Map<Long, NativeCmId> ids = new HashMap<>();

    private final Cma.Calls calls = Cma.calls();
    private final int descriptor;

    NativeCmChannel() {
        pointer = calls.rdma_create_event_channel();
        if (pointer == 0) {
            throw Errno.exception(RdmaCore.errno(), "open /dev/infiniband/rdma_cm (of the kernel module rdma_ucm)");
        }
        descriptor = RdmaCore.integer(pointer, RdmaEventChannel.FD);
        Libc.makeNonBlocking(descriptor);
    }

    int descriptor() {
        return descriptor;
    }

    @Override
    public NativeCmId bind(Interface on, int port) {
        return NativeCmId.bind(this, on, port);
    }

    @Override
    public void adopt(CmId id) {
        ((NativeCmId) id).moveTo(this);
    }

    /** Hands the waiting events to their ids. */
    void dispatch() {
        long[] event = {0};
        while (calls.rdma_get_cm_event(pointer, event) == 0) {
            dispatch(event[0]);
        }
    }

    /** Closes the channel, and the ids that are left on it. */
    @Override
    public void close() {
        List.copyOf(ids.values()).forEach(NativeCmId::close);
        calls.rdma_destroy_event_channel(pointer);
    }

    /** An event is copied and acknowledged before its handler runs, because until then its id cannot be destroyed. */
    private void dispatch(long event) {
        ByteBuffer struct = Pages.view(event, RdmaCmEvent.SIZE);
        int type = struct.getInt(RdmaCmEvent.EVENT);
        int status = struct.getInt(RdmaCmEvent.STATUS);
        long subject = struct.getLong(RdmaCmEvent.ID);
        boolean isRequest = type == Cma.RDMA_CM_EVENT_CONNECT_REQUEST;
        NativeCmId id = ids.get(isRequest ? struct.getLong(RdmaCmEvent.LISTEN_ID) : subject);
        byte[] privateData = privateData(struct);
        calls.rdma_ack_cm_event(event);
        if (id != null && isRequest) {
            id.requested(subject, privateData);
        } else if (id != null) {
            id.handle(new CmEvent(kind(type), status, privateData));
        }
    }

    private static byte[] privateData(ByteBuffer event) {
        long address = event.getLong(RdmaCmEvent.PARAM + RdmaConnParam.PRIVATE_DATA);
        int length = Byte.toUnsignedInt(event.get(RdmaCmEvent.PARAM + RdmaConnParam.PRIVATE_DATA_LEN));
        byte[] data = new byte[address == 0 ? 0 : length];
        if (data.length > 0) {
            Pages.view(address, length).get(0, data);
        }
        return data;
    }

    private static CmEvent.Kind kind(int type) {
        return switch (type) {
            case Cma.RDMA_CM_EVENT_ADDR_RESOLVED -> CmEvent.Kind.ADDRESS_RESOLVED;
            case Cma.RDMA_CM_EVENT_ADDR_ERROR -> CmEvent.Kind.ADDRESS_ERROR;
            case Cma.RDMA_CM_EVENT_ROUTE_RESOLVED -> CmEvent.Kind.ROUTE_RESOLVED;
            case Cma.RDMA_CM_EVENT_ROUTE_ERROR -> CmEvent.Kind.ROUTE_ERROR;
            case Cma.RDMA_CM_EVENT_CONNECT_RESPONSE -> CmEvent.Kind.ACCEPTED;
            case Cma.RDMA_CM_EVENT_ESTABLISHED -> CmEvent.Kind.ESTABLISHED;
            case Cma.RDMA_CM_EVENT_REJECTED -> CmEvent.Kind.REJECTED;
            case Cma.RDMA_CM_EVENT_UNREACHABLE, Cma.RDMA_CM_EVENT_CONNECT_ERROR -> CmEvent.Kind.UNREACHABLE;
            case Cma.RDMA_CM_EVENT_DISCONNECTED -> CmEvent.Kind.DISCONNECTED;
            case Cma.RDMA_CM_EVENT_DEVICE_REMOVAL -> CmEvent.Kind.DEVICE_REMOVED;
            default -> CmEvent.Kind.OTHER;
        };
    }
}
