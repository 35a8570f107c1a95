package org.fabric.util.libc;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.fabric.api.FabricException;

/**
 * The kernel's tables of network devices, addresses and routes; see rtnetlink(7). They are those of the caller's
 * network namespace, and need neither /proc nor /sys. A host is 4 or 16 bytes, or none where a row has none. Every
 * method throws {@link FabricException} if the kernel refuses, as it does under some sandboxes.
 *
 * <pre>
 * ifinfomsg   0 family   4 index   8 flags                                            16 bytes
 * ifaddrmsg   0 family   1 prefix length   2 flags   4 index                           8 bytes
 * rtmsg       0 family   1 prefix length   2 source's prefix length   4 table   7 type   12 bytes
 * rtnexthop   0 length   4 index   8 attributes
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // The rows are read, and never compared.
public final class Rtnetlink implements AutoCloseable {
    static final int AF_INET = 2;
    static final int AF_INET6 = 10;
    static final int RTM_GETLINK = 18;
    static final int RTM_GETADDR = 22;
    static final int RTM_GETROUTE = 26;
    static final int IFINFOMSG_SIZE = 16;
    static final int IFADDRMSG_SIZE = 8;
    static final int RTMSG_SIZE = 12;
    static final int RTNEXTHOP_SIZE = 8;

    static final int IFF_UP_RUNNING = 0x41;
    static final int IFF_LOOPBACK = 0x8;
    static final int IFLA_IFNAME = 3;
    static final int IFLA_MASTER = 10;
    static final int IFLA_LINKINFO = 18;
    static final int IFLA_INFO_KIND = 1;

    static final int IFA_ADDRESS = 1;
    static final int IFA_LOCAL = 2;
    static final int IFA_F_SECONDARY = 0x1;
    static final int IFA_F_OPTIMISTIC = 0x4;
    static final int IFA_F_DADFAILED = 0x8;
    static final int IFA_F_DEPRECATED = 0x20;
    static final int IFA_F_TENTATIVE = 0x40;

    static final int RTN_UNICAST = 1;
    static final int RT_TABLE_MAIN = 254;
    static final int RTA_DST = 1;
    static final int RTA_SRC = 2;
    static final int RTA_OIF = 4;
    static final int RTA_GATEWAY = 5;
    static final int RTA_PRIORITY = 6;
    static final int RTA_PREFSRC = 7;
    static final int RTA_MULTIPATH = 9;
    static final int RTA_VIA = 18;

    private static final ByteBuffer ABSENT = Netlink.allocate(0);

    private final Netlink netlink = new Netlink();

    /**
     * A network device.
     *
     * @param kind what sort of virtual device it is, such as {@code bridge}; {@code loopback}; or empty for hardware
     * @param running whether it is up and has a carrier
     * @param master the index of the bridge or bond that it is a port of, or 0
     */
    public record Device(int index, String name, String kind, boolean running, int master) {}

    /** An IP address of a device, with the kernel's {@code IFA_F_*} flags. */
    public record DeviceAddress(int device, byte[] host, int prefixLength, int flags) {
        /** Returns whether a socket can have it: duplicate address detection is neither under way nor has failed. */
        public boolean isUsable() {
            return (flags & IFA_F_DADFAILED) == 0 && (flags & (IFA_F_TENTATIVE | IFA_F_OPTIMISTIC)) != IFA_F_TENTATIVE;
        }

        public boolean isDeprecated() {
            return (flags & IFA_F_DEPRECATED) != 0;
        }

        /** Returns whether it is a further IPv4 address in one network, or a temporary IPv6 address. */
        public boolean isSecondary() {
            return (flags & IFA_F_SECONDARY) != 0;
        }
    }

    /**
     * One next hop of a route.
     *
     * @param isDefault whether it is a default route of the main table
     * @param source the address that packets on this route are sent from, if the route names one
     */
    public record Route(boolean ipv4, boolean isDefault, long metric, int device, byte[] gateway, byte[] source) {}

    /** Returns the devices by their index. */
    public Map<Integer, Device> devices() {
        Map<Integer, Device> devices = new LinkedHashMap<>();
        netlink.dump(RTM_GETLINK, IFINFOMSG_SIZE, row -> devices.put(row.getInt(4), device(row)));
        return devices;
    }

    /** Returns the IP addresses of all devices, in the kernel's order. */
    public List<DeviceAddress> addresses() {
        Map<List<Object>, DeviceAddress> addresses = new LinkedHashMap<>();
        netlink.dump(RTM_GETADDR, IFADDRMSG_SIZE, row -> {
            if (isIp(row)) {
                Map<Integer, ByteBuffer> attributes = Netlink.attributes(row, IFADDRMSG_SIZE);
                // On a point-to-point link, IFA_ADDRESS is that of the other end.
                byte[] host = bytes(attributes, attributes.containsKey(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS);
                DeviceAddress address = new DeviceAddress(
                        row.getInt(4), host, Byte.toUnsignedInt(row.get(1)), Byte.toUnsignedInt(row.get(2)));
                addresses.put(List.of(address.device, ByteBuffer.wrap(host)), address);
            }
        });
        return List.copyOf(addresses.values());
    }

    /** Shows a reader the routes to other hosts, of all tables. A router has a million, so they are not collected. */
    public void routes(Consumer<Route> reader) {
        netlink.dump(RTM_GETROUTE, RTMSG_SIZE, row -> {
            if (isIp(row) && row.get(7) == RTN_UNICAST) {
                hops(row).forEach(reader);
            }
        });
    }

    /** Returns the route that a packet to a host would take, with its source. Nothing is sent. */
    public Optional<Route> route(byte[] to) {
        return lookUp(routeRequest(to));
    }

    /** Returns the route for a packet that must come from this source and leave by this device. */
    public Optional<Route> route(byte[] to, byte[] from, int device) {
        ByteBuffer request = routeRequest(to).put(2, (byte) (Byte.SIZE * from.length));
        Netlink.putAttribute(request, RTA_SRC, from);
        Netlink.putAttribute(
                request, RTA_OIF, Netlink.allocate(Integer.BYTES).putInt(device).array());
        return lookUp(request);
    }

    @Override
    public void close() {
        netlink.close();
    }

    private Optional<Route> lookUp(ByteBuffer request) {
        List<Route> found = new ArrayList<>();
        netlink.get(RTM_GETROUTE, request.flip(), row -> found.addAll(hops(row)));
        return found.stream().findFirst();
    }

    private static ByteBuffer routeRequest(byte[] to) {
        ByteBuffer request = Netlink.allocate(64)
                .put((byte) (to.length == Integer.BYTES ? AF_INET : AF_INET6))
                .put((byte) (Byte.SIZE * to.length))
                .position(RTMSG_SIZE);
        Netlink.putAttribute(request, RTA_DST, to);
        return request;
    }

    private static Device device(ByteBuffer row) {
        Map<Integer, ByteBuffer> attributes = Netlink.attributes(row, IFINFOMSG_SIZE);
        Map<Integer, ByteBuffer> info = Netlink.attributes(attributes.getOrDefault(IFLA_LINKINFO, ABSENT), 0);
        int flags = row.getInt(8);
        return new Device(
                row.getInt(4),
                text(attributes, IFLA_IFNAME),
                (flags & IFF_LOOPBACK) != 0 ? "loopback" : text(info, IFLA_INFO_KIND),
                (flags & IFF_UP_RUNNING) == IFF_UP_RUNNING,
                integer(attributes, IFLA_MASTER));
    }

    private static List<Route> hops(ByteBuffer row) {
        Map<Integer, ByteBuffer> attributes = Netlink.attributes(row, RTMSG_SIZE);
        ByteBuffer multipath = attributes.get(RTA_MULTIPATH);
        if (multipath == null) {
            return List.of(hop(row, attributes, integer(attributes, RTA_OIF), attributes));
        }
        List<Route> hops = new ArrayList<>();
        for (int at = 0; at < multipath.limit(); at += multipath.getChar(at)) {
            ByteBuffer hop = Netlink.slice(multipath, at, multipath.getChar(at));
            hops.add(hop(row, attributes, hop.getInt(4), Netlink.attributes(hop, RTNEXTHOP_SIZE)));
        }
        return hops;
    }

    private static Route hop(ByteBuffer row, Map<Integer, ByteBuffer> route, int device, Map<Integer, ByteBuffer> hop) {
        // A gateway of the other family follows that family's number.
        ByteBuffer via = hop.get(RTA_VIA);
        return new Route(
                row.get(0) == AF_INET,
                row.get(1) == 0 && Byte.toUnsignedInt(row.get(4)) == RT_TABLE_MAIN,
                Integer.toUnsignedLong(integer(route, RTA_PRIORITY)),
                device,
                via == null ? bytes(hop, RTA_GATEWAY) : bytes(via, Short.BYTES),
                bytes(route, RTA_PREFSRC));
    }

    private static boolean isIp(ByteBuffer row) {
        return row.get(0) == AF_INET || row.get(0) == AF_INET6;
    }

    private static byte[] bytes(Map<Integer, ByteBuffer> attributes, int type) {
        return bytes(attributes.getOrDefault(type, ABSENT), 0);
    }

    private static byte[] bytes(ByteBuffer value, int from) {
        byte[] bytes = new byte[value.limit() - from];
        value.get(from, bytes);
        return bytes;
    }

    private static int integer(Map<Integer, ByteBuffer> attributes, int type) {
        ByteBuffer value = attributes.get(type);
        return value == null ? 0 : value.getInt(0);
    }

    private static String text(Map<Integer, ByteBuffer> attributes, int type) {
        return new String(bytes(attributes, type), StandardCharsets.UTF_8).replace("\0", "");
    }
}
