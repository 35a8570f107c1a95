package org.fabric.api;

import org.osgi.annotation.versioning.ConsumerType;

/** The path that a peer provider adds to a {@link PeerOwner}. It ends when it is closed, or when its provider stops. */
@ConsumerType
public interface PeerTransport extends AutoCloseable {
    /** Returns whether the endpoint with this address can be reached by this path now. */
    boolean reaches(Address address);

    /** Ends the path. Operations that are still on it fail on the owner's queue; the owner stays open. */
    @Override
    void close();
}
