package org.fabric.util.domain;

import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Domain;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.slf4j.LoggerFactory;

/** Makes the twins of entries that carry device memory. */
final class DeviceOffers {
    private static final int PROBE_BYTES = 64 << 10;
    private static final Set<Capability> OF_REGIONS = Set.of(
            Capability.RMA,
            Capability.ATOMIC,
            Capability.READ,
            Capability.WRITE,
            Capability.REMOTE_READ,
            Capability.REMOTE_WRITE,
            Capability.RMA_EVENT);

    private DeviceOffers() {}

    static Info twinOf(Info entry) {
        Set<Capability> caps = EnumSet.of(Capability.HMEM);
        caps.addAll(entry.caps());
        return entry.toBuilder().caps(caps).build();
    }

    /** Returns an entry that has only messages. */
    static Info withoutRegions(Info entry) {
        Set<Capability> caps = EnumSet.copyOf(entry.caps());
        caps.removeAll(OF_REGIONS);
        return entry.toBuilder().caps(caps).build();
    }

    /** Returns whether a query would get an entry with RMA or atomics. Only then is a probe worth its memory on a device. */
    static boolean wouldGetRegions(Hints hints, Info entry) {
        return hints.endpointType().orElse(entry.endpointType()) == entry.endpointType()
                && (hints.caps().isEmpty()
                        || !Collections.disjoint(hints.caps(), OF_REGIONS)
                        || !Collections.disjoint(hints.preferredCaps(), OF_REGIONS));
    }

    /** Returns whether an entry's network device takes device memory. Only trying shows that. */
    static boolean registers(Fabric fabric, Info twin) {
        try (Domain domain = fabric.openDomain(twin);
                Buffer probe = domain.buffers().allocateDevice(0, PROBE_BYTES)) {
            domain.register(probe, Set.of(Access.REMOTE_READ)).close();
            return true;
        } catch (FabricException e) {
            LoggerFactory.getLogger(DeviceOffers.class)
                    .info("{} has no RMA or atomics together with FI_HMEM: {}", twin, e.getMessage());
            return false;
        }
    }
}
