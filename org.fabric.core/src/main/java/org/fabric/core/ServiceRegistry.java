package org.fabric.core;

import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.osgi.framework.InvalidSyntaxException;
import org.osgi.framework.ServiceReference;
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
    /** How long a provider's bundle is given to start, before its settings count as having no effect. */
    private static final long START_MILLIS = 60_000;

    private final long createdMillis = System.currentTimeMillis();
    private final Map<Long, ProviderService> byServiceId = new ConcurrentSkipListMap<>();
    private volatile @Nullable BundleContext context;
    private volatile Settings settings = Settings.system();

    // Optional and dynamic, as a volatile list is.
    @Reference(service = Setting.class)
    private volatile List<Setting<?>> otherSettings = List.of();

    @Reference
    private volatile List<DeviceRuntime> deviceRuntimes = List.of();

    /** For Declarative Services. */
    public ServiceRegistry() {}

    @Activate
    void activate(BundleContext bundleContext, Map<String, Object> properties) {
        context = bundleContext;
        configure(properties);
    }

    /** Names with a dot are the framework's own. Configuration Admin ignores letter case. */
    @Modified
    void configure(Map<String, Object> properties) {
        Map<String, String> overrides = new HashMap<>();
        properties.forEach((name, value) -> {
            if (!name.contains(".")) {
                overrides.put(name.toUpperCase(Locale.ROOT), text(value));
            }
        });
        settings = Settings.overriding(overrides);
    }

    @Deactivate
    void deactivate() {
        context = null;
        JmxView.forget(this);
        Turns.OF_THIS_PROCESS.close();
    }

    @Reference(
            cardinality = ReferenceCardinality.MULTIPLE,
            policy = ReferencePolicy.DYNAMIC,
            updated = "addProvider",
            target = ProviderAliases.ORIGINALS)
    void addProvider(FabricProvider provider, Map<String, Object> properties) {
        byServiceId.put(serviceId(properties), new ProviderService(provider, properties::get));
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
        BundleContext framework = context;
        Map<Long, ProviderService> services = new HashMap<>(byServiceId);
        if (framework != null) {
            addUnannounced(framework, services);
        }
        return Catalog.of(ProviderService.registrations(services.values(), framework), List.of());
    }

    @Override
    DeviceSupport deviceSupport() {
        return DeviceSupport.among(deviceRuntimes);
    }

    /**
     * The framework tells its listeners of a new service in no particular order. So a component that waits for a
     * provider may be activated, and ask for it, before {@link #addProvider} is called.
     */
    private static void addUnannounced(BundleContext framework, Map<Long, ProviderService> services) {
        for (ServiceReference<?> reference : allProviders(framework)) {
            Long id = (Long) reference.getProperty(Constants.SERVICE_ID);
            // The framework releases the service when it is unregistered.
            Object service = services.containsKey(id) ? null : framework.getService(reference);
            if (service instanceof FabricProvider provider) {
                services.put(id, new ProviderService(provider, reference::getProperty));
            }
        }
    }

    @Override
    boolean expectsAProvider() {
        BundleContext framework = context;
        long since = System.currentTimeMillis() - START_MILLIS;
        // When the framework has just started, so may any bundle, however long ago it was installed.
        return framework != null
                && ProviderService.isAnyDue(List.of(framework.getBundles()), createdMillis > since ? 0 : since);
    }

    @Override
    List<Setting<?>> otherSettings() {
        return otherSettings;
    }

    /**
     * Also returns those of another copy of the API. Felix could leave them out, but its test for that throws if a
     * provider's bundle is uninstalled meanwhile.
     */
    private static List<ServiceReference<?>> allProviders(BundleContext framework) {
        try {
            ServiceReference<?>[] found =
                    framework.getAllServiceReferences(FabricProvider.class.getName(), ProviderAliases.ORIGINALS);
            return found == null ? List.of() : List.of(found);
        } catch (InvalidSyntaxException e) {
            throw new IllegalArgumentException(ProviderAliases.ORIGINALS, e);
        }
    }

    static Long serviceId(Map<String, Object> properties) {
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
