package org.fabric.prov.efa.device;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Efadv.EfadvAhAttr;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.libc.Errno;
import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.ProtectionDomain;
import org.fabric.util.verbs.RdmaCore;
import org.jspecify.annotations.Nullable;

/**
 * The address handles of a domain. The device has few, so all the peers on one remote device share one. A handle
 * outlives its last user: packets that have not been polled yet name their sender by its number, and a new one may get
 * another.
 */
final class AddressHandles {
    private static final int MAX_IDLE = 256;

    private final Efadv.Calls library;
    private final ProtectionDomain domain;
    private final Map<Gid, Shared> byGid = new HashMap<>();

    /** Devices hand out the numbers from 0. */
    private @Nullable Gid[] byNumber = {};

    /** Those without a user, oldest first. */
    private final Set<Shared> idle = new LinkedHashSet<>();

    /** A handle, and the count of its users. */
    private final class Shared {
        final AddressHandle handle;
        final int number;
        private final Gid gid;
        private int users;

        private Shared(Gid gid) {
            this.gid = gid;
            handle = create(gid);
            ByteBuffer struct = RdmaCore.struct();
            int errno = library.efadv_query_ah(handle.pointer(), struct, EfadvAhAttr.SIZE);
            if (errno != 0) {
                handle.close();
                throw Errno.exception(errno, "query the address handle for " + gid);
            }
            number = struct.getChar(EfadvAhAttr.AHN);
        }

        /** A device that has vanished leaves no packets to name, so its handle goes with its last user. */
        void release(boolean vanished) {
            if (--users > 0) {
                return;
            }
            if (vanished) {
                destroy(this);
            } else if (idle.add(this) && idle.size() > MAX_IDLE) {
                evict();
            }
        }
    }

    /** One peer's use of a shared handle. */
    private static final class Lease implements Destination {
        private final RawAddress address;
        private final Shared shared;
        private boolean closed;

        Lease(RawAddress address, Shared shared) {
            this.address = address;
            this.shared = shared;
        }

        @Override
        public RawAddress address() {
            return address;
        }

        @Override
        public long handle() {
            return shared.handle.pointer();
        }

        @Override
        public void close(boolean vanished) {
            if (!closed) {
                closed = true;
                shared.release(vanished);
            }
        }
    }

    AddressHandles(Efadv.Calls library, ProtectionDomain domain) {
        this.library = library;
        this.domain = domain;
    }

    Destination open(RawAddress address) {
        Gid gid = address.gid();
        Shared shared = byGid.get(gid);
        if (shared == null) {
            shared = new Shared(gid);
            byGid.put(gid, shared);
            if (shared.number >= byNumber.length) {
                byNumber = Arrays.copyOf(byNumber, 2 * shared.number + 1);
            }
            byNumber[shared.number] = gid;
        }
        idle.remove(shared);
        shared.users++;
        return new Lease(address, shared);
    }

    @Nullable
    Gid gidOf(int number) {
        return number < byNumber.length ? byNumber[number] : null;
    }

    void close() {
        byGid.values().forEach(shared -> shared.handle.close());
        byGid.clear();
        idle.clear();
    }

    private void evict() {
        destroy(idle.iterator().next());
    }

    private void destroy(Shared shared) {
        idle.remove(shared);
        byGid.remove(shared.gid);
        byNumber[shared.number] = null;
        shared.handle.close();
    }

    private AddressHandle create(Gid gid) {
        try {
            return new AddressHandle(domain, AdapterInfo.PORT, 0, gid);
        } catch (FabricException e) {
            if (e.code() == ErrorCode.NO_MEMORY && !idle.isEmpty()) {
                evict();
                return create(gid);
            }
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
