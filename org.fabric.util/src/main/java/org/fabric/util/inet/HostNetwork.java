package org.fabric.util.inet;

import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Rtnetlink;
import org.fabric.util.libc.Rtnetlink.Device;
import org.fabric.util.libc.Rtnetlink.DeviceAddress;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This host's addresses and routes as they are now. A sandbox may forbid netlink, as systemd's
 * {@code RestrictAddressFamilies} does; then the JDK lists the addresses, and no route is known.
 */
final class HostNetwork {
    private static final Logger LOG = LoggerFactory.getLogger(HostNetwork.class);

    /** The JDK's listing fails as a whole if a device vanishes meanwhile. */
    private static final int JDK_ATTEMPTS = 16;

    private HostNetwork() {}

    static List<Interface> interfaces() {
        try (Rtnetlink kernel = new Rtnetlink()) {
            InterfaceRanking ranking = new InterfaceRanking(kernel.devices(), kernel.addresses());
            kernel.routes(ranking::add);
            return ranking.ranked();
        } catch (FabricException e) {
            LOG.debug("Interfaces are ranked without the routing table: {}", e.getMessage());
            return listedByJdk();
        }
    }

    /** Returns the address that the kernel would send from, with port 0, if it has a route to the destination. */
    static Optional<Address> sourceFor(Address destination) {
        try (Rtnetlink kernel = new Rtnetlink()) {
            return kernel.route(SocketAddresses.host(destination))
                    .filter(route -> route.source().length > 0)
                    .map(route -> SocketAddresses.of(route.source(), 0));
        } catch (FabricException e) {
            return Optional.empty();
        }
    }

    /** Returns whether a route leads to a destination through this very interface, or true if that cannot be known. */
    static boolean routesThrough(Interface on, Address destination) {
        byte[] to = SocketAddresses.host(destination);
        try (Rtnetlink kernel = new Rtnetlink()) {
            // Held to a device that has no route, the kernel assumes a neighbour. So only a gateway proves a route.
            return kernel.route(to)
                            .filter(route -> route.device() == on.index())
                            .isPresent()
                    || kernel.route(to, SocketAddresses.host(on.address()), on.index())
                            .filter(route -> route.device() == on.index() && route.gateway().length > 0)
                            .isPresent();
        } catch (FabricException e) {
            return true;
        }
    }

    private static List<Interface> listedByJdk() {
        Map<Integer, Device> devices = new HashMap<>();
        List<DeviceAddress> addresses = new ArrayList<>();
        for (NetworkInterface found : jdkDevices()) {
            int index = found.getIndex();
            try {
                String kind = found.isLoopback() ? "loopback" : "";
                devices.put(index, new Device(index, found.getName(), kind, found.isUp(), 0));
            } catch (SocketException e) {
                LOG.debug("{} is left out: {}", found.getName(), e.getMessage());
            }
            for (InterfaceAddress address : found.getInterfaceAddresses()) {
                addresses.add(new DeviceAddress(
                        index, address.getAddress().getAddress(), address.getNetworkPrefixLength(), 0));
            }
        }
        return new InterfaceRanking(devices, addresses).ranked();
    }

    private static List<NetworkInterface> jdkDevices() {
        for (int attempt = 1; ; attempt++) {
            try {
                return Collections.list(NetworkInterface.getNetworkInterfaces());
            } catch (SocketException e) {
                if (attempt == JDK_ATTEMPTS) {
                    throw new FabricException(
                            ErrorCode.NO_DEVICE, "cannot list the network interfaces: " + e.getMessage(), e);
                }
            }
        }
    }
}
