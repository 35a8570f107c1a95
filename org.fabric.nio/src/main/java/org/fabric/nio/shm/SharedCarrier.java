package org.fabric.nio.shm;

import org.fabric.api.Buffers;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.api.SharedMemory;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.link.Link;

/** Makes links in shared memory. The server creates each one's memory, and the invitation is that memory's name. */
public final class SharedCarrier implements Carrier {
    public static final String PROVIDER = "shm";

    private final Buffers buffers;

    /** Takes the buffers of a domain of the shm provider, which outlive the domain. */
    public SharedCarrier(FabricRegistry registry, Info entry) {
        try (Fabric fabric = registry.openFabric(entry)) {
            buffers = fabric.openDomain(entry).buffers();
        }
    }

    @Override
    public String address() {
        return "";
    }

    @Override
    public Link create(String clientAddress, Link.Owner owner) {
        return new SharedLink(buffers.allocateShared(Segment.SIZE), SharedLink.SERVER, owner);
    }

    @Override
    public Link join(String invitation, Link.Owner owner) {
        SharedMemory memory = buffers.attach(invitation);
        int size = memory.bytes().capacity();
        if (size != Segment.SIZE) {
            memory.close();
            throw new FabricException(
                    ErrorCode.PROTOCOL_ERROR, "the peer's shared memory has " + size + " bytes, not " + Segment.SIZE);
        }
        return new SharedLink(memory, SharedLink.CLIENT, owner);
    }

    @Override
    public void close() {}
}
