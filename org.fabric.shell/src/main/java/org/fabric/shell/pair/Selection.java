package org.fabric.shell.pair;

import java.net.InetAddress;
import java.util.EnumSet;
import java.util.Set;
import org.fabric.api.AddressFormat;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/**
 * Picks an entry at an IP address. Only providers with socket addresses are told of it: any other would take it for the
 * endpoint's name, which two sides on one host cannot share.
 */
public final class Selection {
    private static final Set<AddressFormat> IP_FORMATS =
            EnumSet.of(AddressFormat.SOCKADDR, AddressFormat.SOCKADDR_IN, AddressFormat.SOCKADDR_IN6);

    private Selection() {}

    /** Returns the best entry, which must have the source address if it has an IP address at all. */
    public static Info at(FabricRegistry registry, Hints hints, InetAddress source) {
        Info best = registry.select(hints);
        return IP_FORMATS.contains(best.addressFormat()) ? registry.select(narrow(hints, best, source)) : best;
    }

    /** Returns the best entry, on loopback unless its provider has no device there. */
    public static Info preferringLoopback(FabricRegistry registry, Hints hints, boolean ipv6) {
        Info best = registry.select(hints);
        return IP_FORMATS.contains(best.addressFormat())
                ? registry.find(narrow(hints, best, Sockets.loopback(ipv6))).stream()
                        .findFirst()
                        .orElse(best)
                : best;
    }

    private static Hints narrow(Hints hints, Info best, InetAddress source) {
        return hints.toBuilder()
                .provider(best.provider())
                .sourceNode(source.getHostAddress())
                .build();
    }
}
