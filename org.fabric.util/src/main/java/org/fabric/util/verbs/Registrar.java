package org.fabric.util.verbs;

import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/** What registers memory with a device. */
public interface Registrar {
    /**
     * Pins a range that is not empty. Peers name its bytes by their virtual addresses.
     *
     * @throws FabricException {@link ErrorCode#NO_MEMORY} where giving up other registrations may help
     */
    Keys register(long address, long length, Set<DeviceAccess> access);

    /** Registers as {@link #register} does, and may allocate nothing by reusing keys of its own that were closed. */
    default Keys renew(Keys closed, long address, long length, Set<DeviceAccess> access) {
        return register(address, length, access);
    }

    /**
     * Registers a range of a dmabuf, whose descriptor the caller may then close.
     *
     * @param address by which the range's first byte is named; it lies as far into a page as the offset does
     */
    default Keys registerDmabuf(int descriptor, long offset, long address, long length, Set<DeviceAccess> access) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "it takes none");
    }

    /** A registration. */
    interface Keys extends AutoCloseable {
        int localKey();

        int remoteKey();

        /** Returns the {@code ibv_mr}, or 0 if there is none. */
        default long pointer() {
            return 0;
        }

        /** Unpins the memory. The device fails any request that still names it. */
        @Override
        void close();
    }
}
