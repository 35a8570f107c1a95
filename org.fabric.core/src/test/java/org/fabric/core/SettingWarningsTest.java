package org.fabric.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.core.FakeProvider.provider;
import static org.fabric.core.Registries.found;
import static org.fabric.core.Registries.registryOf;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import org.fabric.api.Fabric;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A warning is given once in a JVM, so each test has names of its own. */
class SettingWarningsTest {
    private final PrintStream standardError = System.err;
    private final ByteArrayOutputStream log = new ByteArrayOutputStream();
    private final FakeProvider shm = provider("shm", 200);
    private final ServiceRegistry registry = registryOf(shm);

    @BeforeEach
    void capture() {
        registry.find(Hints.any()); // Whatever the environment of the build draws.
        System.setErr(new PrintStream(log, true, UTF_8));
    }

    @AfterEach
    void restore() {
        System.setErr(standardError);
        System.clearProperty("fi_jmx");
    }

    private String afterTwoQueries() {
        assertThat(found(registry, Hints.any())).containsExactly("shm");
        assertThat(found(registry, Hints.any())).containsExactly("shm");
        return log.toString(UTF_8);
    }

    @Test
    void aNameThatNothingReadsIsNamedOnceWithTheNearest() {
        System.setProperty("fi_jmx", "off");
        registry.configure(Map.of("FI_PROVIDERS", "tcp", "fi_shm_ranking", 1, "service.pid", "org.fabric"));
        assertThat(afterTwoQueries().lines())
                .satisfiesExactly(
                        line -> assertThat(line).contains("FI_PROVIDERS is set").endsWith(" FI_PROVIDER"),
                        line -> assertThat(line).contains("fi_jmx is set").endsWith(" FI_JMX"));
        assertThat(registry.providers().get(0).ranking()).isEqualTo(1);
    }

    @Test
    void aValueThatIsTakenAsAnotherKeepsItsProvider() {
        shm.declared = List.of(Setting.integer("FI_SHM_SLOTS", 4, 1, 8, "Slots").lenient());
        registry.configure(Map.of("FI_SHM_SLOTS", "0x400"));
        assertThat(afterTwoQueries()).hasLineCount(1).contains("FI_SHM_SLOTS='0x400' is taken as 8");
    }

    @Test
    void aMisspeltProviderAmongOthersIsNamed() {
        registry.addProvider(provider("tcp", 100), Map.of("service.id", 9L));
        registry.configure(Map.of("FI_PROVIDER", "shm,tpc"));
        assertThat(afterTwoQueries()).hasLineCount(1).contains("tpc: no such provider", "did you mean tcp?");
    }

    @Test
    void aSettingThatLeavesAProviderWithNoOfferIsNamed() {
        registry.addProvider(new WithoutDevice(), Map.of("service.id", 9L));
        assertThat(afterTwoQueries()).isEmpty();
        registry.configure(Map.of("FI_NET_IFACE", "eht0"));
        assertThat(afterTwoQueries()).hasLineCount(1).contains("Provider net is left out: FI_NET_IFACE='eht0'");
    }

    private static final class WithoutDevice implements FabricProvider {
        private static final Setting<String> IFACE = Setting.text("FI_NET_IFACE", "all", "The interface");

        @Override
        public String name() {
            return "net";
        }

        @Override
        public List<Setting<?>> settings() {
            return List.of(IFACE);
        }

        @Override
        public Offers offers(Hints hints, Settings settings) {
            return Offers.none(IFACE + "='" + settings.get(IFACE) + "' names no interface");
        }

        @Override
        public Fabric openFabric(Info info, Settings settings) {
            throw new UnsupportedOperationException();
        }
    }
}
