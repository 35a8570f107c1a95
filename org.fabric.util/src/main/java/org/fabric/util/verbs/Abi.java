package org.fabric.util.verbs;

/**
 * What {@code infiniband/verbs.h} fixes, under its own names: constants, and for each structure the offsets of the
 * members that we use. A test has a C compiler check every number here.
 */
public final class Abi {
    public static final int IBV_TRANSPORT_IB = 0;
    public static final int IBV_ATOMIC_NONE = 0;
    public static final int IBV_PORT_ACTIVE = 4;
    public static final int IBV_GID_TYPE_ROCE_V2 = 2;

    public static final int IBV_ACCESS_LOCAL_WRITE = 1;
    public static final int IBV_ACCESS_REMOTE_WRITE = 2;
    public static final int IBV_ACCESS_REMOTE_READ = 4;
    public static final int IBV_ACCESS_REMOTE_ATOMIC = 8;
    public static final int IBV_ACCESS_MW_BIND = 16;
    public static final int IBV_MW_TYPE_2 = 2;

    public static final int IBV_QPT_RC = 2;
    public static final int IBV_QPT_UD = 4;
    public static final int IBV_QPT_DRIVER = 0xff;

    public static final int IBV_QP_INIT_ATTR_PD = 1;
    public static final int IBV_QP_INIT_ATTR_SEND_OPS_FLAGS = 1 << 6;
    public static final int IBV_QP_EX_WITH_RDMA_WRITE = 1;
    public static final int IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM = 2;
    public static final int IBV_QP_EX_WITH_SEND = 4;
    public static final int IBV_QP_EX_WITH_RDMA_READ = 16;

    public static final int IBV_QPS_INIT = 1;
    public static final int IBV_QPS_RTR = 2;
    public static final int IBV_QPS_RTS = 3;
    public static final int IBV_QPS_SQE = 5;
    public static final int IBV_QPS_ERR = 6;

    public static final int IBV_QP_STATE = 1;
    public static final int IBV_QP_PKEY_INDEX = 1 << 4;
    public static final int IBV_QP_PORT = 1 << 5;
    public static final int IBV_QP_QKEY = 1 << 6;
    public static final int IBV_QP_RNR_RETRY = 1 << 11;
    public static final int IBV_QP_SQ_PSN = 1 << 16;

    public static final int IBV_WR_RDMA_WRITE = 0;
    public static final int IBV_WR_RDMA_WRITE_WITH_IMM = 1;
    public static final int IBV_WR_SEND = 2;
    public static final int IBV_WR_SEND_WITH_IMM = 3;
    public static final int IBV_WR_RDMA_READ = 4;
    public static final int IBV_WR_ATOMIC_CMP_AND_SWP = 5;
    public static final int IBV_WR_ATOMIC_FETCH_AND_ADD = 6;
    public static final int IBV_WR_LOCAL_INV = 7;
    public static final int IBV_WR_BIND_MW = 8;
    public static final int IBV_SEND_FENCE = 1;
    public static final int IBV_SEND_INLINE = 8;

    public static final int IBV_WC_EX_WITH_BYTE_LEN = 1;
    public static final int IBV_WC_EX_WITH_IMM = 2;
    public static final int IBV_WC_EX_WITH_SRC_QP = 8;
    public static final int IBV_WC_EX_WITH_SLID = 16;

    public static final int IBV_WC_SUCCESS = 0;
    public static final int IBV_WC_WITH_IMM = 2;
    public static final int IBV_WC_RECV_RDMA_WITH_IMM = 129;

    public static final int IBV_EVENT_CQ_ERR = 0;
    public static final int IBV_EVENT_QP_FATAL = 1;
    public static final int IBV_EVENT_QP_REQ_ERR = 2;
    public static final int IBV_EVENT_QP_ACCESS_ERR = 3;
    public static final int IBV_EVENT_DEVICE_FATAL = 8;
    public static final int IBV_EVENT_PORT_ACTIVE = 9;
    public static final int IBV_EVENT_PORT_ERR = 10;
    public static final int IBV_EVENT_LID_CHANGE = 11;
    public static final int IBV_EVENT_GID_CHANGE = 18;

    private Abi() {}

    public interface IbvDevice {
        int TRANSPORT_TYPE = 20;
        int NAME = 24;
    }

    public interface IbvContext {
        int DEVICE = 0;
        int OPS = 8;
        int ASYNC_FD = 268;
        int ABI_COMPAT = 320;
    }

    public interface IbvContextOps {
        int ALLOC_MW = 56;
        int DEALLOC_MW = 72;
        int POLL_CQ = 88;
        int REQ_NOTIFY_CQ = 96;
        int POST_SEND = 200;
        int POST_RECV = 208;
    }

    /** This structure grows at its front, so offsets count from its last member, the {@code ibv_context}. */
    public interface VerbsContext {
        int CREATE_CQ_EX = -120;
        int CREATE_QP_EX = -56;
        int SZ = -8;
    }

    public interface IbvDeviceAttr {
        int MAX_MR_SIZE = 80;
        int VENDOR_PART_ID = 100;
        int MAX_QP = 108;
        int MAX_QP_WR = 112;
        int MAX_SGE = 120;
        int MAX_SGE_RD = 124;
        int MAX_CQ = 128;
        int MAX_CQE = 132;
        int MAX_MR = 136;
        int MAX_PD = 140;
        int MAX_QP_RD_ATOM = 144;
        int MAX_QP_INIT_RD_ATOM = 156;
        int ATOMIC_CAP = 164;
        int MAX_AH = 200;
        int PHYS_PORT_CNT = 227;
    }

    public interface IbvPortAttr {
        int STATE = 0;
        int ACTIVE_MTU = 8;
        int GID_TBL_LEN = 12;
        int MAX_MSG_SZ = 20;
        int LID = 34;
        int SM_SL = 40;
    }

    public interface IbvGidEntry {
        int SIZE = 32;
        int GID = 0;
        int GID_INDEX = 16;
        int PORT_NUM = 20;
        int GID_TYPE = 24;
    }

    public interface IbvAsyncEvent {
        int ELEMENT = 0;
        int EVENT_TYPE = 8;
    }

    public interface IbvMr {
        int LKEY = 36;
        int RKEY = 40;
    }

    public interface IbvMw {
        int RKEY = 16;
    }

    public interface IbvMwBindInfo {
        int MR = 0;
        int ADDR = 8;
        int LENGTH = 16;
        int MW_ACCESS_FLAGS = 24;
    }

    public interface IbvAhAttr {
        int GRH = 0;
        int DLID = 24;
        int SL = 26;
        int IS_GLOBAL = 29;
        int PORT_NUM = 30;
    }

    public interface IbvGlobalRoute {
        int DGID = 0;
        int SGID_INDEX = 20;
        int HOP_LIMIT = 21;
    }

    public interface IbvCompChannel {
        int FD = 8;
    }

    public interface IbvCqInitAttrEx {
        int CQE = 0;
        int CHANNEL = 16;
        int WC_FLAGS = 32;
    }

    public interface IbvCqEx {
        int STATUS = 132;
        int WR_ID = 136;
        int START_POLL = 144;
        int NEXT_POLL = 152;
        int END_POLL = 160;
        int READ_OPCODE = 168;
        int READ_VENDOR_ERR = 176;
        int READ_BYTE_LEN = 184;
        int READ_IMM_DATA = 192;
        int READ_SRC_QP = 208;
        int READ_SLID = 224;
    }

    public interface IbvWc {
        int SIZE = 48;
        int WR_ID = 0;
        int STATUS = 8;
        int OPCODE = 12;
        int VENDOR_ERR = 16;
        int BYTE_LEN = 20;
        int IMM_DATA = 24;
        int WC_FLAGS = 36;
    }

    public interface IbvQpInitAttr {
        int SEND_CQ = 8;
        int RECV_CQ = 16;
        int CAP = 32;
        int QP_TYPE = 52;
        int SQ_SIG_ALL = 56;
    }

    public interface IbvQpInitAttrEx {
        int SEND_CQ = 8;
        int RECV_CQ = 16;
        int CAP = 32;
        int QP_TYPE = 52;
        int SQ_SIG_ALL = 56;
        int COMP_MASK = 60;
        int PD = 64;
        int SEND_OPS_FLAGS = 128;
    }

    public interface IbvQpCap {
        int MAX_SEND_WR = 0;
        int MAX_RECV_WR = 4;
        int MAX_SEND_SGE = 8;
        int MAX_RECV_SGE = 12;
        int MAX_INLINE_DATA = 16;
    }

    public interface IbvQpAttr {
        int QP_STATE = 0;
        int QKEY = 16;
        int SQ_PSN = 24;
        int DEST_QP_NUM = 28;
        int QP_ACCESS_FLAGS = 32;
        int MAX_RD_ATOMIC = 126;
        int MAX_DEST_RD_ATOMIC = 127;
        int MIN_RNR_TIMER = 128;
        int PORT_NUM = 129;
        int TIMEOUT = 130;
        int RNR_RETRY = 132;
    }

    public interface IbvQp {
        int QP_NUM = 52;
    }

    public interface IbvQpEx {
        int WR_ID = 168;
        int WR_FLAGS = 176;
        int WR_RDMA_READ = 216;
        int WR_RDMA_WRITE = 224;
        int WR_RDMA_WRITE_IMM = 232;
        int WR_SEND = 240;
        int WR_SET_UD_ADDR = 272;
        int WR_SET_INLINE_DATA = 288;
        int WR_SET_SGE = 304;
        int WR_SET_SGE_LIST = 312;
        int WR_START = 320;
        int WR_COMPLETE = 328;
    }

    public interface IbvSendWr {
        int SIZE = 128;
        int WR_ID = 0;
        int SG_LIST = 16;
        int NUM_SGE = 24;
        int OPCODE = 28;
        int SEND_FLAGS = 32;
        int IMM_DATA = 36;
        int INVALIDATE_RKEY = 36;
        int WR_RDMA_REMOTE_ADDR = 40;
        int WR_RDMA_RKEY = 48;
        int WR_ATOMIC_REMOTE_ADDR = 40;
        int WR_ATOMIC_COMPARE_ADD = 48;
        int WR_ATOMIC_SWAP = 56;
        int WR_ATOMIC_RKEY = 64;
        int WR_UD_AH = 40;
        int WR_UD_REMOTE_QPN = 48;
        int WR_UD_REMOTE_QKEY = 52;
        int BIND_MW_MW = 80;
        int BIND_MW_RKEY = 88;
        int BIND_MW_BIND_INFO = 96;
    }

    public interface IbvRecvWr {
        int SIZE = 32;
        int WR_ID = 0;
        int SG_LIST = 16;
        int NUM_SGE = 24;
    }

    public interface IbvSge {
        int SIZE = 16;
        int ADDR = 0;
        int LENGTH = 8;
        int LKEY = 12;
    }
}
