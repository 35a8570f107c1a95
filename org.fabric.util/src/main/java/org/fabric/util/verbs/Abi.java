package org.fabric.util.verbs;

/**
 * What {@code infiniband/verbs.h} fixes, under its own names: constants, and for each structure the offsets of the
 * members that we use. A test has a C compiler check every number here.
 */
final class Abi {
    static final int IBV_ACCESS_LOCAL_WRITE = 1;
    static final int IBV_ACCESS_REMOTE_WRITE = 2;
    static final int IBV_ACCESS_REMOTE_READ = 4;
    static final int IBV_ACCESS_REMOTE_ATOMIC = 8;

    static final int IBV_ATOMIC_NONE = 0;
    static final int IBV_PORT_ACTIVE = 4;

    static final int IBV_WC_EX_WITH_BYTE_LEN = 1;
    static final int IBV_WC_EX_WITH_IMM = 2;
    static final int IBV_WC_EX_WITH_SRC_QP = 8;
    static final int IBV_WC_EX_WITH_SLID = 16;
    static final int IBV_WC_RECV_RDMA_WITH_IMM = 129;

    static final int IBV_QPT_UD = 4;
    static final int IBV_QPT_DRIVER = 0xff;
    static final int IBV_QP_INIT_ATTR_PD = 1;
    static final int IBV_QP_INIT_ATTR_SEND_OPS_FLAGS = 1 << 6;
    static final int IBV_QP_EX_WITH_RDMA_WRITE = 1;
    static final int IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM = 2;
    static final int IBV_QP_EX_WITH_SEND = 4;
    static final int IBV_QP_EX_WITH_RDMA_READ = 16;

    static final int IBV_QPS_INIT = 1;
    static final int IBV_QPS_RTR = 2;
    static final int IBV_QPS_RTS = 3;
    static final int IBV_QP_STATE = 1;
    static final int IBV_QP_PKEY_INDEX = 1 << 4;
    static final int IBV_QP_PORT = 1 << 5;
    static final int IBV_QP_QKEY = 1 << 6;
    static final int IBV_QP_RNR_RETRY = 1 << 11;
    static final int IBV_QP_SQ_PSN = 1 << 16;

    private Abi() {}

    interface IbvContext {
        int OPS = 8;
        int ABI_COMPAT = 320;
    }

    interface IbvContextOps {
        int REQ_NOTIFY_CQ = 96;
        int POST_RECV = 208;
    }

    /** This structure grows at its front, so offsets count from its last member, the {@code ibv_context}. */
    interface VerbsContext {
        int CREATE_CQ_EX = -120;
        int CREATE_QP_EX = -56;
        int SZ = -8;
    }

    interface IbvDeviceAttr {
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

    interface IbvPortAttr {
        int STATE = 0;
        int ACTIVE_MTU = 8;
        int GID_TBL_LEN = 12;
        int MAX_MSG_SZ = 20;
        int LID = 34;
        int SM_SL = 40;
    }

    interface IbvMr {
        int LKEY = 36;
        int RKEY = 40;
    }

    interface IbvAhAttr {
        int GRH = 0;
        int DLID = 24;
        int SL = 26;
        int IS_GLOBAL = 29;
        int PORT_NUM = 30;
    }

    interface IbvGlobalRoute {
        int DGID = 0;
        int SGID_INDEX = 20;
        int HOP_LIMIT = 21;
    }

    interface IbvCompChannel {
        int FD = 8;
    }

    interface IbvCqInitAttrEx {
        int CQE = 0;
        int CHANNEL = 16;
        int WC_FLAGS = 32;
    }

    interface IbvCqEx {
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

    interface IbvQpInitAttrEx {
        int SEND_CQ = 8;
        int RECV_CQ = 16;
        int CAP = 32;
        int QP_TYPE = 52;
        int SQ_SIG_ALL = 56;
        int COMP_MASK = 60;
        int PD = 64;
        int SEND_OPS_FLAGS = 128;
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
        int PORT_NUM = 129;
        int RNR_RETRY = 132;
    }

    interface IbvQp {
        int QP_NUM = 52;
    }

    interface IbvQpEx {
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
}
