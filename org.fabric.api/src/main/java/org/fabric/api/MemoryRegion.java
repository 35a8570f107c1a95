package org.fabric.api;

import java.util.Set;
import org.osgi.annotation.versioning.ProviderType;

/** Registered memory. It closes with its domain and with its buffer. */
@ProviderType
public interface MemoryRegion extends AutoCloseable {
    /** Returns the memory that was registered. */
    Span memory();

    /** Returns the rights that it was registered with. */
    Set<Access> access();

    /** Returns what a peer needs to reach this region. Where software picks the key, it is random. */
    RemoteRegion remote();

    /** Withdraws the key. No peer reads or changes the memory after this returns; an access under way fails. */
    @Override
    void close();
}
