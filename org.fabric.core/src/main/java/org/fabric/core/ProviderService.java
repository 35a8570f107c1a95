package org.fabric.core;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.fabric.api.FabricProvider;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.osgi.framework.Version;

/** A provider as an OSGi service, with what the registry needs of its properties. */
record ProviderService(
        FabricProvider provider,
        long id,
        long bundleId,
        @Nullable Integer ranking) {
    private static final long NO_BUNDLE = -1;

    ProviderService(FabricProvider provider, Function<String, @Nullable Object> properties) {
        this(
                provider,
                (Long) Objects.requireNonNull(properties.apply(Constants.SERVICE_ID)),
                properties.apply(Constants.SERVICE_BUNDLEID) instanceof Long bundle ? bundle : NO_BUNDLE,
                // The framework, too, ignores a ranking that is not an Integer.
                properties.apply(Constants.SERVICE_RANKING) instanceof Integer value ? value : null);
    }

    /** Describes services for a catalog. The newest has the highest bundle version, or else was registered last. */
    static List<Catalog.Registration> registrations(
            Collection<ProviderService> services, @Nullable BundleContext framework) {
        record Located(ProviderService service, Version version, String bundle) {}
        List<Located> located = new ArrayList<>();
        for (ProviderService service : services) {
            Bundle bundle = framework == null ? null : framework.getBundle(service.bundleId);
            located.add(
                    bundle == null
                            ? new Located(service, Version.emptyVersion, "")
                            : new Located(
                                    service,
                                    bundle.getVersion(),
                                    "version " + bundle.getVersion() + " from " + bundle.getLocation()));
        }
        located.sort(Comparator.comparing(Located::version)
                .thenComparingLong(each -> each.service.id)
                .reversed());
        List<Catalog.Registration> registrations = new ArrayList<>();
        for (Located each : located) {
            registrations.add(new Catalog.Registration(
                    each.service.provider,
                    each.service.ranking,
                    new Catalog.Origin(each.bundle, registrations.size())));
        }
        return registrations;
    }

    /**
     * Returns whether a bundle that was installed after a time says that it has a provider, and has registered nothing
     * yet. Another version of it that has counts in its place.
     */
    static boolean isAnyDue(List<Bundle> bundles, long installedAfterMillis) {
        Set<String> running = new HashSet<>();
        Set<String> due = new HashSet<>();
        for (Bundle bundle : bundles) {
            String capabilities = bundle.getHeaders("").get(Constants.PROVIDE_CAPABILITY);
            if (capabilities != null && capabilities.contains(FabricProvider.class.getName())) {
                if (hasServices(bundle)) {
                    running.add(bundle.getSymbolicName());
                } else if (bundle.getLastModified() > installedAfterMillis) {
                    due.add(bundle.getSymbolicName());
                }
            }
        }
        return !running.containsAll(due);
    }

    private static boolean hasServices(Bundle bundle) {
        try {
            return bundle.getRegisteredServices() != null;
        } catch (IllegalStateException e) {
            return false; // It has just been uninstalled.
        }
    }
}
