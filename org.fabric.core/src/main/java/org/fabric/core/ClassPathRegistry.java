package org.fabric.core;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Settings;

/** The registry of {@link FabricRegistry#load()}: the providers that {@link ServiceLoader} finds when it is made. */
@ServiceProvider(value = FabricRegistry.class, resolution = Resolution.OPTIONAL)
public final class ClassPathRegistry extends Registry {
    /** A class loader that cannot list its resources fails on every try, so the tries must end. */
    private static final int MAX_FAILURES = 100;

    private final Map<Class<?>, Catalog.Registration> byClass = new LinkedHashMap<>();
    private final Set<Absence> unloadable = new LinkedHashSet<>();

    /** Looks where {@link FabricRegistry#load()} does: in the thread's context class loader, and in the API's. */
    public ClassPathRegistry() {
        Stream.of(Thread.currentThread().getContextClassLoader(), FabricProvider.class.getClassLoader())
                .distinct()
                .forEach(loader -> load(ServiceLoader.load(FabricProvider.class, loader)));
        List<FabricProvider> all =
                byClass.values().stream().map(Catalog.Registration::service).toList();
        all.forEach(provider -> introduce(provider, all));
    }

    private void introduce(FabricProvider provider, List<FabricProvider> all) {
        try {
            provider.usePeers(
                    all.stream().filter(other -> !other.equals(provider)).toList());
        } catch (RuntimeException | LinkageError e) {
            byClass.remove(provider.getClass());
            unloadable.add(ProviderFailure.of(e).report(provider.getClass().getName()));
        }
    }

    private void load(ServiceLoader<FabricProvider> loader) {
        Iterator<ServiceLoader.Provider<FabricProvider>> providers =
                loader.stream().iterator();
        for (int failures = 0; failures < MAX_FAILURES; ) {
            try {
                if (!providers.hasNext()) {
                    return;
                }
                instantiate(providers.next());
            } catch (ServiceConfigurationError | LinkageError e) {
                unloadable.add(ProviderFailure.of(e).report("class path"));
                failures++;
            }
        }
    }

    private void instantiate(ServiceLoader.Provider<FabricProvider> provider) {
        try {
            byClass.computeIfAbsent(provider.type(), type -> new Catalog.Registration(provider.get(), null));
        } catch (ServiceConfigurationError | LinkageError e) {
            unloadable.add(ProviderFailure.of(e).report(provider.type().getName()));
        }
    }

    @Override
    public Settings settings() {
        return Settings.system();
    }

    @Override
    Catalog catalog() {
        return Catalog.of(byClass.values(), unloadable);
    }
}
