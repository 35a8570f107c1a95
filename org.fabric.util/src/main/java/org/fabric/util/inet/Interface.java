package org.fabric.util.inet;

import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * One IP address of a network interface.
 *
 * @param name the interface's name, such as {@code eth0}
 * @param index the kernel's number for the interface
 * @param address the address, with port 0
 * @param prefixLength how many of its bits name the network
 */
public record Interface(String name, int index, Address address, int prefixLength) {
    private static final Pattern ZERO_GROUPS = Pattern.compile("(?:^|:)0(?::0)+(?::|$)");

    /**
     * Returns the addresses of the interfaces that are running: IPv4 before IPv6, then link-local ones, and loopback
     * last.
     */
    public static List<Interface> all() {
        List<Interface> found = new ArrayList<>();
        try {
            for (NetworkInterface device : Collections.list(NetworkInterface.getNetworkInterfaces())) {
                if (device.isUp()) {
                    device.getInterfaceAddresses().forEach(address -> found.add(of(device, address)));
                }
            }
        } catch (SocketException e) {
            throw new FabricException(ErrorCode.NO_DEVICE, "cannot list the network interfaces: " + e.getMessage(), e);
        }
        found.sort(Comparator.comparing(Interface::isLoopback)
                .thenComparing(each -> SocketAddresses.needsScope(each.address))
                .thenComparing(each -> each.address.format())
                .thenComparingInt(Interface::index)
                .thenComparing(Interface::address, SocketAddresses::compare));
        return found;
    }

    private static Interface of(NetworkInterface device, InterfaceAddress address) {
        byte[] host = address.getAddress().getAddress();
        // libfabric names the loopback network 127.0.0.1/32.
        int prefix =
                address.getAddress().isLoopbackAddress() ? Byte.SIZE * host.length : address.getNetworkPrefixLength();
        return new Interface(device.getName(), device.getIndex(), SocketAddresses.of(host, 0), prefix);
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

    private byte[] masked(Address other) {
        byte[] host = SocketAddresses.host(other);
        for (int bit = prefixLength; bit < Byte.SIZE * host.length; bit++) {
            host[bit / Byte.SIZE] &= (byte) ~(0x80 >> bit % Byte.SIZE);
        }
        return host;
    }
}
