package org.fabric.util.inet;

/** How likely other hosts are to reach an address of this one, the likeliest first. */
public enum Reach {
    /** Packets on a default route are sent from it. */
    DEFAULT_ROUTE,
    /** Packets on some other route through a gateway are sent from it. */
    GATEWAY,
    /** It is in a network that the host is attached to. */
    NETWORK,
    /** It has no network around it ({@code /32} or {@code /128}), like an address that moves between hosts. */
    SINGLE_ADDRESS,
    /** It is being phased out. */
    DEPRECATED,
    /** It is on a bridge whose ports lead only to containers or virtual machines. */
    GUEST_BRIDGE,
    /** It is in {@code 169.254.0.0/16} or {@code fe80::/10}, which no router forwards. */
    LINK_LOCAL,
    /**
     * It is on a device that leads to no other host, where every host may have the same: a load balancer's address on
     * {@code lo} or on a dummy device, or that of a container runtime.
     */
    HOST_ONLY,
    /** It is in {@code 127.0.0.0/8}, or is {@code ::1}. */
    LOOPBACK;

    /** Returns whether it is an address that a host would give to others. */
    public boolean isPublishable() {
        return compareTo(SINGLE_ADDRESS) <= 0;
    }
}
