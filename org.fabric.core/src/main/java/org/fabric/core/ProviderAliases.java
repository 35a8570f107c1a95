package org.fabric.core;

import java.util.Hashtable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.fabric.api.FabricProvider;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.osgi.framework.ServiceRegistration;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Reference;
import org.osgi.service.component.annotations.ReferenceCardinality;
import org.osgi.service.component.annotations.ReferencePolicy;

/**
 * Lets a component find any provider by {@link FabricProvider#NAME_PROPERTY}. Only a service's own bundle can change
 * its properties, so a provider that lacks this one is registered again, for as long as the original is.
 */
@Component(service = {})
public final class ProviderAliases {
    private static final String ALIAS_OF = "org.fabric.alias.of";

    /** Selects the providers that are not aliases. */
    static final String ORIGINALS = "(!(" + ALIAS_OF + "=*))";

    private final Map<Object, ServiceRegistration<?>> byOriginalId = new ConcurrentHashMap<>();
    private final BundleContext context;

    /** For Declarative Services. */
    @Activate
    public ProviderAliases(BundleContext context) {
        this.context = context;
    }

    @Reference(
            cardinality = ReferenceCardinality.MULTIPLE,
            policy = ReferencePolicy.DYNAMIC,
            target = "(!(" + FabricProvider.NAME_PROPERTY + "=*))")
    @SuppressWarnings("JdkObsolete") // OSGi takes a Dictionary.
    void addProvider(FabricProvider provider, Map<String, Object> properties) {
        Long id = ServiceRegistry.serviceId(properties);
        try {
            Provider described = Provider.describe(new Catalog.Registration(provider, null));
            Map<String, Object> named = Map.of(
                    FabricProvider.NAME_PROPERTY,
                    described.name(),
                    Constants.SERVICE_RANKING,
                    Integer.MIN_VALUE, // Whoever does not ask by name gets the original.
                    ALIAS_OF,
                    id);
            byOriginalId.put(id, context.registerService(FabricProvider.class, provider, new Hashtable<>(named)));
        } catch (ProviderFailure e) {
            e.report(provider.getClass().getName());
        }
    }

    void removeProvider(Map<String, Object> properties) {
        ServiceRegistration<?> alias = byOriginalId.remove(ServiceRegistry.serviceId(properties));
        if (alias != null) {
            alias.unregister();
        }
    }
}
