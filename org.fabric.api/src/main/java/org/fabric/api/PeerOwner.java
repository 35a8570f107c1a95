package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/**
 * An endpoint as its {@link PeerTransport} sees it. The owner has the one matcher, completion queue and table of
 * regions, and its peer delivers into them. Endpoints that are built on the provider toolkit are owners; the data path
 * between owner and peer is the toolkit's.
 */
@ProviderType
public interface PeerOwner {
    /** Returns the owner's entry, whose capabilities apply to the peer's traffic too. */
    Info info();

    /** Returns the owner's address. The peer answers to it, so that an endpoint has one name on every path. */
    Address address();
}
