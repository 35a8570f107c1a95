package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/**
 * An entry of an {@link AddressVector}, or the other end of a connection. Peers are compared by identity, and using a
 * removed one is an error.
 *
 * <p>A peer fails when its endpoint closes, dies, breaks the protocol or is not there when it is first needed. That is
 * noticed, by an application that polls or waits, within one second where the kernel reports it, and otherwise within
 * the provider's deadline. Operations that involve it then end in error, usually {@link ErrorCode#PEER_GONE}, and so do
 * new ones; what it had fully sent can still be received. It stays failed: insert its address again to reach a
 * successor.
 */
@ProviderType
public interface Peer {
    /** Returns the address that was inserted, with its secret. The peer's {@code toString} leaves the secret out. */
    Address address();

    /** Returns the id given at insertion or else the peer's index, which was the lowest one free, from 0. */
    long id();

    /** Returns whether an endpoint on its vector has noticed that it has failed. */
    boolean hasFailed();
}
