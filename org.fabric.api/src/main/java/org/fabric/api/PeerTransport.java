package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/** The path that a peer provider adds to a {@link PeerOwner}. It ends when it is closed, or when its provider stops. */
@ProviderType
public interface PeerTransport extends AutoCloseable {
    /** Returns whether the endpoint with this address can be reached by this path now. */
    boolean reaches(Address address);

    /**
     * Ends the path. The owner carries on over its own path, and so does the other end: what was unfinished moves
     * there, and nothing is lost, doubled or reordered.
     */
    @Override
    void close();
}
