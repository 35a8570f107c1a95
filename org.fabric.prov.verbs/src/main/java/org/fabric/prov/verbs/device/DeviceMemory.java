package org.fabric.prov.verbs.device;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.ProtectionDomain;
import org.fabric.util.verbs.Registrar;
import org.fabric.util.verbs.RegistrationCache;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.VerbsDevice;

/** One protection domain, and all that is registered in it. A queue pair reaches the memory of its own and no other. */
public final class DeviceMemory {
    final ProtectionDomain domain;

    /** The open windows of its queue pairs. */
    final Set<MemoryWindow> windows = new HashSet<>();

    private final RegistrationCache registrations;
    private final Set<Slab> slabs = new LinkedHashSet<>();

    /** Takes what frees idle memory of the whole domain when locked memory runs out, and says whether there was any. */
    DeviceMemory(VerbsDevice device, Engine engine, CacheLimits limits, BooleanSupplier reclaimer) {
        domain = new ProtectionDomain(device);
        registrations = new RegistrationCache(engine, new Reclaiming(reclaimer), limits);
    }

    public RegistrationCache registrations() {
        return registrations;
    }

    /** Allocates and registers memory that the device may read and fill for this process, and for no peer. */
    public Slab openSlab(int chunks, int chunkBytes) {
        return new Slab(registrations, slabs, chunks, chunkBytes, Set.of(DeviceAccess.LOCAL_WRITE));
    }

    /** A device keeps a registration for as long as a window is bound to it, so the windows go first. */
    void bufferClosed(HostBuffer buffer) {
        if (!windows.isEmpty()) {
            windows.stream().filter(window -> window.shows(buffer)).toList().forEach(MemoryWindow::close);
        }
        registrations.bufferClosed(buffer);
    }

    /** Its queue pairs must have closed. */
    void close() {
        List.copyOf(slabs).forEach(Slab::close);
        registrations.close();
        domain.close();
    }

    /** Registers, and tries once more if idle memory could make way. */
    private final class Reclaiming implements Registrar {
        private final BooleanSupplier reclaimer;

        Reclaiming(BooleanSupplier reclaimer) {
            this.reclaimer = reclaimer;
        }

        @Override
        public Keys register(long address, long length, Set<DeviceAccess> access) {
            try {
                return domain.register(address, length, access);
            } catch (FabricException e) {
                return retry(e, address, length, access);
            }
        }

        @Override
        public Keys renew(Keys closed, long address, long length, Set<DeviceAccess> access) {
            try {
                return domain.renew(closed, address, length, access);
            } catch (FabricException e) {
                return retry(e, address, length, access);
            }
        }

        private Keys retry(FabricException refusal, long address, long length, Set<DeviceAccess> access) {
            if (refusal.code() != ErrorCode.NO_MEMORY || !reclaimer.getAsBoolean()) {
                throw refusal;
            }
            return domain.register(address, length, access);
        }
    }
}
