package org.fabric.api;

import java.util.ServiceLoader;

/** Finds the core for {@link FabricRegistry#load()}. */
final class RegistryLoader {
    private RegistryLoader() {}

    static FabricRegistry load() {
        return ServiceLoader.load(FabricRegistry.class)
                .findFirst()
                .or(() -> ServiceLoader.load(FabricRegistry.class, FabricRegistry.class.getClassLoader())
                        .findFirst())
                .orElseGet(() -> named("org.fabric.core.ClassPathRegistry"));
    }

    /** A tool that relocates packages rewrites a class's name in a string, but may leave the service files behind. */
    private static FabricRegistry named(String className) {
        try {
            return Class.forName(className)
                    .asSubclass(FabricRegistry.class)
                    .getConstructor()
                    .newInstance();
        } catch (ReflectiveOperationException e) {
            throw new FabricException(
                    ErrorCode.NOT_FOUND,
                    "no FabricRegistry: put org.fabric.core on the class path or module path or, in OSGi, look up the service",
                    e);
        }
    }
}
