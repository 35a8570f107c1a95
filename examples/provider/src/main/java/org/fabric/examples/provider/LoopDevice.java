package org.fabric.examples.provider;

import java.util.HashMap;
import java.util.Map;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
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
        Address address = host.info().source().orElseGet(this::freeAddress);
        if (endpoints.containsKey(address)) {
            throw new FabricException(ErrorCode.ADDRESS_IN_USE, "another endpoint of this domain has " + address);
        }
        return new LoopTransport(host, address, endpoints);
    }

    private Address freeAddress() {
        Address address;
        do {
            address = Address.parse("fi_loop://" + opened++);
        } while (endpoints.containsKey(address));
        return address;
    }
}
