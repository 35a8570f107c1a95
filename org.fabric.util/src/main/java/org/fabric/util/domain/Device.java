package org.fabric.util.domain;

import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Info;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** A provider's part of a domain. Its methods are called with the domain's lock held. */
public interface Device extends Registration.Factory {
    /** Joins its domain, before any other call but {@link #offer()}. */
    default void open(Engine engine, BufferGate gate) {}

    @Override
    default @Nullable Registration register(HostBuffer buffer, long offset, long length, Set<Access> access) {
        return null;
    }

    /** Returns the entry with everything that the domain can do; an application's entry may ask for no more. */
    Info offer();

    /** Returns the most bytes of operands in one atomic operation, or 0 if it has none. */
    int maxAtomicBytes();

    /** Opens the transport of a new endpoint, at the source address of the host's entry if that has one. */
    Transport openTransport(TransportHost host);

    /** Frees what it holds, after its transports have closed. */
    default void close() {}
}
