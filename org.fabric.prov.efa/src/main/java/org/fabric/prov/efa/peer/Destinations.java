package org.fabric.prov.efa.peer;

import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.wire.RawAddress;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the destinations of one endpoint's peers. The device has a limited number of address handles for them. */
public final class Destinations {
    private static final Logger LOG = LoggerFactory.getLogger(Destinations.class);

    private final Adapter adapter;
    private boolean warned;

    public Destinations(Adapter adapter) {
        this.adapter = adapter;
    }

    Destination open(RawAddress address) {
        return adapter.destination(address);
    }

    /** Returns null if the device refuses. The first refusal is logged, because no caller of the API hears of it. */
    @Nullable
    Destination tryOpen(RawAddress address) {
        try {
            return open(address);
        } catch (FabricException e) {
            if (!warned) {
                warned = true;
                LOG.warn("the answers to {} have to wait: {}", address.toAddress(), e.getMessage());
            }
            return null;
        }
    }
}
