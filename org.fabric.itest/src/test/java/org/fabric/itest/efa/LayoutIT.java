package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.fabric.itest.support.Layout;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.WorkStatus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Our constants and offsets against what a C compiler finds in rdma-core's headers. CPATH can name other ones. */
class LayoutIT {
    /** What the oldest headers that we build with, those of rdma-core 44, lack. Each is checked where it exists. */
    private static final Set<String> RECENT = Set.of(
            "EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE",
            "EFADV_DEVICE_ATTR_CAPS_UNSOLICITED_WRITE_RECV",
            "EFADV_QP_FLAGS_UNSOLICITED_WRITE_RECV",
            "EFADV_WC_EX_WITH_IS_UNSOLICITED",
            "offsetof(struct efadv_qp_init_attr, flags)",
            "offsetof(struct efadv_cq, wc_is_unsolicited)");

    private Layout layout;

    @BeforeEach
    void requireHeaders() throws Exception {
        layout = new Layout("libibverbs-dev", RECENT, "infiniband/verbs.h", "infiniband/efadv.h");
    }

    @Test
    void libibverbs() throws Exception {
        layout.declaredIn("org.fabric.util.verbs.Abi");
        for (WorkStatus status : WorkStatus.values()) {
            layout.holds(status.symbol(), "==", status.number());
        }
        layout.holds("sizeof(union ibv_gid)", "==", Gid.SIZE);
        layout.holds("sizeof(struct ibv_context) - offsetof(struct ibv_context, abi_compat)", "==", Long.BYTES);
        layout.holds("offsetof(struct ibv_qp_ex, qp_base)", "==", 0);
        assertThat(layout.complaints()).isEmpty();
    }

    @Test
    void libefa() throws Exception {
        layout.declaredIn("org.fabric.prov.efa.device.Efadv");
        assertThat(layout.complaints()).isEmpty();
    }

    @Test
    void wrongNumberIsNoticed() throws Exception {
        layout.holds("offsetof(struct ibv_mr, lkey)", "==", 0);
        assertThat(layout.complaints()).contains("lkey");
    }
}
