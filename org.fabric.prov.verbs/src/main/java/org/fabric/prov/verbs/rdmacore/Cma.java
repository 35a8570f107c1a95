package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import org.fabric.api.ErrorCode;
import org.fabric.util.verbs.RdmaCore;
import org.jspecify.annotations.Nullable;

/** What {@code rdma/rdma_cma.h} fixes, under its own names. A test has a C compiler check every number here. */
final class Cma {
    static final int RDMA_PS_TCP = 0x106;

    static final int RDMA_CM_EVENT_ADDR_RESOLVED = 0;
    static final int RDMA_CM_EVENT_ADDR_ERROR = 1;
    static final int RDMA_CM_EVENT_ROUTE_RESOLVED = 2;
    static final int RDMA_CM_EVENT_ROUTE_ERROR = 3;
    static final int RDMA_CM_EVENT_CONNECT_REQUEST = 4;
    static final int RDMA_CM_EVENT_CONNECT_RESPONSE = 5;
    static final int RDMA_CM_EVENT_CONNECT_ERROR = 6;
    static final int RDMA_CM_EVENT_UNREACHABLE = 7;
    static final int RDMA_CM_EVENT_REJECTED = 8;
    static final int RDMA_CM_EVENT_ESTABLISHED = 9;
    static final int RDMA_CM_EVENT_DISCONNECTED = 10;
    static final int RDMA_CM_EVENT_DEVICE_REMOVAL = 11;

    private static volatile @Nullable Calls calls;

    private Cma() {}

    /** Returns the functions, or throws {@link ErrorCode#NO_DEVICE} if the library is missing. */
    static Calls calls() {
        Calls loaded = calls;
        if (loaded == null) {
            loaded = RdmaCore.load(Calls.class, "librdmacm.so.1", "rdma-core (librdmacm1 on Debian)");
            calls = loaded;
        }
        return loaded;
    }

    interface RdmaEventChannel {
        int FD = 0;
    }

    interface RdmaCmId {
        int VERBS = 0;
        int ROUTE_ADDR_SRC_ADDR = 32;
        int ROUTE_ADDR_DST_ADDR = 160;
        int PORT_NUM = 348;
    }

    interface RdmaCmEvent {
        int SIZE = 80;
        int ID = 0;
        int LISTEN_ID = 8;
        int EVENT = 16;
        int STATUS = 20;
        int PARAM = 24;
    }

    interface RdmaConnParam {
        int SIZE = 24;
        int PRIVATE_DATA = 0;
        int PRIVATE_DATA_LEN = 8;
        int RESPONDER_RESOURCES = 9;
        int INITIATOR_DEPTH = 10;
        int FLOW_CONTROL = 11;
        int RETRY_COUNT = 12;
        int RNR_RETRY_COUNT = 13;
        int QP_NUM = 16;
    }

    /** Public only because JNR-FFI implements it in another class loader. Pointers are plain numbers. */
    public interface Calls {
        long rdma_create_event_channel();

        void rdma_destroy_event_channel(long channel);

        int rdma_get_cm_event(long channel, long[] event);

        int rdma_ack_cm_event(long event);

        int rdma_create_id(long channel, long[] id, long owner, int portSpace);

        int rdma_migrate_id(long id, long channel);

        int rdma_destroy_id(long id);

        int rdma_bind_addr(long id, byte[] address);

        int rdma_listen(long id, int backlog);

        int rdma_resolve_addr(long id, long source, byte[] destination, int timeoutMillis);

        int rdma_resolve_route(long id, int timeoutMillis);

        int rdma_init_qp_attr(long id, ByteBuffer attributes, int[] mask);

        int rdma_connect(long id, ByteBuffer parameters);

        int rdma_accept(long id, ByteBuffer parameters);

        int rdma_reject(long id, byte[] data, byte length);

        int rdma_establish(long id);
    }
}
