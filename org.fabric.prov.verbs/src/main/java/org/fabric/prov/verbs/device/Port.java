package org.fabric.prov.verbs.device;

import java.util.Comparator;
import java.util.List;
import org.fabric.util.inet.Interface;
import org.fabric.util.verbs.DeviceAttributes;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.PortAttributes;

/**
 * A port of a device, as a query found it. Discovery gives only active ones.
 *
 * @param interfaces the IP addresses by which rdma_cm reaches it
 * @param gids the valid entries of its GID table, the most useful first
 */
public record Port(
        String device,
        int number,
        DeviceAttributes limits,
        PortAttributes link,
        List<GidEntry> gids,
        List<Interface> interfaces) {
    /** One name of a port. */
    public record GidEntry(int index, Gid gid, boolean routable) {}

    /** Returns libfabric's name for the port's subnet. */
    public String fabricName() {
        return "IB-0x"
                + Long.toHexString(gids.stream()
                        .min(Comparator.comparingInt(GidEntry::index))
                        .orElseThrow()
                        .gid()
                        .high());
    }

    /** Returns the most requests in either queue of a pair. Both must fit into one completion queue. */
    public int maxDepth() {
        return Math.min(limits.pairs().depth(), limits.maxCompletions() / 2);
    }

    /** Returns the most ranges that a request of any kind can have. */
    public int maxRanges() {
        return Math.max(1, Math.min(limits.pairs().ranges(), limits.pairs().readRanges()));
    }

    /** Returns the most bytes in one request. */
    public int maxBytes() {
        return (int) Math.min(link.maxMessageBytes(), 1 << 30);
    }

    /** Returns this port with other interfaces. */
    public Port with(List<Interface> found) {
        return new Port(device, number, limits, link, gids, found);
    }
}
