package org.fabric.util.verbs;

import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.verbs.Abi.IbvMr;

/** An {@code ibv_pd}: the queue pairs, registrations and address handles that may be used together. */
public final class ProtectionDomain implements Registrar, AutoCloseable {
    final VerbsDevice device;
    final long pointer;
    private long pinnedBytes;
    private boolean closed;

    public ProtectionDomain(VerbsDevice device) {
        this.device = device;
        pointer = Verbs.calls().ibv_alloc_pd(device.context());
        if (pointer == 0) {
            throw device.refusal(
                    RdmaCore.errno(),
                    "a protection domain",
                    device.attributes().maxProtectionDomains(),
                    "share one domain among a process's endpoints, or use another device");
        }
    }

    /** Returns the {@code ibv_pd}. */
    public long pointer() {
        return pointer;
    }

    /** Returns the sum of the lengths of its registrations. */
    public long pinnedBytes() {
        return pinnedBytes;
    }

    @Override
    public Keys register(long address, long length, Set<DeviceAccess> access) {
        return renew(new MemoryKeys(), address, length, access);
    }

    @Override
    public Keys renew(Keys closed, long address, long length, Set<DeviceAccess> access) {
        long registration = Verbs.calls().ibv_reg_mr(pointer, address, length, DeviceAccess.flags(access));
        if (registration == 0) {
            int errno = RdmaCore.errno();
            throw refusal(errno, length, device.name(), device.attributes(), Libc.lockedMemoryLimit());
        }
        pinnedBytes += length;
        return ((MemoryKeys) closed).open(registration, length);
    }

    @Override
    public Keys registerDmabuf(int descriptor, long offset, long address, long length, Set<DeviceAccess> access) {
        long registration =
                Verbs.registerDmabuf(pointer, offset, length, address, descriptor, DeviceAccess.flags(access));
        if (registration == 0) {
            throw Errno.exception(RdmaCore.errno(), "register it with " + device.name());
        }
        pinnedBytes += length;
        return new MemoryKeys().open(registration, length);
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            Verbs.freed(Verbs.calls().ibv_dealloc_pd(pointer), "a protection domain");
        }
    }

    /** The kernel says "no memory" beyond the locked-memory limit, and "not permitted" if that limit is 0. */
    static FabricException refusal(int errno, long length, String name, DeviceAttributes limits, long lockLimit) {
        String action = "register " + length + " bytes with " + name;
        String start = "cannot " + action + ": " + Errno.text(errno) + "; ";
        if (length > limits.maxRegistrationBytes()) {
            return new FabricException(
                    ErrorCode.TOO_BIG,
                    start + "its largest registration is " + limits.maxRegistrationBytes() + " bytes");
        }
        if (errno == Errno.ENOMEM || (errno == Errno.EPERM && lockLimit == 0)) {
            String deviceLimit = "the device holds at most " + limits.maxRegistrations() + " registrations";
            String cause = lockLimit < 0
                    ? "locked memory (ulimit -l) is unlimited, but the host's memory is not, and " + deviceLimit
                    : "this process may lock " + lockLimit + " bytes in all (RLIMIT_MEMLOCK); raise ulimit -l, or a"
                            + " container's memlock limit. Also, " + deviceLimit;
            return new FabricException(ErrorCode.NO_MEMORY, start + cause);
        }
        if (errno == Errno.EFAULT) {
            return new FabricException(
                    ErrorCode.BAD_ADDRESS,
                    start + "the kernel cannot pin these pages; it pins a shared file for writing only if that is in"
                            + " memory (tmpfs or hugetlbfs), and a read-only mapping only from Linux 6.2 on; copy the bytes"
                            + " into an allocated buffer");
        }
        return Errno.exception(errno, action);
    }

    private final class MemoryKeys implements Keys {
        private int localKey;
        private int remoteKey;
        private long length;
        private long registration;

        MemoryKeys open(long newRegistration, long newLength) {
            length = newLength;
            registration = newRegistration;
            localKey = RdmaCore.integer(registration, IbvMr.LKEY);
            remoteKey = RdmaCore.integer(registration, IbvMr.RKEY);
            return this;
        }

        @Override
        public int localKey() {
            return localKey;
        }

        @Override
        public int remoteKey() {
            return remoteKey;
        }

        @Override
        public long pointer() {
            return registration;
        }

        @Override
        public void close() {
            if (registration != 0) {
                Verbs.freed(Verbs.calls().ibv_dereg_mr(registration), "a memory registration");
                registration = 0;
                pinnedBytes -= length;
            }
        }
    }
}
