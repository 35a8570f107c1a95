package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import org.fabric.util.verbs.Abi.IbvDeviceAttr;

/** What a device reports of itself. Its limits are shared by all the processes that use it. */
public record DeviceAttributes(
        int partId,
        int ports,
        int maxProtectionDomains,
        int maxQueuePairs,
        int maxCompletionQueues,
        int maxCompletions,
        int maxAddressHandles,
        int maxRegistrations,
        long maxRegistrationBytes,
        QueuePairLimits pairs) {
    /**
     * What one queue pair can have.
     *
     * @param ranges the most ranges of a send, write or receive
     * @param readRanges the most ranges of a read
     * @param readsStarted how many reads and atomics it can have on their way
     * @param readsServed how many of a peer's it can serve at once
     */
    public record QueuePairLimits(
            int depth, int ranges, int readRanges, int readsStarted, int readsServed, boolean atomics) {
        static QueuePairLimits read(ByteBuffer struct) {
            return new QueuePairLimits(
                    struct.getInt(IbvDeviceAttr.MAX_QP_WR),
                    struct.getInt(IbvDeviceAttr.MAX_SGE),
                    struct.getInt(IbvDeviceAttr.MAX_SGE_RD),
                    struct.getInt(IbvDeviceAttr.MAX_QP_INIT_RD_ATOM),
                    struct.getInt(IbvDeviceAttr.MAX_QP_RD_ATOM),
                    struct.getInt(IbvDeviceAttr.ATOMIC_CAP) != Abi.IBV_ATOMIC_NONE);
        }
    }

    static DeviceAttributes read(ByteBuffer struct) {
        long maxBytes = struct.getLong(IbvDeviceAttr.MAX_MR_SIZE);
        return new DeviceAttributes(
                struct.getInt(IbvDeviceAttr.VENDOR_PART_ID),
                Byte.toUnsignedInt(struct.get(IbvDeviceAttr.PHYS_PORT_CNT)),
                struct.getInt(IbvDeviceAttr.MAX_PD),
                struct.getInt(IbvDeviceAttr.MAX_QP),
                struct.getInt(IbvDeviceAttr.MAX_CQ),
                struct.getInt(IbvDeviceAttr.MAX_CQE),
                struct.getInt(IbvDeviceAttr.MAX_AH),
                struct.getInt(IbvDeviceAttr.MAX_MR),
                maxBytes < 0 ? Long.MAX_VALUE : maxBytes,
                QueuePairLimits.read(struct));
    }
}
