package org.fabric.util.inet;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.jspecify.annotations.Nullable;

/**
 * An interface that suits the addresses in some hints, with those addresses resolved for it.
 *
 * @param on the interface
 * @param source the address for an endpoint, whose port is 0 unless the hints name one
 * @param destination the peer that the hints name
 */
public record Placement(
        Interface on, Address source, @Nullable Address destination) {
    /**
     * Returns a placement for each interface that can have the hints' source and reach their destination, with those
     * on the destination's own network first. A source node may also be the name of an interface.
     *
     * @throws FabricException if an address, node or service is not one of IP
     */
    public static List<Placement> resolve(Hints hints, List<Interface> interfaces) {
        int port = hints.source()
                .map(source -> SocketAddresses.port(SocketAddresses.checked(source)))
                .orElseGet(() -> port(hints.sourceService()));
        List<Address> destinations = destinations(hints, interfaces);
        return sources(hints, interfaces).stream()
                .map(on -> new Placement(
                        on,
                        SocketAddresses.withPort(on.address(), port),
                        destinations.stream()
                                .filter(destination -> canReach(on, destination))
                                .findFirst()
                                .orElse(null)))
                .filter(placement -> destinations.isEmpty() || placement.destination != null)
                .sorted(Comparator.comparing(placement -> !placement.isDirect()))
                .toList();
    }

    private static List<Interface> sources(Hints hints, List<Interface> interfaces) {
        String node = hints.sourceNode().orElse(null);
        if (hints.source().isPresent()) {
            return owning(List.of(hints.source().get()), interfaces);
        }
        if (node == null) {
            return interfaces;
        }
        List<Interface> named =
                interfaces.stream().filter(on -> on.name().equals(node)).toList();
        return named.isEmpty() ? owning(SocketAddresses.resolve(node, 0), interfaces) : named;
    }

    private static List<Interface> owning(List<Address> addresses, List<Interface> interfaces) {
        return interfaces.stream()
                .filter(on -> addresses.stream().anyMatch(on::owns))
                .toList();
    }

    /** As in getaddrinfo(3), a service without a node is one of this host. */
    private static List<Address> destinations(Hints hints, List<Interface> interfaces) {
        if (hints.destination().isPresent()) {
            return List.of(SocketAddresses.checked(hints.destination().get()));
        }
        int port = port(hints.destinationService());
        if (hints.destinationNode().isPresent()) {
            return SocketAddresses.resolve(hints.destinationNode().get(), port);
        }
        return interfaces.stream()
                .filter(on -> on.isLoopback() && hints.destinationService().isPresent())
                .map(on -> SocketAddresses.withPort(on.address(), port))
                .toList();
    }

    private static boolean canReach(Interface on, Address destination) {
        return on.format() == destination.format()
                && on.isLoopback() == SocketAddresses.isLoopback(destination)
                && SocketAddresses.needsScope(on.address()) == SocketAddresses.needsScope(destination);
    }

    private static int port(Optional<String> service) {
        return service.map(SocketAddresses::parsePort).orElse(0);
    }

    private boolean isDirect() {
        return destination == null || on.isNeighbour(destination);
    }
}
