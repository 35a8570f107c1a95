package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/** An endpoint together with the objects that were opened for it alone; see {@link FabricRegistry#openRdmEndpoint}. */
@ProviderType
public interface EndpointStack extends AutoCloseable {
    /** Returns the endpoint. Its {@link Endpoint#info()} says which entry it is of. */
    RdmEndpoint endpoint();

    /** Returns the queue on which its operations end. */
    CompletionQueue queue();

    /** Returns its address vector. */
    AddressVector peers();

    /** Returns its domain, for buffers, regions and further objects. */
    Domain domain();

    /** Closes them all. */
    @Override
    void close();
}
