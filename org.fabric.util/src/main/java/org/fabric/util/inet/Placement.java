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
        List<Address> sources = sources(hints, interfaces);
        List<Address> destinations = destinations(hints, interfaces);
        return interfaces.stream()
                .filter(on -> sources.stream().anyMatch(on::owns))
                .map(on -> new Placement(
                        on,
                        SocketAddresses.withPort(on.address(), SocketAddresses.port(sources.get(0))),
                        destinations.stream()
                                .filter(destination -> canReach(on, destination))
                                .findFirst()
                                .orElse(null)))
                .filter(placement -> destinations.isEmpty() || placement.destination != null)
                .sorted(Comparator.comparing(placement -> !placement.isDirect()))
                .toList();
    }

    /** Returns the addresses that an endpoint may have, which all have one port. */
    private static List<Address> sources(Hints hints, List<Interface> interfaces) {
        if (hints.source().isPresent()) {
            return List.of(SocketAddresses.checked(hints.source().get()));
        }
        int port = port(hints.sourceService());
        String node = hints.sourceNode().orElse(null);
        List<Address> named = interfaces.stream()
                .filter(on -> node == null || on.name().equals(node))
                .map(on -> SocketAddresses.withPort(on.address(), port))
                .toList();
        return node == null || !named.isEmpty() ? named : SocketAddresses.resolve(node, port);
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
