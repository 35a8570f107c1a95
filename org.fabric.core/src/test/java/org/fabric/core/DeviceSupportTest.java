package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.MSG;
import static org.fabric.core.Registries.assertFails;
import static org.fabric.core.Registries.wanting;

import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Settings;
import org.junit.jupiter.api.Test;

/** Only hints that name device memory load its driver, and a driver that fails takes away nothing else. */
class DeviceSupportTest {
    private final Info plain = FakeProvider.offer("p", MSG).build();
    private DeviceRuntime openedWith;
    private List<DeviceRuntime> installed = List.of();
    private int loads;

    private final FakeProvider provider = new FakeProvider("p", 0, () -> Offers.of(List.of(plain))) {
        @Override
        public Offers offers(Hints hints, Settings settings, DeviceRuntime devices) {
            return Offers.of(List.of(FakeProvider.offer("p", MSG, HMEM).build()));
        }

        @Override
        public Fabric openFabric(Info info, Settings settings, DeviceRuntime devices) {
            openedWith = devices;
            return openFabric(info, settings);
        }
    };

    private final Registry registry = new Registry() {
        @Override
        Catalog catalog() {
            return Catalog.of(List.of(new Catalog.Registration(provider, null)), List.of());
        }

        @Override
        DeviceSupport deviceSupport() {
            return DeviceSupport.among(installed);
        }

        @Override
        public Settings settings() {
            return Settings.system();
        }
    };

    @Test
    void queryWithoutTheCapabilityLoadsNoDriver() {
        installed = List.of(working());

        Info entry = registry.select(Hints.any());
        registry.openFabric(entry).close();

        assertThat(entry.caps()).doesNotContain(HMEM);
        assertThat(loads).isZero();
        assertThat(openedWith).isNull();
    }

    @Test
    void providerGetsTheFirstRuntimeThatWorks() {
        DeviceRuntime working = working();
        installed = List.of(broken(), working);

        registry.openFabric(registry.select(wanting(MSG, HMEM).build())).close();

        assertThat(openedWith == working).isTrue();
    }

    @Test
    void brokenDriverIsTheReasonAndLeavesHostMemory() {
        installed = List.of(broken());

        assertFails(ErrorCode.NO_DATA, () -> registry.select(wanting(HMEM).build()), "FI_HMEM: ACME: no driver");
        assertThat(registry.select(wanting(MSG).preferredCaps(Set.of(HMEM)).build())
                        .caps())
                .contains(MSG)
                .doesNotContain(HMEM);
    }

    @Test
    void runtimeThatCannotLinkHidesNothing() {
        installed = List.of(runtime(() -> {
            throw new UnsatisfiedLinkError("libacme.so");
        }));

        assertFails(ErrorCode.NO_DATA, () -> registry.select(wanting(HMEM).build()), "ACME", "libacme.so");
    }

    @Test
    void missingBundleIsNamed() {
        assertFails(ErrorCode.NO_DATA, () -> registry.select(wanting(HMEM).build()), "CUDA", "org.fabric.cuda");
    }

    private DeviceRuntime working() {
        return runtime(() -> List.of(new UUID(1, 1)));
    }

    private DeviceRuntime broken() {
        return runtime(() -> {
            throw new FabricException(ErrorCode.NO_DEVICE, "ACME: no driver");
        });
    }

    private DeviceRuntime runtime(Supplier<List<UUID>> devices) {
        return (DeviceRuntime) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {DeviceRuntime.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("name")) {
                        return "ACME";
                    }
                    loads++;
                    return devices.get();
                });
    }
}
