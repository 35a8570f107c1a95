package org.fabric.prov.efa.device;

import java.nio.ByteBuffer;

/**
 * What {@code infiniband/efadv.h} fixes, under its own names. A test has a C compiler check every number here. libefa
 * is told how much of a structure its caller knows, so a {@code SIZE} may be less than that of a newer header.
 */
final class Efadv {
    static final int EFADV_DEVICE_ATTR_CAPS_RDMA_READ = 1;
    static final int EFADV_DEVICE_ATTR_CAPS_RNR_RETRY = 1 << 1;
    static final int EFADV_DEVICE_ATTR_CAPS_CQ_WITH_SGID = 1 << 2;
    static final int EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE = 1 << 3;
    static final int EFADV_DEVICE_ATTR_CAPS_UNSOLICITED_WRITE_RECV = 1 << 4;
    static final int EFADV_QP_DRIVER_TYPE_SRD = 0;
    static final int EFADV_QP_FLAGS_UNSOLICITED_WRITE_RECV = 1;
    static final int EFADV_WC_EX_WITH_SGID = 1;
    static final int EFADV_WC_EX_WITH_IS_UNSOLICITED = 1 << 1;

    private Efadv() {}

    interface EfadvDeviceAttr {
        int SIZE = 32;
        int MAX_SQ_WR = 8;
        int MAX_RQ_WR = 12;
        int MAX_RQ_SGE = 18;
        int INLINE_BUF_SIZE = 20;
        int DEVICE_CAPS = 24;
        int MAX_RDMA_SIZE = 28;
    }

    interface EfadvQpInitAttr {
        int SIZE = 16;
        int DRIVER_QP_TYPE = 8;
        int FLAGS = 12;
    }

    interface EfadvCqInitAttr {
        int SIZE = 16;
        int WC_FLAGS = 8;
    }

    interface EfadvCq {
        int WC_READ_SGID = 8;
        int WC_IS_UNSOLICITED = 16;
    }

    interface EfadvAhAttr {
        int SIZE = 16;
        int AHN = 8;
    }

    /** The functions of libefa. Public only because JNR-FFI implements it in another class loader. */
    public interface Calls {
        int efadv_query_device(long context, ByteBuffer attributes, int size);

        int efadv_query_ah(long handle, ByteBuffer attributes, int size);

        long efadv_create_cq(long context, ByteBuffer standard, ByteBuffer own, int size);

        long efadv_cq_from_ibv_cq_ex(long queue);

        long efadv_create_qp_ex(long context, ByteBuffer standard, ByteBuffer own, int size);
    }
}
