package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/**
 * Listens for connections, and announces each as an {@link Event.Kind#REQUESTED} event. While 1,024 requests wait for
 * an answer, it rejects further ones itself.
 */
@ProviderType
public interface PassiveEndpoint extends AutoCloseable {
    /** Returns the entry that it was opened with. */
    Info info();

    /** Returns the address to connect to. */
    Address address();

    /** Stops listening, and rejects the requests that have no answer yet. Accepted connections carry on. */
    @Override
    void close();
}
