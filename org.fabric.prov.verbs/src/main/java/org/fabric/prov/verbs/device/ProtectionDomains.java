package org.fabric.prov.verbs.device;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.fabric.api.Access;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Registrar;
import org.jspecify.annotations.Nullable;

/**
 * The memory of a domain's two protection domains. A queue pair reaches only the memory of its own.
 *
 * <p>The <i>exposed</i> one holds the regions that grant peers something, and the endpoints that serve them. The
 * <i>sheltered</i> one holds all other endpoints, so that no key of a region works through their queue pairs.
 */
public final class ProtectionDomains implements AutoCloseable {
    private final RegisteredMemory exposed;
    private final RegisteredMemory sheltered;
    private final boolean hasAtomics;
    private final List<BooleanSupplier> reclaimers = new ArrayList<>();

    /** Takes what registers memory in each of the two. */
    public ProtectionDomains(
            Registrar exposed, Registrar sheltered, Port port, CacheLimits limits, Engine engine, BufferGate gate) {
        this.exposed = open(exposed, limits, engine, gate);
        this.sheltered = open(sheltered, limits, engine, gate);
        hasAtomics = port.limits().pairs().atomics();
    }

    /** Returns where an endpoint with this access registers its local memory. */
    public RegisteredMemory memory(RemoteAccess access) {
        return access.reachesRegions() ? exposed : sheltered;
    }

    /** Adds an action that frees idle registered memory when locked memory runs out, and says whether there was any. */
    public void onShortage(BooleanSupplier reclaimer) {
        reclaimers.add(reclaimer);
    }

    /**
     * Registers a region with its remote rights, or returns null if it has none or is empty.
     *
     * @param emulated whether software can serve device memory that the device refuses, for which it then returns null
     */
    public @Nullable Registration register(
            HostBuffer buffer, long offset, long length, Set<Access> rights, boolean emulated) {
        Set<DeviceAccess> access = EnumSet.noneOf(DeviceAccess.class);
        if (rights.contains(Access.REMOTE_READ)) {
            access.add(DeviceAccess.REMOTE_READ);
        }
        if (rights.contains(Access.REMOTE_WRITE)) {
            access.add(DeviceAccess.REMOTE_WRITE);
        }
        // Every atomic of the device both reads and writes.
        if (access.size() == 2 && hasAtomics) {
            access.add(DeviceAccess.REMOTE_ATOMIC);
        }
        if (length == 0 || access.isEmpty()) {
            return null;
        }
        return emulated
                ? exposed.registrations().regionIfTaken(buffer, offset, length, access)
                : exposed.registrations().region(buffer, offset, length, access);
    }

    /** Drops all slabs and cached registrations. The queue pairs must have closed. */
    @Override
    public void close() {
        sheltered.close();
        exposed.close();
    }

    private RegisteredMemory open(Registrar registrar, CacheLimits limits, Engine engine, BufferGate gate) {
        RegisteredMemory memory = new RegisteredMemory(registrar, engine, limits, this::reclaim);
        onShortage(memory.registrations()::dropIdle);
        memory.registrations().listenTo(gate);
        return memory;
    }

    private boolean reclaim() {
        boolean freed = false;
        for (BooleanSupplier reclaimer : reclaimers) {
            freed |= reclaimer.getAsBoolean();
        }
        return freed;
    }
}
