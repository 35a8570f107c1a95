package org.fabric.shell.pair;

import org.fabric.api.AddressVector;
import org.fabric.api.Buffers;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.Fabric;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.api.RdmEndpoint;

/** One RDM endpoint, and all that it stands on. */
public record RdmStack(Fabric fabric, Buffers buffers, CompletionQueue queue, AddressVector peers, RdmEndpoint endpoint)
        implements AutoCloseable {
    private static final int QUEUE_CAPACITY = 1024;

    public static RdmStack open(FabricRegistry registry, Info info) {
        Fabric fabric = registry.openFabric(info);
        try {
            Domain domain = fabric.openDomain(info);
            CompletionQueue queue = domain.openCompletionQueue(QUEUE_CAPACITY);
            AddressVector peers = domain.openAddressVector();
            return new RdmStack(fabric, domain.buffers(), queue, peers, domain.openRdmEndpoint(info, peers, queue));
        } catch (RuntimeException e) {
            fabric.close();
            throw e;
        }
    }

    @Override
    public void close() {
        fabric.close();
    }
}
