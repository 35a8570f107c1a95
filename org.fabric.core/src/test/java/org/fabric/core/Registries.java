package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.fabric.api.Capability;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/** Sets a registry up as Declarative Services would. */
final class Registries {
    private Registries() {}

    static ServiceRegistry registryOf(FabricProvider... providers) {
        ServiceRegistry registry = new ServiceRegistry();
        for (int id = 0; id < providers.length; id++) {
            registry.addProvider(providers[id], Map.of("service.id", (long) id));
        }
        return registry;
    }

    static Hints.Builder wanting(Capability... caps) {
        return Hints.builder().caps(Set.of(caps));
    }

    static List<String> found(FabricRegistry registry, Hints hints) {
        return registry.find(hints).stream().map(Info::provider).toList();
    }

    static void assertFails(ErrorCode code, ThrowingCallable call, String... parts) {
        assertThatExceptionOfType(FabricException.class)
                .isThrownBy(call)
                .withMessageContainingAll(parts)
                .extracting(FabricException::code)
                .isEqualTo(code);
    }
}
