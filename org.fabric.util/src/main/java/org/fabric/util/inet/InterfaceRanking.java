package org.fabric.util.inet;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.util.libc.Rtnetlink.Device;
import org.fabric.util.libc.Rtnetlink.DeviceAddress;
import org.fabric.util.libc.Rtnetlink.Route;

/**
 * Works out the {@link Reach} of each address of a host: first from the address and its device, and then from each
 * route that it is {@linkplain #add shown}.
 */
final class InterfaceRanking {
    /** The names that container runtimes and hypervisors give their own devices, which can be of any kind. */
    private static final Pattern GUEST_NETWORK = Pattern.compile(
            "(docker|podman|cni|cali|cilium|flannel|weave|tunl|kube-|virbr|vboxnet|vmnet|lx[cd]br|incusbr).*"
                    + "|br-\\p{XDigit}{12}|veth\\p{XDigit}{7,}");

    private static final Set<String> DEAD_ENDS = Set.of("loopback", "dummy");
    private static final Set<String> GUEST_PORTS = Set.of("veth", "tun");

    private final Map<Integer, Device> devices;

    /** In the order in which one is taken as a route's source. */
    private final List<Interface> addresses = new ArrayList<>();

    /** The addresses that some route has raised, each with what it has become. */
    private final Map<Interface, Interface> raised = new HashMap<>();

    /** An address whose device is not among these has come or gone between the two readings, and is left out. */
    InterfaceRanking(Map<Integer, Device> devices, List<DeviceAddress> assigned) {
        this.devices = devices;
        Comparator<DeviceAddress> stableFirst =
                Comparator.comparing(DeviceAddress::isSecondary).thenComparing(InterfaceRanking::isSingle);
        for (DeviceAddress address : assigned.stream().sorted(stableFirst).toList()) {
            Device device = devices.get(address.device());
            if (device != null && device.running() && address.isUsable()) {
                addresses.add(describe(device, address));
            }
        }
    }

    /** Raises the address from which packets on a route are sent, if the route leads beyond the attached networks. */
    void add(Route route) {
        Device device = devices.get(route.device());
        if (device == null || !device.running() || DEAD_ENDS.contains(device.kind())) {
            return;
        }
        if (route.isDefault()) {
            raise(route, Reach.DEFAULT_ROUTE);
        } else if (route.gateway().length > 0 && !isGuestNetwork(device) && !isGuestBridge(device)) {
            raise(route, Reach.GATEWAY);
        }
    }

    /** Returns the addresses, best first. */
    List<Interface> ranked() {
        return addresses.stream()
                .map(address -> raised.getOrDefault(address, address))
                .sorted(Interface.BEST_FIRST.thenComparingInt(Interface::index))
                .toList();
    }

    private void raise(Route route, Reach reach) {
        sourceOf(route)
                .ifPresent(source -> raised.merge(
                        source,
                        source.ranked(reach, route.metric()),
                        (old, fresh) -> Interface.BEST_FIRST.compare(old, fresh) <= 0 ? old : fresh));
    }

    /** A route may name a source on another device: hosts that speak BGP keep their own address on {@code lo}. */
    private Optional<Interface> sourceOf(Route route) {
        if (route.source().length > 0) {
            return addresses.stream()
                    .filter(on -> Arrays.equals(SocketAddresses.host(on.address()), route.source()))
                    .filter(InterfaceRanking::canBeSource)
                    .min(Comparator.comparing(Interface::reach));
        }
        return addresses.stream()
                .filter(on ->
                        on.index() == route.device() && (on.format() == AddressFormat.SOCKADDR_IN) == route.ipv4())
                .filter(InterfaceRanking::canBeSource)
                .min(Comparator.comparing(
                        on -> route.gateway().length == 0 || !on.isNeighbour(SocketAddresses.of(route.gateway(), 0))));
    }

    private static boolean canBeSource(Interface on) {
        return on.reach() != Reach.DEPRECATED && !on.isLoopback() && !SocketAddresses.isLinkLocal(on.address());
    }

    private Interface describe(Device device, DeviceAddress assigned) {
        Address address = SocketAddresses.of(assigned.host(), 0);
        Reach reach = reach(device, assigned, address);
        // libfabric names the loopback network 127.0.0.1/32.
        int prefix = reach == Reach.LOOPBACK ? Byte.SIZE * assigned.host().length : assigned.prefixLength();
        return new Interface(device.name(), device.index(), address, prefix, reach, 0);
    }

    private Reach reach(Device device, DeviceAddress assigned, Address address) {
        if (SocketAddresses.isLoopback(address)) {
            return Reach.LOOPBACK;
        } else if (DEAD_ENDS.contains(device.kind()) || isGuestNetwork(device)) {
            return Reach.HOST_ONLY;
        } else if (SocketAddresses.isLinkLocal(address)) {
            // What arrives at a port goes to its bridge or bond.
            return device.master() == 0 ? Reach.LINK_LOCAL : Reach.HOST_ONLY;
        } else if (isGuestBridge(device)) {
            return Reach.GUEST_BRIDGE;
        } else if (assigned.isDeprecated()) {
            return Reach.DEPRECATED;
        }
        return isSingle(assigned) ? Reach.SINGLE_ADDRESS : Reach.NETWORK;
    }

    private boolean isGuestBridge(Device device) {
        return device.kind().equals("bridge")
                && devices.values().stream()
                        .filter(port -> port.master() == device.index())
                        .allMatch(port -> GUEST_PORTS.contains(port.kind()));
    }

    private static boolean isGuestNetwork(Device device) {
        return GUEST_NETWORK.matcher(device.name()).matches();
    }

    private static boolean isSingle(DeviceAddress address) {
        return address.prefixLength() == Byte.SIZE * address.host().length;
    }
}
