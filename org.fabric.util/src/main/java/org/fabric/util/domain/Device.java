package org.fabric.util.domain;

import org.fabric.api.Info;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;

/** A provider's part of a domain. Its methods are called with the domain's lock held. */
public interface Device {
    /** Returns the entry with everything that the domain can do; an application's entry may ask for no more. */
    Info offer();

    /** Returns the most bytes of operands in one atomic operation, or 0 if it has none. */
    int maxAtomicBytes();

    /** Opens the transport of a new endpoint, at the source address of the host's entry if that has one. */
    Transport openTransport(TransportHost host);

    /** Frees what it holds, after its transports have closed. */
    default void close() {}
}
