package org.fabric.examples.provider;

import java.util.HashMap;
import java.util.Map;
import org.fabric.api.Address;
import org.fabric.api.Info;
import org.fabric.util.domain.Device;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;

/** The endpoints of one domain. They share its lock, so one can deliver straight into another. */
final class LoopDevice implements Device {
    private final Map<Address, TransportHost> endpoints = new HashMap<>();
    private long opened;

    @Override
    public Info offer() {
        return LoopProvider.OFFER;
    }

    @Override
    public int maxAtomicBytes() {
        return 0;
    }

    @Override
    public Transport openTransport(TransportHost host) {
        return new LoopTransport(host, Address.parse("fi_loop://" + opened++), endpoints);
    }
}
