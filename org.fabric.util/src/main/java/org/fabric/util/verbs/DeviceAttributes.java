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
        long maxRegistrationBytes) {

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
                maxBytes < 0 ? Long.MAX_VALUE : maxBytes);
    }
}
