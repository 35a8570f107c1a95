package org.fabric.prov.efa.device;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Efadv.EfadvDeviceAttr;
import org.fabric.util.libc.Errno;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.DeviceAttributes;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.PortAttributes;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/** The EFA devices of this host. It looks until it has found some, and then keeps them. */
public final class Adapters {
    private Efadv.@Nullable Calls library;
    private List<AdapterInfo> found = List.of();

    /**
     * Returns at least one device.
     *
     * @throws FabricException {@link ErrorCode#NO_DEVICE} with the reason why there is none
     */
    public synchronized List<AdapterInfo> all() {
        if (found.isEmpty()) {
            try {
                found = discover();
            } catch (FabricException e) {
                throw new FabricException(ErrorCode.NO_DEVICE, "no EFA device: " + e.getMessage(), e);
            }
        }
        return found;
    }

    /** Opens one of {@link #all()} for a domain. */
    public synchronized Adapter open(AdapterInfo info, Engine engine, CacheLimits cache, String hostIdFile) {
        Set<Gid> local = found.stream().map(AdapterInfo::gid).collect(Collectors.toSet());
        return new VerbsAdapter(requireNonNull(library), info, local, HostId.read(hostIdFile), engine, cache);
    }

    private List<AdapterInfo> discover() {
        List<AdapterInfo> adapters = new ArrayList<>();
        List<String> reasons = new ArrayList<>();
        for (String name : VerbsDevice.names()) {
            if (library == null) {
                library = RdmaCore.load(Efadv.Calls.class, "libefa.so.1", "rdma-core 43 or later (ibverbs-providers)");
            }
            try (VerbsDevice device = VerbsDevice.open(name)) {
                adapters.add(describe(library, device));
            } catch (FabricException e) {
                reasons.add(e.getMessage());
            }
        }
        if (adapters.isEmpty()) {
            throw new FabricException(
                    ErrorCode.NO_DEVICE,
                    reasons.isEmpty() ? "libibverbs finds no RDMA device" : String.join("; ", reasons));
        }
        HostBuffers.prepare();
        return List.copyOf(adapters);
    }

    private static AdapterInfo describe(Efadv.Calls library, VerbsDevice device) {
        ByteBuffer own = RdmaCore.struct();
        int errno = library.efadv_query_device(device.context(), own, EfadvDeviceAttr.SIZE);
        if (errno != 0) {
            throw errno == Errno.EOPNOTSUPP
                    ? new FabricException(ErrorCode.NO_DEVICE, device + " is not an EFA device")
                    : Errno.exception(errno, "query " + device);
        }
        PortAttributes port = device.port(AdapterInfo.PORT);
        if (!port.active()) {
            throw new FabricException(ErrorCode.NETWORK_DOWN, "the port of " + device + " is down");
        }
        DeviceAttributes standard = device.attributes();
        int caps = own.getInt(EfadvDeviceAttr.DEVICE_CAPS);
        long maxRdmaBytes = Integer.toUnsignedLong(own.getInt(EfadvDeviceAttr.MAX_RDMA_SIZE));
        // The receive queue's limit counts ranges and not requests, and drivers reckon with the most ranges for each.
        int receives = own.getInt(EfadvDeviceAttr.MAX_RQ_WR) / Math.max(1, own.getChar(EfadvDeviceAttr.MAX_RQ_SGE));
        return new AdapterInfo(
                device.name(),
                device.gid(AdapterInfo.PORT, 0),
                standard.partId(),
                Math.toIntExact(port.maxMessageBytes()),
                own.getChar(EfadvDeviceAttr.INLINE_BUF_SIZE),
                Integer.highestOneBit(own.getInt(EfadvDeviceAttr.MAX_SQ_WR)),
                Integer.highestOneBit(receives),
                standard.maxCompletions(),
                standard.maxQueuePairs(),
                Math.min(maxRdmaBytes, Integer.MAX_VALUE),
                maxRdmaBytes > 0 && (caps & Efadv.EFADV_DEVICE_ATTR_CAPS_RDMA_READ) != 0,
                maxRdmaBytes > 0 && (caps & Efadv.EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE) != 0,
                (caps & Efadv.EFADV_DEVICE_ATTR_CAPS_RNR_RETRY) != 0,
                (caps & Efadv.EFADV_DEVICE_ATTR_CAPS_UNSOLICITED_WRITE_RECV) != 0,
                (caps & Efadv.EFADV_DEVICE_ATTR_CAPS_CQ_WITH_SGID) != 0);
    }
}
