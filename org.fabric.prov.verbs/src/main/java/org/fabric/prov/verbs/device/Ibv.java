package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.Verbs;

/**
 * What {@code infiniband/verbs.h} fixes for the classic calls, under its own names. Every driver has those, while the
 * extended ones of {@code org.fabric.util.verbs} are missing from several. A test has a C compiler check every number.
 */
final class Ibv {
    static final int IBV_TRANSPORT_IB = 0;
    static final int IBV_QPT_RC = 2;
    static final int IBV_QPT_UD = 4;

    static final int IBV_QPS_INIT = 1;
    static final int IBV_QPS_RTR = 2;
    static final int IBV_QPS_RTS = 3;
    static final int IBV_QPS_ERR = 6;

    static final int IBV_ACCESS_REMOTE_READ = 1 << 2;

    static final int IBV_QP_STATE = 1;
    static final int IBV_QP_PKEY_INDEX = 1 << 4;
    static final int IBV_QP_PORT = 1 << 5;
    static final int IBV_QP_QKEY = 1 << 6;
    static final int IBV_QP_SQ_PSN = 1 << 16;

    static final int IBV_WR_RDMA_WRITE = 0;
    static final int IBV_WR_RDMA_WRITE_WITH_IMM = 1;
    static final int IBV_WR_SEND = 2;
    static final int IBV_WR_SEND_WITH_IMM = 3;
    static final int IBV_WR_RDMA_READ = 4;
    static final int IBV_WR_ATOMIC_CMP_AND_SWP = 5;
    static final int IBV_WR_ATOMIC_FETCH_AND_ADD = 6;

    static final int IBV_SEND_INLINE = 8;

    static final int IBV_WC_SUCCESS = 0;
    static final int IBV_WC_RECV_RDMA_WITH_IMM = 129;
    static final int IBV_WC_WITH_IMM = 2;

    static final int IBV_EVENT_CQ_ERR = 0;
    static final int IBV_EVENT_QP_FATAL = 1;
    static final int IBV_EVENT_QP_REQ_ERR = 2;
    static final int IBV_EVENT_QP_ACCESS_ERR = 3;
    static final int IBV_EVENT_DEVICE_FATAL = 8;

    static final int IBV_GID_TYPE_ROCE_V2 = 2;

    private Ibv() {}

    /** Returns the functions. Open a device first, which says why if there is no library. */
    static Calls calls() {
        return Loaded.CALLS;
    }

    private static final class Loaded {
        static final Calls CALLS = Native.load(Calls.class, Verbs.SONAME, "rdma-core");
    }

    interface IbvDevice {
        int TRANSPORT_TYPE = 20;
        int NAME = 24;
    }

    interface IbvContext {
        int DEVICE = 0;
        int ASYNC_FD = 268;
    }

    interface IbvContextOps {
        int POLL_CQ = 88;
        int REQ_NOTIFY_CQ = 96;
        int POST_SEND = 200;
        int POST_RECV = 208;
    }

    interface IbvGidEntry {
        int SIZE = 32;
        int GID = 0;
        int GID_INDEX = 16;
        int PORT_NUM = 20;
        int GID_TYPE = 24;
    }

    interface IbvAsyncEvent {
        int ELEMENT = 0;
        int EVENT_TYPE = 8;
    }

    interface IbvQp {
        int QP_NUM = 52;
    }

    interface IbvQpInitAttr {
        int SEND_CQ = 8;
        int RECV_CQ = 16;
        int CAP = 32;
        int QP_TYPE = 52;
        int SQ_SIG_ALL = 56;
    }

    interface IbvQpCap {
        int MAX_SEND_WR = 0;
        int MAX_RECV_WR = 4;
        int MAX_SEND_SGE = 8;
        int MAX_RECV_SGE = 12;
        int MAX_INLINE_DATA = 16;
    }

    interface IbvQpAttr {
        int QP_STATE = 0;
        int QKEY = 16;
        int DEST_QP_NUM = 28;
        int QP_ACCESS_FLAGS = 32;
        int MAX_RD_ATOMIC = 126;
        int MAX_DEST_RD_ATOMIC = 127;
        int MIN_RNR_TIMER = 128;
        int PORT_NUM = 129;
        int TIMEOUT = 130;
    }

    interface IbvSendWr {
        int SIZE = 128;
        int WR_ID = 0;
        int SG_LIST = 16;
        int NUM_SGE = 24;
        int OPCODE = 28;
        int SEND_FLAGS = 32;
        int IMM_DATA = 36;
        int WR_RDMA_REMOTE_ADDR = 40;
        int WR_RDMA_RKEY = 48;
        int WR_ATOMIC_REMOTE_ADDR = 40;
        int WR_ATOMIC_COMPARE_ADD = 48;
        int WR_ATOMIC_SWAP = 56;
        int WR_ATOMIC_RKEY = 64;
        int WR_UD_AH = 40;
        int WR_UD_REMOTE_QPN = 48;
        int WR_UD_REMOTE_QKEY = 52;
    }

    interface IbvRecvWr {
        int SIZE = 32;
        int WR_ID = 0;
        int SG_LIST = 16;
        int NUM_SGE = 24;
    }

    interface IbvSge {
        int SIZE = 16;
        int ADDR = 0;
        int LENGTH = 8;
        int LKEY = 12;
    }

    interface IbvWc {
        int SIZE = 48;
        int WR_ID = 0;
        int STATUS = 8;
        int OPCODE = 12;
        int VENDOR_ERR = 16;
        int BYTE_LEN = 20;
        int IMM_DATA = 24;
        int WC_FLAGS = 36;
    }

    /** Public only because JNR-FFI implements it in another class loader. Pointers are plain numbers. */
    public interface Calls {
        long ibv_create_cq(long context, int entries, long owner, long channel, int vector);

        int ibv_destroy_cq(long queue);

        long ibv_create_qp(long domain, ByteBuffer attributes);

        int ibv_modify_qp(long queuePair, ByteBuffer attributes, int mask);

        int ibv_query_qp(long queuePair, ByteBuffer attributes, int mask, ByteBuffer initial);

        int ibv_destroy_qp(long queuePair);

        int ibv_query_pkey(long context, int port, int index, ByteBuffer key);

        long _ibv_query_gid_table(long context, ByteBuffer entries, long count, int flags, long entrySize);

        int ibv_get_async_event(long context, long event);

        void ibv_ack_async_event(long event);
    }
}
