package org.fabric.prov.verbs;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Port;
import org.fabric.prov.verbs.rdmacore.Ports;
import org.fabric.util.inet.Interface;
import org.fabric.util.memory.HostBuffers;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The ports of this host. Finding them opens every device, so the result is kept for a while, unless the host's addresses
 * change meanwhile.
 */
final class PortCache {
    private static final Logger LOG = LoggerFactory.getLogger(PortCache.class);
    private static final long FRESH_NANOS = TimeUnit.SECONDS.toNanos(10);

    private List<Port> ports = List.of();
    private List<Interface> interfaces = List.of();
    private long foundNanos;
    private boolean warned;

    /** Returns at least one port, or throws {@link ErrorCode#NO_DEVICE} with the reason why there is none. */
    synchronized List<Port> recent(long nanoTime) {
        if (!ports.isEmpty() && (nanoTime - foundNanos > FRESH_NANOS || interfacesHaveChanged())) {
            ports = List.of();
        }
        return known(nanoTime);
    }

    /** Returns the ports that the last offers came from, however long ago that was, and otherwise acts as {@link #recent}. */
    synchronized List<Port> known(long nanoTime) {
        if (ports.isEmpty()) {
            ports = discover();
            foundNanos = nanoTime;
        }
        return ports;
    }

    private boolean interfacesHaveChanged() {
        try {
            return !Interface.all().equals(interfaces);
        } catch (FabricException unknown) {
            // A new search would fail in the same way, and lose the addresses that are known.
            return false;
        }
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
            interfaces = Interface.all();
            return Ports.withInterfaces(active, interfaces);
        } catch (FabricException e) {
            if (!warned) {
                warned = true;
                LOG.warn("verbs offers only datagram endpoints: {}", e.getMessage());
            }
            return active;
        }
    }
}
