package org.fabric.prov.verbs.device;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Registrar;
import org.fabric.util.verbs.RegistrationCache;
import org.fabric.util.verbs.Slab;

/** What is registered in one protection domain: the application's buffers, in a cache, and the provider's own slabs. */
public final class RegisteredMemory {
    private final RegistrationCache registrations;
    private final Set<Slab> slabs = new LinkedHashSet<>();

    /** The reclaimer frees idle memory of the whole domain when locked memory runs out, and says whether there was any. */
    RegisteredMemory(Registrar registrar, Engine engine, CacheLimits limits, BooleanSupplier reclaimer) {
        registrations = new RegistrationCache(engine, new ReclaimingRegistrar(registrar, reclaimer), limits);
    }

    public RegistrationCache registrations() {
        return registrations;
    }

    /** Allocates and registers memory that the device may read and fill for this process, and for no peer. */
    public Slab openSlab(int chunks, int chunkBytes) {
        return new Slab(registrations, slabs, chunks, chunkBytes, Set.of(DeviceAccess.LOCAL_WRITE));
    }

    void close() {
        List.copyOf(slabs).forEach(Slab::close);
        registrations.close();
    }

    /** Registers, and tries once more if idle memory could make way. */
    private static final class ReclaimingRegistrar implements Registrar {
        private final Registrar registrar;
        private final BooleanSupplier reclaimer;

        ReclaimingRegistrar(Registrar registrar, BooleanSupplier reclaimer) {
            this.registrar = registrar;
            this.reclaimer = reclaimer;
        }

        @Override
        public Keys register(long address, long length, Set<DeviceAccess> access) {
            try {
                return registrar.register(address, length, access);
            } catch (FabricException e) {
                return retry(e, address, length, access);
            }
        }

        @Override
        public Keys renew(Keys closed, long address, long length, Set<DeviceAccess> access) {
            try {
                return registrar.renew(closed, address, length, access);
            } catch (FabricException e) {
                return retry(e, address, length, access);
            }
        }

        @Override
        public Keys registerDmabuf(int descriptor, long offset, long address, long length, Set<DeviceAccess> access) {
            return registrar.registerDmabuf(descriptor, offset, address, length, access);
        }

        private Keys retry(FabricException refusal, long address, long length, Set<DeviceAccess> access) {
            if (refusal.code() != ErrorCode.NO_MEMORY || !reclaimer.getAsBoolean()) {
                throw refusal;
            }
            return registrar.register(address, length, access);
        }
    }
}
