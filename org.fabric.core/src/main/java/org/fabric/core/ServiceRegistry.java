package org.fabric.core;

import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Settings;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Modified;
import org.osgi.service.component.annotations.Reference;
import org.osgi.service.component.annotations.ReferenceCardinality;
import org.osgi.service.component.annotations.ReferencePolicy;

/** The registry in OSGi. Providers and configuration change under it without a restart, so its users stay bound. */
@Component(service = FabricRegistry.class, immediate = true, configurationPid = Settings.PID)
public final class ServiceRegistry extends Registry {
    private final Map<Long, Catalog.Registration> byServiceId = new ConcurrentSkipListMap<>();
    private volatile Settings settings = Settings.system();

    /** For Declarative Services. */
    public ServiceRegistry() {}

    @Activate
    @Modified
    void configure(Map<String, Object> properties) {
        Map<String, String> overrides = new HashMap<>();
        properties.forEach((name, value) -> overrides.put(name, text(value)));
        settings = Settings.overriding(overrides);
    }

    @Deactivate
    void deactivate() {
        JmxView.forget(this);
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC, updated = "addProvider")
    void addProvider(FabricProvider provider, Map<String, Object> properties) {
        // The framework, too, ignores a ranking that is not an Integer.
        Integer ranking = properties.get("service.ranking") instanceof Integer value ? value : null;
        byServiceId.put(serviceId(properties), new Catalog.Registration(provider, ranking));
    }

    void removeProvider(Map<String, Object> properties) {
        byServiceId.remove(serviceId(properties));
    }

    @Override
    public Settings settings() {
        return settings;
    }

    @Override
    Catalog catalog() {
        return Catalog.of(byServiceId.values(), List.of());
    }

    private static Long serviceId(Map<String, Object> properties) {
        return (Long) Objects.requireNonNull(properties.get("service.id"));
    }

    /** Configuration Admin's values are typed, and may be lists. */
    private static String text(Object value) {
        if (value instanceof Object[] array) {
            return text(Arrays.asList(array));
        }
        return value instanceof Collection<?> members
                ? members.stream().map(String::valueOf).collect(Collectors.joining(","))
                : value.toString();
    }
}
