package org.fabric.util.memory;

import java.util.Set;
import org.fabric.api.Access;
import org.jspecify.annotations.Nullable;

/** What a device has made of a region, where the device and not software grants peers their access. */
public interface Registration {
    long key();

    /** Returns the address by which peers name the region's first byte. */
    long base();

    /** Withdraws the key. The engine's lock is held. */
    void close();

    /** Registers the regions of a domain with its device. */
    interface Factory {
        /** Returns the registration of a range that has been checked, or null to have software pick a random key. */
        @Nullable
        Registration register(HostBuffer buffer, long offset, long length, Set<Access> access);
    }
}
