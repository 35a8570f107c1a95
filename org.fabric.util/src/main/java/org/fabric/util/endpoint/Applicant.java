package org.fabric.util.endpoint;

import org.fabric.api.Address;

/**
 * A provider's part of a connection request that has arrived whole. It is detached, and then either passed to a
 * device's {@code accept} or rejected. If accepting throws, it is rejected after all.
 */
public interface Applicant {
    /** Returns the address of the endpoint that asks. */
    Address from();

    /** Returns the private data of the request. */
    byte[] data();

    /** Cuts every tie to the listener's domain, whose lock is held for this call and not for the later ones. */
    default void detach() {}

    /** Tells the peer, as far as that can be done without waiting, and frees what it holds. It does not throw. */
    void reject(byte[] data);
}
