package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.MSG;
import static org.fabric.core.FakeProvider.offer;
import static org.fabric.core.Registries.found;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Offers;
import org.fabric.api.ProviderInfo;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClassPathRegistryTest {
    @TempDir
    Path classPath;

    @AfterEach
    void clearProperty() {
        System.clearProperty("FI_PROVIDER");
    }

    @Test
    void providersAreFoundAndSystemPropertiesApplyAtOnce() throws IOException {
        FabricRegistry registry = load(Working.class.getName());
        assertThat(registry.providers()).containsExactly(new ProviderInfo("working", "1.0", 7));
        assertThat(found(registry, Hints.any())).containsExactly("working");
        System.setProperty("FI_PROVIDER", "^working");
        assertThat(registry.find(Hints.any())).isEmpty();
    }

    @Test
    void providersThatCannotBeLoadedHideNoOther() throws IOException {
        Files.writeString(classPath.resolve("Corrupt.class"), "not a class file");
        FabricRegistry registry =
                load("org.example.Missing", "Corrupt", Unlinkable.class.getName(), Working.class.getName());
        assertThat(found(registry, Hints.any())).containsExactly("working");
        assertThat(registry.explain(Hints.any()).reasons())
                .satisfiesExactlyInAnyOrder(
                        reason -> assertThat(reason).contains("org.example.Missing"),
                        reason -> assertThat(reason).contains("ClassFormatError", "Corrupt"),
                        reason -> assertThat(reason)
                                .startsWith(Unlinkable.class.getName())
                                .endsWith("libefa.so.1"));
    }

    @Test
    void providersMeetTheOthersAndOneThatThrowsThenHidesNoOther() throws IOException {
        FabricRegistry registry = load(Unsociable.class.getName(), Working.class.getName());
        assertThat(found(registry, Hints.any())).containsExactly("working");
        assertThat(registry.explain(Hints.any()).reasons())
                .singleElement()
                .asString()
                .contains("met [working]");
    }

    private FabricRegistry load(String... providerClasses) throws IOException {
        Path services = Files.createDirectories(classPath.resolve("META-INF/services"));
        Files.write(services.resolve(FabricProvider.class.getName()), List.of(providerClasses));
        Thread thread = Thread.currentThread();
        ClassLoader original = thread.getContextClassLoader();
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {classPath.toUri().toURL()}, original)) {
            thread.setContextClassLoader(loader);
            return FabricRegistry.load();
        } finally {
            thread.setContextClassLoader(original);
        }
    }

    public static class Working extends FakeProvider {
        public Working() {
            super("working", 7, () -> Offers.of(List.of(offer("working", MSG).build())));
        }
    }

    public static class Unsociable extends FakeProvider {
        public Unsociable() {
            super(
                    "unsociable",
                    9,
                    () -> Offers.of(List.of(offer("unsociable", MSG).build())));
        }

        @Override
        public void usePeers(List<FabricProvider> others) {
            throw new IllegalStateException(
                    "met " + others.stream().map(FabricProvider::name).toList());
        }
    }

    public static class Unlinkable extends Working {
        public Unlinkable() {
            throw new UnsatisfiedLinkError("libefa.so.1");
        }
    }
}
