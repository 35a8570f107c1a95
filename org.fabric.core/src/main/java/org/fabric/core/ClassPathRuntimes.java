package org.fabric.core;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.fabric.api.DeviceRuntime;
import org.slf4j.LoggerFactory;

/** The device runtimes on a class path. They are looked for only when device memory is asked for. */
final class ClassPathRuntimes {
    /** It is also looked for by name, since a careless merge of jars loses service files. */
    private static final String OWN_RUNTIME = "org.fabric.cuda.CudaRuntime";

    /** All registries of a process share one instance of each runtime, so that their buffers work together. */
    private static final ClassValue<AtomicReference<DeviceRuntime>> INSTANCES = new ClassValue<>() {
        @Override
        protected AtomicReference<DeviceRuntime> computeValue(Class<?> type) {
            return new AtomicReference<>();
        }
    };

    private ClassPathRuntimes() {}

    static DeviceSupport find(List<ClassLoader> loaders) {
        try {
            // Only the service loader may construct a class that its module does not export.
            Set<DeviceRuntime> runtimes = new LinkedHashSet<>();
            loaders.forEach(loader ->
                    ServiceLoader.load(DeviceRuntime.class, loader).forEach(made -> runtimes.add(shared(made))));
            if (runtimes.isEmpty()) {
                addIfInstalled(OWN_RUNTIME, runtimes);
            }
            return DeviceSupport.among(List.copyOf(runtimes));
        } catch (ServiceConfigurationError | LinkageError e) {
            return DeviceSupport.missing("a runtime for device memory is installed, but "
                    + ProviderFailure.of(e).reason());
        }
    }

    /** Returns the first instance that was made of a runtime's class. Making the others has loaded no driver. */
    private static DeviceRuntime shared(DeviceRuntime made) {
        return INSTANCES.get(made.getClass()).updateAndGet(first -> first == null ? made : first);
    }

    /** The name is a parameter because bnd would import the package of a constant that is given to {@code forName}. */
    private static void addIfInstalled(String className, Set<DeviceRuntime> runtimes) {
        try {
            Class<? extends DeviceRuntime> type = Class.forName(className).asSubclass(DeviceRuntime.class);
            runtimes.add(shared(type.getConstructor().newInstance()));
        } catch (ClassNotFoundException e) {
            LoggerFactory.getLogger(ClassPathRuntimes.class).trace("{} is not installed", className);
        } catch (ReflectiveOperationException e) {
            throw new ServiceConfigurationError("cannot make a " + className, e);
        }
    }
}
