package org.fabric.prov.efa.device;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Efadv.EfadvAhAttr;
import org.fabric.util.libc.Errno;
import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.ProtectionDomain;

/** The address handles of a domain. The device has few, so all the peers on one remote device share one. */
final class Handles {
    private final Efadv.Calls library;
    private final ProtectionDomain domain;
    private final Map<Gid, Shared> byGid = new HashMap<>();

    /** A handle, and the count of its users. */
    final class Shared {
        final AddressHandle handle;
        final int number;
        private final Gid gid;
        private int users;

        private Shared(Gid gid) {
            this.gid = gid;
            handle = create(gid);
            ByteBuffer struct = Native.struct();
            int errno = library.efadv_query_ah(handle.pointer(), struct, EfadvAhAttr.SIZE);
            if (errno != 0) {
                handle.close();
                throw Errno.exception(errno, "query the address handle for " + gid);
            }
            number = struct.getChar(EfadvAhAttr.AHN);
        }

        void release() {
            if (--users == 0) {
                byGid.remove(gid);
                handle.close();
            }
        }
    }

    Handles(Efadv.Calls library, ProtectionDomain domain) {
        this.library = library;
        this.domain = domain;
    }

    Shared acquire(Gid gid) {
        Shared shared = byGid.computeIfAbsent(gid, Shared::new);
        shared.users++;
        return shared;
    }

    void close() {
        byGid.values().forEach(shared -> shared.handle.close());
        byGid.clear();
    }

    private AddressHandle create(Gid gid) {
        try {
            return new AddressHandle(domain, Adapters.PORT, 0, gid);
        } catch (FabricException e) {
            if (e.code() != ErrorCode.INVALID_ARGUMENT) {
                throw e;
            }
            throw new FabricException(
                    ErrorCode.ADDRESS_NOT_AVAILABLE,
                    e.getMessage() + "; this is no EFA device's GID, or that device is in another availability zone",
                    e);
        }
    }
}
