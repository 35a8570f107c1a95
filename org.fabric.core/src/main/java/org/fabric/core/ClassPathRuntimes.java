package org.fabric.core;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.Set;
import org.fabric.api.DeviceRuntime;
import org.slf4j.LoggerFactory;

/** The device runtimes on a class path. They are looked for only when device memory is asked for. */
final class ClassPathRuntimes {
    /** It is also looked for by name, since a careless merge of jars loses service files. */
    private static final String OWN_RUNTIME = "org.fabric.cuda.CudaRuntime";

    /** All registries of a process share one instance of each runtime, so that their buffers work together. */
    private static final ClassValue<DeviceRuntime> INSTANCES = new ClassValue<>() {
        @Override
        protected DeviceRuntime computeValue(Class<?> type) {
            try {
                return type.asSubclass(DeviceRuntime.class).getConstructor().newInstance();
            } catch (ReflectiveOperationException e) {
                throw new ServiceConfigurationError("cannot make a " + type.getName(), e);
            }
        }
    };

    private ClassPathRuntimes() {}

    static DeviceSupport find(List<ClassLoader> loaders) {
        try {
            Set<Class<?>> types = new LinkedHashSet<>();
            loaders.forEach(loader ->
                    ServiceLoader.load(DeviceRuntime.class, loader).stream().forEach(found -> types.add(found.type())));
            if (types.isEmpty()) {
                addIfInstalled(OWN_RUNTIME, types);
            }
            return DeviceSupport.among(types.stream().map(INSTANCES::get).toList());
        } catch (ServiceConfigurationError | LinkageError e) {
            return DeviceSupport.missing("a runtime for device memory is installed, but "
                    + ProviderFailure.of(e).reason());
        }
    }

    /** The name is a parameter because bnd would import the package of a constant that is given to {@code forName}. */
    private static void addIfInstalled(String className, Set<Class<?>> types) {
        try {
            types.add(Class.forName(className));
        } catch (ClassNotFoundException e) {
            LoggerFactory.getLogger(ClassPathRuntimes.class).trace("{} is not installed", className);
        }
    }
}
