package org.fabric.util.inet;

import java.util.HexFormat;
import org.fabric.api.Address;
import org.fabric.util.libc.Libc;

/** Reads and sets the secret of an IP address, which the API shows only as the end of the address. */
public final class Secrets {
    private Secrets() {}

    /** Returns an address's secret, or an empty string if it has none. */
    public static String of(Address address) {
        return address.toString().substring(address.withoutSecret().toString().length());
    }

    /** Returns an address with the secret of another, or with none if the other has none. */
    public static Address copy(Address from, Address to) {
        String secret = of(from);
        return secret.isEmpty() ? to.withoutSecret() : Address.parse(to.withoutSecret() + secret);
    }

    /** Returns whether both addresses have a secret, and not the same one. */
    public static boolean differ(Address first, Address second) {
        return !of(first).isEmpty() && !of(second).isEmpty() && !of(first).equals(of(second));
    }

    /**
     * Returns the address that an unconnected endpoint gives out. An endpoint that is reopened at its old address keeps
     * the secret, one whose port the application named is public, and any other gets a new secret.
     *
     * @param source the source in the endpoint's entry
     * @param bound the host and port at which it listens
     */
    public static Address forEndpoint(Address source, Address bound) {
        if (SocketAddresses.port(source) != 0 || !of(source).isEmpty()) {
            return copy(source, bound);
        }
        HexFormat hex = HexFormat.of();
        return Address.parse(bound + "/" + hex.toHexDigits(Libc.random()) + hex.toHexDigits(Libc.random()));
    }
}
