package org.fabric.util.endpoint;

import org.fabric.api.Address;

/** A provider's part of a passive endpoint. Its methods are called with the domain's lock held. */
public interface Acceptor {
    /** Returns the address at which it listens. */
    Address address();

    /** Stops listening, and drops the peers that it has not reported as {@link Applicant}s. */
    void close();
}
