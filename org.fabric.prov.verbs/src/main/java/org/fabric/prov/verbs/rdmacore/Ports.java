package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Port;
import org.fabric.util.inet.Interface;
import org.fabric.util.libc.Errno;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvContext;
import org.fabric.util.verbs.Abi.IbvDevice;
import org.fabric.util.verbs.Abi.IbvGidEntry;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.PortAttributes;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.VerbsDevice;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the active InfiniBand and RoCE ports of this host. */
public final class Ports {
    private static final Logger LOG = LoggerFactory.getLogger(Ports.class);

    private Ports() {}

    /**
     * Returns at least one port, without its IP addresses.
     *
     * @throws FabricException {@link ErrorCode#NO_DEVICE} with the reason why there is none
     */
    public static List<Port> active() {
        List<Port> ports = new ArrayList<>();
        List<String> reasons = new ArrayList<>();
        for (String name : VerbsDevice.names()) {
            try (VerbsDevice device = VerbsDevice.open(name)) {
                ports.addAll(of(device));
            } catch (FabricException e) {
                reasons.add(e.getMessage());
            }
        }
        if (ports.isEmpty()) {
            throw new FabricException(
                    ErrorCode.NO_DEVICE,
                    reasons.isEmpty() ? "libibverbs finds no RDMA device" : String.join("; ", reasons));
        }
        return ports;
    }

    /**
     * Gives ports the network interfaces that lead to them. The kernel reveals those: an id that is bound to an address
     * names the port that has the address.
     *
     * @throws FabricException if there is no connection manager
     */
    public static List<Port> withInterfaces(List<Port> ports, List<Interface> interfaces) {
        Map<String, List<Interface>> byPort = new HashMap<>();
        try (NativeCmChannel channel = new NativeCmChannel()) {
            for (Interface on : interfaces) {
                try (NativeCmId id = channel.bind(on, 0)) {
                    byPort.computeIfAbsent(id.device() + ":" + id.port(), key -> new ArrayList<>())
                            .add(on);
                } catch (FabricException e) {
                    LOG.debug("{} leads to no RDMA device: {}", on.name(), e.getMessage());
                }
            }
        }
        return ports.stream()
                .map(port -> port.with(byPort.getOrDefault(port.device() + ":" + port.number(), List.of())))
                .toList();
    }

    /** Returns one port as it is now, without its IP addresses. It may be down, and then may have no GID. */
    static Port query(VerbsDevice device, int number) {
        List<PortAttributes> links = links(device);
        return new Port(
                device.name(),
                number,
                device.attributes(),
                links.get(number - 1),
                gids(device, number, links),
                List.of());
    }

    private static List<PortAttributes> links(VerbsDevice device) {
        return IntStream.rangeClosed(1, device.attributes().ports())
                .mapToObj(device::port)
                .toList();
    }

    private static List<Port> of(VerbsDevice device) {
        int transport =
                RdmaCore.integer(RdmaCore.pointer(device.context(), IbvContext.DEVICE), IbvDevice.TRANSPORT_TYPE);
        if (transport != Abi.IBV_TRANSPORT_IB) {
            throw new FabricException(ErrorCode.NO_DEVICE, device + " is neither InfiniBand nor RoCE");
        }
        List<PortAttributes> links = links(device);
        List<Port> ports = new ArrayList<>();
        for (int number = 1; number <= links.size(); number++) {
            PortAttributes link = links.get(number - 1);
            List<Port.GidEntry> gids = link.active() ? gids(device, number, links) : List.of();
            if (!gids.isEmpty()) {
                ports.add(new Port(device.name(), number, device.attributes(), link, gids, List.of()));
            }
        }
        if (ports.isEmpty()) {
            throw new FabricException(ErrorCode.NETWORK_DOWN, device + " has no active port (see ibv_devinfo)");
        }
        return ports;
    }

    /** The GIDs of RoCE v2 come first, and among them those of IPv4 addresses, because networks route these. */
    private static List<Port.GidEntry> gids(VerbsDevice device, int port, List<PortAttributes> links) {
        int room = links.stream().mapToInt(PortAttributes::gids).sum();
        ByteBuffer table = ByteBuffer.allocateDirect(room * IbvGidEntry.SIZE).order(ByteOrder.nativeOrder());
        long count = Ibv.calls()._ibv_query_gid_table(device.context(), table, room, 0, IbvGidEntry.SIZE);
        if (count < 0) {
            throw Errno.exception((int) -count, "read the GIDs of " + device);
        }
        return IntStream.range(0, (int) count)
                .map(entry -> entry * IbvGidEntry.SIZE)
                .filter(at -> table.getInt(at + IbvGidEntry.PORT_NUM) == port)
                .mapToObj(at -> new Port.GidEntry(
                        table.getInt(at + IbvGidEntry.GID_INDEX),
                        Gid.read(table, at + IbvGidEntry.GID),
                        table.getInt(at + IbvGidEntry.GID_TYPE) == Abi.IBV_GID_TYPE_ROCE_V2))
                .sorted(Comparator.comparing((Port.GidEntry entry) -> !entry.routable())
                        .thenComparing(entry -> entry.gid().high() != 0)
                        .thenComparingInt(Port.GidEntry::index))
                .toList();
    }
}
