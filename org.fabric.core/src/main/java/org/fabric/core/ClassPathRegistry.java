package org.fabric.core;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.util.HashSet;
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
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The registry of {@link FabricRegistry#load()}: the providers that {@link ServiceLoader} finds when it is made. */
@ServiceProvider(value = FabricRegistry.class, resolution = Resolution.OPTIONAL)
public final class ClassPathRegistry extends Registry {
    private static final Logger LOG = LoggerFactory.getLogger(ClassPathRegistry.class);

    /** A class loader that cannot list its resources fails on every try, so the tries must end. */
    private static final int MAX_FAILURES = 100;

    /**
     * Every provider's jar has a service file of the same name, so a careless merge of jars keeps only one. This
     * project's own providers are therefore also looked for by name. A tool that relocates them rewrites these strings.
     */
    private static final List<String> OWN_PROVIDERS = List.of(
            "org.fabric.prov.efa.EfaProvider",
            "org.fabric.prov.shm.ShmProvider",
            "org.fabric.prov.tcp.TcpProvider",
            "org.fabric.prov.verbs.VerbsProvider");

    private final Map<Class<?>, Catalog.Registration> byClass = new LinkedHashMap<>();
    private final Set<String> listed = new HashSet<>();
    private final Set<Absence> unloadable = new LinkedHashSet<>();
    private final List<ClassLoader> loaders;

    /** Looks where {@link FabricRegistry#load()} does: in the thread's context class loader, and in the API's. */
    public ClassPathRegistry() {
        loaders = Stream.of(Thread.currentThread().getContextClassLoader(), FabricProvider.class.getClassLoader())
                .distinct()
                .toList();
        loaders.forEach(loader -> load(ServiceLoader.load(FabricProvider.class, loader)));
        OWN_PROVIDERS.forEach(this::loadIfUnlisted);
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

    private void loadIfUnlisted(String className) {
        if (!listed.add(className)) {
            return;
        }
        try {
            Class<? extends FabricProvider> type = Class.forName(className).asSubclass(FabricProvider.class);
            byClass.put(type, new Catalog.Registration(type.getConstructor().newInstance(), null));
        } catch (ClassNotFoundException e) {
            LOG.trace("{} is not installed", className);
        } catch (ReflectiveOperationException | LinkageError e) {
            unloadable.add(ProviderFailure.of(e).report(className));
        }
    }

    private void instantiate(ServiceLoader.Provider<FabricProvider> provider) {
        listed.add(provider.type().getName());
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

    @Override
    DeviceSupport deviceSupport() {
        return ClassPathRuntimes.find(loaders);
    }
}
