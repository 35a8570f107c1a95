package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/** One network of one provider. */
@ProviderType
public interface Fabric extends AutoCloseable {
    /**
     * Opens the domain of an entry.
     *
     * @throws FabricException if the entry is of another provider or fabric, or if a resource has run out
     */
    Domain openDomain(Info info);

    /** Closes the fabric and its domains. */
    @Override
    void close();
}
