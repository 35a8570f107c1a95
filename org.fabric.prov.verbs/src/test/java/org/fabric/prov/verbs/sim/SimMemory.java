package org.fabric.prov.verbs.sim;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Registrar;

/** A simulated protection domain. The memory is real, and each access of the device is checked against its key. */
final class SimMemory implements Registrar {
    long lockable = Long.MAX_VALUE;

    private final SimNetwork network;
    private final Map<Integer, Grant> registrations = new HashMap<>();
    private final Map<Integer, Grant> windows = new HashMap<>();

    /** What a key opens. A window's works on one pair only. */
    private record Grant(long address, long length, Set<DeviceAccess> access, SimQueuePair only) {
        boolean covers(long start, long count) {
            return start >= address && start + count <= address + length;
        }
    }

    SimMemory(SimNetwork network) {
        this.network = network;
    }

    @Override
    public Keys register(long address, long length, Set<DeviceAccess> access) {
        if (lockable != Long.MAX_VALUE && lockedBytes() + length > lockable) {
            throw new FabricException(ErrorCode.NO_MEMORY, "sim0 cannot lock " + length + " bytes");
        }
        int key = network.newNumber();
        registrations.put(key, new Grant(address, length, access, null));
        return new Keys() {
            @Override
            public int localKey() {
                return key;
            }

            @Override
            public int remoteKey() {
                return key;
            }

            @Override
            public void close() {
                registrations.remove(key);
            }
        };
    }

    /** Returns false if the registration does not allow the window. */
    boolean bind(int windowKey, int registrationKey, long address, long length, SimQueuePair pair) {
        Grant under = registrations.get(registrationKey);
        boolean allowed =
                under != null && under.covers(address, length) && under.access.contains(DeviceAccess.WINDOW_BIND);
        if (allowed) {
            windows.put(windowKey, new Grant(address, length, Set.of(DeviceAccess.REMOTE_READ), pair));
        }
        return allowed;
    }

    void unbind(int windowKey) {
        windows.remove(windowKey);
    }

    /** Returns a view of some memory, or null if a key does not grant a right to it. Any registration may be read locally. */
    ByteBuffer view(int key, long address, int length, DeviceAccess right, SimQueuePair pair) {
        if (length == 0) {
            return ByteBuffer.allocate(0);
        }
        Grant grant = registrations.getOrDefault(key, windows.get(key));
        boolean granted = grant != null
                && grant.covers(address, length)
                && (right == null || grant.access.contains(right))
                && (grant.only == null || grant.only.equals(pair));
        return granted ? Pages.view(address, length) : null;
    }

    long lockedBytes() {
        return registrations.values().stream().mapToLong(Grant::length).sum();
    }

    long readableRegistrations() {
        return registrations.values().stream()
                .filter(grant -> grant.access.contains(DeviceAccess.REMOTE_READ))
                .count();
    }

    int boundWindows() {
        return windows.size();
    }
}
