package org.fabric.prov.verbs;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Port;
import org.fabric.prov.verbs.device.Ports;
import org.fabric.util.inet.Interface;
import org.fabric.util.memory.HostBuffers;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The ports of this host. A look opens every device, so its result serves for a while. */
final class Inventory {
    private static final Logger LOG = LoggerFactory.getLogger(Inventory.class);
    private static final long FRESH_NANOS = TimeUnit.SECONDS.toNanos(10);

    private List<Port> ports = List.of();
    private long foundNanos;
    private boolean warned;

    /** Returns at least one port, or throws {@link ErrorCode#NO_DEVICE} with the reason why there is none. */
    synchronized List<Port> recent() {
        if (System.nanoTime() - foundNanos > FRESH_NANOS) {
            ports = List.of();
        }
        return known();
    }

    /** As {@link #recent()}, but content with the ports that the last offers came from. */
    synchronized List<Port> known() {
        if (ports.isEmpty()) {
            ports = discover();
            foundNanos = System.nanoTime();
        }
        return ports;
    }

    private List<Port> discover() {
        List<Port> active;
        try {
            active = Ports.active();
        } catch (FabricException e) {
            throw new FabricException(ErrorCode.NO_DEVICE, "no InfiniBand or RoCE port: " + e.getMessage(), e);
        }
        HostBuffers.prepare();
        try {
            return Ports.withInterfaces(active, Interface.all());
        } catch (FabricException e) {
            if (!warned) {
                warned = true;
                LOG.warn("verbs offers only datagram endpoints: {}", e.getMessage());
            }
            return active;
        }
    }
}
