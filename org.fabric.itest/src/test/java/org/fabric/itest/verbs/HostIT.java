package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.itest.support.Layout;
import org.fabric.util.verbs.RdmaCore;
import org.junit.jupiter.api.Test;

/** What can be checked of verbs without a device. */
class HostIT {
    @Test
    void constantsAndOffsetsAreThoseOfTheHeaders() throws Exception {
        Layout layout = new Layout("librdmacm-dev", Set.of(), "infiniband/verbs.h", "rdma/rdma_cma.h");
        layout.declaredIn("org.fabric.prov.verbs.rdmacore.Cma");
        layout.holds("offsetof(struct rdma_cm_event, param.conn) - offsetof(struct rdma_cm_event, param)", "==", 0);
        layout.holds("sizeof(struct ibv_async_event)", "<=", RdmaCore.STRUCT_ROOM);

        assertThat(layout.complaints()).isEmpty();
    }

    @Test
    void withoutADeviceItOffersNothingAndSaysWhy() {
        assumeFalse(Files.exists(Path.of("/sys/class/infiniband_verbs/uverbs0")), "this host has a device");

        assertThatThrownBy(() -> FabricRegistry.load()
                        .select(Hints.builder().provider("verbs").build()))
                .hasMessageContaining("no InfiniBand or RoCE port: the kernel has no RDMA device");
    }
}
