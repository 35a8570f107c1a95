package org.fabric.util.hmem;

import static java.util.Objects.requireNonNull;

import java.util.EnumMap;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import org.fabric.api.FabricException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Which way the bytes of a domain's device buffers have gone. The engine's lock guards it. */
public final class DeviceStatistics {
    private static final Logger LOG = LoggerFactory.getLogger(DeviceStatistics.class);

    private final Map<Count, long[]> counts = new EnumMap<>(Count.class);

    /** What is counted. The manual says what each name means. */
    public enum Count {
        STAGED_TO_HOST("hmem.staged.to_host.bytes"),
        STAGED_TO_DEVICE("hmem.staged.to_device.bytes"),
        IPC_COPIED("hmem.ipc.copied.bytes"),
        IPC_OFFERED("hmem.ipc.offered.bytes"),
        IPC_OPENS("hmem.ipc.opens"),
        RDMA_BYTES("hmem.rdma.bytes"),
        RDMA_DMABUFS("hmem.rdma.dmabufs"),
        RDMA_POINTERS("hmem.rdma.pointers"),
        REFUSALS("hmem.refusals"),
        ERRORS("hmem.errors");

        private final String label;

        Count(String label) {
            this.label = label;
        }
    }

    DeviceStatistics() {
        for (Count count : Count.values()) {
            counts.put(count, new long[1]);
        }
    }

    /** Returns the new total. */
    public long add(Count count, long amount) {
        long[] total = requireNonNull(counts.get(count));
        total[0] += amount;
        return total[0];
    }

    /** Counts a direct path that was refused, and logs the first. */
    public void refused(String what, FabricException why) {
        if (add(Count.REFUSALS, 1) == 1) {
            LOG.info("Device memory goes through the host where it cannot have {}: {}", what, why.getMessage());
        }
    }

    /** Counts a copy that has failed, and returns the cause for its operation. */
    public String failed(FabricException why) {
        add(Count.ERRORS, 1);
        return why.getMessage();
    }

    public void report(ObjLongConsumer<String> sink) {
        counts.forEach((count, total) -> sink.accept(count.label, total[0]));
    }
}
