package org.fabric.util.verbs;

import java.util.Set;

/** What a device may do to registered memory, beyond reading it for its own process. */
public enum DeviceAccess {
    LOCAL_WRITE(Abi.IBV_ACCESS_LOCAL_WRITE),
    /** Grants peers nothing until a memory window is bound to it. */
    WINDOW_BIND(Abi.IBV_ACCESS_MW_BIND),
    REMOTE_READ(Abi.IBV_ACCESS_REMOTE_READ),
    // Devices refuse these two without local write, so they bring it with them.
    REMOTE_WRITE(Abi.IBV_ACCESS_REMOTE_WRITE | Abi.IBV_ACCESS_LOCAL_WRITE),
    REMOTE_ATOMIC(Abi.IBV_ACCESS_REMOTE_ATOMIC | Abi.IBV_ACCESS_LOCAL_WRITE);

    private static final DeviceAccess[] ALL = values();

    private final int flags;

    DeviceAccess(int flags) {
        this.flags = flags;
    }

    static int flags(Set<DeviceAccess> rights) {
        int all = 0;
        for (DeviceAccess right : ALL) {
            all |= rights.contains(right) ? right.flags : 0;
        }
        return all;
    }
}
