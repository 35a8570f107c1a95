package org.fabric.core;

import java.lang.management.ManagementFactory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.ObjectName;
import org.fabric.api.Domain;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.Fabric;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one MBean of all registries. It is registered only while a fabric is open: a query then does not pay for starting
 * JMX, and the MBean server does not hold the class loader of an application that has closed everything. It knows no
 * endpoint and no provider, but asks the registries when it is read.
 */
final class JmxView implements EndpointsMXBean {
    private static final Logger LOG = LoggerFactory.getLogger(JmxView.class);
    private static final String NAME = "org.fabric:type=Endpoints";
    private static final JmxView INSTANCE = new JmxView();

    /** The number of open fabrics of each registry that has some. */
    private final Map<FabricRegistry, Integer> registries = new LinkedHashMap<>();

    private @Nullable ObjectName name;

    private JmxView() {}

    /** Shows a registry's endpoints until the returned fabric, which stands for the given one, is closed. */
    static Fabric watch(FabricRegistry registry, Fabric fabric) {
        INSTANCE.opened(registry);
        return new Watched(registry, fabric);
    }

    /** Stops showing a registry, whatever it has open. */
    static void forget(FabricRegistry registry) {
        INSTANCE.closed(registry, Integer.MAX_VALUE);
    }

    @Override
    public int getCount() {
        return endpoints().size();
    }

    @Override
    public Map<String, Map<String, Long>> getStatistics() {
        Map<String, Map<String, Long>> byLabel = new TreeMap<>();
        for (EndpointSnapshot endpoint : endpoints()) {
            String label = label(endpoint);
            String unique = label;
            for (int twin = 2; byLabel.putIfAbsent(unique, endpoint.statistics()) != null; twin++) {
                unique = label + " #" + twin;
            }
        }
        return byLabel;
    }

    private static String label(EndpointSnapshot endpoint) {
        Info info = endpoint.info();
        return String.join(
                        " ",
                        info.provider(),
                        info.domainName(),
                        info.endpointType().symbol(),
                        endpoint.address().toString())
                + endpoint.peer().map(peer -> " " + peer).orElse("");
    }

    /** A domain's lock is never awaited under this monitor, or a reader would hold up every open and close. */
    private List<EndpointSnapshot> endpoints() {
        List<FabricRegistry> shown;
        synchronized (this) {
            shown = List.copyOf(registries.keySet());
        }
        return shown.stream().flatMap(registry -> registry.endpoints().stream()).toList();
    }

    private synchronized void opened(FabricRegistry registry) {
        registries.merge(registry, 1, Integer::sum);
        try {
            for (int copy = 1; name == null; copy++) {
                name = register(new ObjectName(copy == 1 ? NAME : NAME + ",copy=" + copy));
            }
        } catch (JMException | RuntimeException | LinkageError e) {
            LOG.warn("The endpoints are not shown over JMX (FI_JMX=off does not try): {}", e.toString());
        }
    }

    /** Returns null if the name is taken, as by this class in another framework or class loader. */
    private @Nullable ObjectName register(ObjectName wanted) throws JMException {
        try {
            return ManagementFactory.getPlatformMBeanServer()
                    .registerMBean(this, wanted)
                    .getObjectName();
        } catch (InstanceAlreadyExistsException e) {
            return null;
        }
    }

    private synchronized void closed(FabricRegistry registry, int fabrics) {
        registries.computeIfPresent(registry, (same, open) -> open > fabrics ? open - fabrics : null);
        if (registries.isEmpty() && name != null) {
            try {
                ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
            } catch (JMException e) {
                LOG.debug("Someone else has unregistered {}", name, e);
            }
            name = null;
        }
    }

    private static final class Watched implements Fabric {
        private final FabricRegistry registry;
        private final Fabric fabric;
        private final AtomicBoolean open = new AtomicBoolean(true);

        Watched(FabricRegistry registry, Fabric fabric) {
            this.registry = registry;
            this.fabric = fabric;
        }

        @Override
        public Domain openDomain(Info info) {
            return fabric.openDomain(info);
        }

        @Override
        public void close() {
            try {
                fabric.close();
            } finally {
                if (open.getAndSet(false)) {
                    INSTANCE.closed(registry, 1);
                }
            }
        }
    }
}
