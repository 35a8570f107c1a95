package org.fabric.util.inet;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;

/**
 * One IP address of a network interface.
 *
 * @param name the interface's name, such as {@code eth0}
 * @param index the kernel's number for the interface
 * @param address the address, with port 0
 * @param prefixLength how many of its bits name the network
 * @param reach how likely other hosts are to reach it
 * @param metric the metric of the route that gives it its reach, or 0
 */
public record Interface(String name, int index, Address address, int prefixLength, Reach reach, long metric) {
    /** The metrics of IPv4 and IPv6 have different scales, so the family decides first. */
    static final Comparator<Interface> BEST_FIRST = Comparator.comparing(Interface::reach)
            .thenComparing(on -> SocketAddresses.isLinkLocal(on.address))
            .thenComparing(Interface::format)
            .thenComparingLong(Interface::metric);

    private static final Pattern ZERO_GROUPS = Pattern.compile("(?:^|:)0(?::0)+(?::|$)");

    /** Describes an address of which nothing more is known. */
    public Interface(String name, int index, Address address, int prefixLength) {
        this(
                name,
                index,
                address,
                prefixLength,
                SocketAddresses.isLoopback(address) ? Reach.LOOPBACK : Reach.NETWORK,
                0);
    }

    /** Returns the addresses that a socket can have now, on the interfaces that are running, best first. */
    public static List<Interface> all() {
        return HostNetwork.interfaces();
    }

    /** Returns whether it reaches only this host. */
    public boolean isLoopback() {
        return SocketAddresses.isLoopback(address);
    }

    /** Returns the name that libfabric gives the network, such as {@code 192.0.2.0/24} or {@code fd00::/64}. */
    public String network() {
        String text = SocketAddresses.inet(masked(address)).getHostAddress();
        MatchResult zeros = ZERO_GROUPS
                .matcher(text)
                .results()
                .max(Comparator.comparingLong(
                        run -> run.group().chars().filter(digit -> digit == '0').count()))
                .orElse(null);
        return (zeros == null ? text : text.substring(0, zeros.start()) + "::" + text.substring(zeros.end())) + "/"
                + prefixLength;
    }

    /** Returns whether an endpoint here can have an address: its host is this one, or the wildcard. */
    public boolean owns(Address other) {
        return other.format() == address.format()
                && (SocketAddresses.isWildcard(other)
                        || Arrays.equals(SocketAddresses.host(other), SocketAddresses.host(address)));
    }

    /**
     * Returns this interface if it {@linkplain #owns owns} an address. The loopback interface has all of 127.0.0.0/8,
     * and is returned with the address that is asked for.
     */
    public Optional<Interface> at(Address other) {
        if (owns(other)) {
            return isInScopeOf(other) ? Optional.of(this) : Optional.empty();
        }
        return isLoopback() && other.format() == format() && SocketAddresses.isLoopback(other)
                ? Optional.of(new Interface(name, index, SocketAddresses.withPort(other, 0), prefixLength))
                : Optional.empty();
    }

    /** Returns whether an address is in this network. */
    public boolean isNeighbour(Address other) {
        return other.format() == address.format() && Arrays.equals(masked(other), masked(address));
    }

    /**
     * Returns an address of this or another host as the kernel takes it, with this interface as its scope if it needs
     * one.
     */
    public byte[] toNative(Address other) {
        return SocketAddresses.toNative(other, index);
    }

    public AddressFormat format() {
        return address.format();
    }

    /** Returns false for a link-local address that names another interface, as {@code fe80::1%eth1} does. */
    boolean isInScopeOf(Address other) {
        int scope = SocketAddresses.scope(other);
        return scope == 0 || scope == index;
    }

    Interface ranked(Reach newReach, long newMetric) {
        return new Interface(name, index, address, prefixLength, newReach, newMetric);
    }

    private byte[] masked(Address other) {
        byte[] host = SocketAddresses.host(other);
        for (int bit = prefixLength; bit < Byte.SIZE * host.length; bit++) {
            host[bit / Byte.SIZE] &= (byte) ~(0x80 >> bit % Byte.SIZE);
        }
        return host;
    }
}
