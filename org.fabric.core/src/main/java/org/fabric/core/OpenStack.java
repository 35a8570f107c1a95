package org.fabric.core;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.fabric.api.AddressVector;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.api.RdmEndpoint;

/** The objects of {@link FabricRegistry#openRdmEndpoint}. */
record OpenStack(Fabric fabric, Domain domain, CompletionQueue queue, AddressVector peers, RdmEndpoint endpoint)
        implements EndpointStack {
    private static final Set<ErrorCode> EXHAUSTED = Set.of(ErrorCode.NO_MEMORY, ErrorCode.NO_SPACE);

    /** Opens the first of one provider's entries whose device has room. */
    static EndpointStack open(FabricRegistry registry, List<Info> entries, int queueCapacity) {
        List<FabricException> failures = new ArrayList<>();
        for (Info entry : entries) {
            try {
                return open(registry.openFabric(entry), entry, queueCapacity);
            } catch (FabricException e) {
                if (!EXHAUSTED.contains(e.code())) {
                    throw e;
                }
                failures.add(e);
            }
        }
        String reasons =
                failures.stream().map(FabricException::getMessage).distinct().collect(Collectors.joining("\n"));
        throw new FabricException(failures.get(0).code(), reasons, failures.get(0));
    }

    private static EndpointStack open(Fabric fabric, Info entry, int queueCapacity) {
        try {
            Domain domain = fabric.openDomain(entry);
            CompletionQueue queue = domain.openCompletionQueue(queueCapacity);
            AddressVector peers = domain.openAddressVector();
            return new OpenStack(fabric, domain, queue, peers, domain.openRdmEndpoint(entry, peers, queue));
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
