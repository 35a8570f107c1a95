package org.fabric.shell.pair;

import org.fabric.api.AddressVector;
import org.fabric.api.Buffers;
import org.fabric.api.CompletionQueue;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.Domain;
import org.fabric.api.Endpoint;
import org.fabric.api.Fabric;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.api.RdmEndpoint;

/** One unconnected endpoint, and all that it stands on. */
public record Station<E extends Endpoint>(
        Fabric fabric, Buffers buffers, CompletionQueue queue, AddressVector peers, E endpoint)
        implements AutoCloseable {
    private static final int QUEUE_CAPACITY = 1024;

    private interface Opener<E> {
        E open(Domain domain, Info info, AddressVector peers, CompletionQueue queue);
    }

    public static Station<RdmEndpoint> reliable(FabricRegistry registry, Info info) {
        return open(registry, info, Domain::openRdmEndpoint);
    }

    public static Station<DgramEndpoint> datagram(FabricRegistry registry, Info info) {
        return open(registry, info, Domain::openDgramEndpoint);
    }

    @Override
    public void close() {
        fabric.close();
    }

    private static <E extends Endpoint> Station<E> open(FabricRegistry registry, Info info, Opener<E> opener) {
        Fabric fabric = registry.openFabric(info);
        try {
            Domain domain = fabric.openDomain(info);
            CompletionQueue queue = domain.openCompletionQueue(QUEUE_CAPACITY);
            AddressVector peers = domain.openAddressVector();
            return new Station<>(fabric, domain.buffers(), queue, peers, opener.open(domain, info, peers, queue));
        } catch (RuntimeException e) {
            fabric.close();
            throw e;
        }
    }
}
