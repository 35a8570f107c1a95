package org.fabric.itest.osgi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.osgi.framework.FrameworkUtil.asDictionary;

import java.lang.ref.WeakReference;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.inject.Inject;
import org.fabric.api.Explanation;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Settings;
import org.junit.After;
import org.junit.Test;
import org.osgi.framework.Bundle;
import org.osgi.framework.Constants;
import org.osgi.framework.ServiceReference;
import org.osgi.framework.wiring.BundleWiring;
import org.osgi.service.cm.ConfigurationAdmin;

public class RegistryIT extends FelixContainer {
    @Inject
    private ConfigurationAdmin configurations;

    @After
    public void clearProperty() {
        System.clearProperty("FI_PROVIDER");
    }

    @Test
    public void theCoreRegistersOneService() throws Exception {
        assertThat(context.getServiceReferences(FabricRegistry.class, null))
                .extracting(ServiceReference::getBundle)
                .containsExactly(installed("org.fabric.core"));
        assertThat(registry.providers()).isEmpty();
    }

    @Test
    public void offersComeAndGoWithTheirBundle() throws Exception {
        Bundle bundle = start("a");
        Info info = registry.select(Hints.any());
        assertThat(entries()).containsExactly("a v1");

        bundle.stop();
        assertThat(entries()).isEmpty();
        assertThatThrownBy(() -> registry.openFabric(info)).hasMessageContaining("has gone");

        bundle.start();
        bundle.update(ProviderBundle.jar("a", 2));
        assertThat(entries()).containsExactly("a v2");
        assertThatThrownBy(() -> registry.openFabric(info)).hasMessage("reached a v2");

        bundle.uninstall();
        assertThat(registry.providers()).isEmpty();
    }

    @Test
    public void aRestartedCoreFindsTheProvidersThatAreThere() throws Exception {
        Bundle core = installed("org.fabric.core");
        core.stop();
        start("a");
        core.start();
        registry = context.getService(context.getServiceReference(FabricRegistry.class));
        assertThat(entries()).containsExactly("a v1");
    }

    @Test
    public void queriesAreUndisturbedWhileAProviderIsInstalledStoppedAndUpdated() throws Exception {
        start("steady");
        Set<List<String>> seen = ConcurrentHashMap.newKeySet();
        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<Void> queries = CompletableFuture.runAsync(
                () -> {
                    while (!done.get()) {
                        seen.add(entries());
                    }
                },
                task -> new Thread(task, "queries").start());

        List<String> alone = List.of("steady v1");
        Set<List<String>> expected = new HashSet<>(Set.of(alone));
        try {
            await(() -> seen.contains(alone) || queries.isDone());
            for (int version = 1; version <= 20; version++) {
                Bundle bundle = start("a");
                bundle.update(ProviderBundle.jar("a", version));
                List<String> both = List.of("a v" + version, "steady v1");
                expected.add(both);
                await(() -> seen.contains(both) || queries.isDone());
                bundle.stop();
                bundle.uninstall();
            }
        } finally {
            done.set(true);
        }
        queries.get();
        assertThat(seen).isEqualTo(expected);
    }

    @Test
    public void aProviderThatThrowsOrCannotLinkHidesNoOther() throws Exception {
        for (String name : List.of("a", ProviderBundle.THROWING, ProviderBundle.UNLINKED, "z")) {
            start(name);
        }
        assertThat(entries()).containsExactly("a v1", "z v1");
        assertThat(registry.explain(Hints.any()).reasons())
                .satisfiesExactly(
                        reason -> assertThat(reason)
                                .startsWith("throwing: it failed")
                                .endsWith("broken on purpose"),
                        reason -> assertThat(reason)
                                .startsWith("unlinked: it cannot be loaded")
                                .contains("org/slf4j/LoggerFactory"));
    }

    @Test
    public void anExplanationDoesNotPinTheClassLoaderOfAProviderThatThrew() throws Exception {
        Bundle bundle = start(ProviderBundle.THROWING);
        var loader = new WeakReference<>(bundle.adapt(BundleWiring.class).getClassLoader());
        Explanation explanation = registry.explain(Hints.any());
        bundle.uninstall();
        await(() -> {
            System.gc();
            return loader.get() == null;
        });
        assertThat(explanation.absences()).hasSize(1);
    }

    @Test
    public void aChangedServiceRankingApplies() throws Exception {
        start("a");
        Bundle other = start("z");
        FabricProvider provider = (FabricProvider) context.getService(other.getRegisteredServices()[0]);
        other.stop();

        var registration = context.registerService(
                FabricProvider.class, provider, asDictionary(Map.of(Constants.SERVICE_RANKING, 1)));
        assertThat(entries()).containsExactly("z v1", "a v1");
        registration.setProperties(asDictionary(Map.of(Constants.SERVICE_RANKING, -1)));
        assertThat(entries()).containsExactly("a v1", "z v1");
    }

    @Test
    public void configurationAdminBeatsASystemPropertyWithoutARestart() throws Exception {
        start("a");
        start("z");
        System.setProperty("FI_PROVIDER", "a");
        assertThat(entries()).containsExactly("a v1");

        var configuration = configurations.getConfiguration(Settings.PID, "?");
        configuration.update(asDictionary(Map.of("FI_PROVIDER", "z")));
        await(() -> entries().equals(List.of("z v1")));
        configuration.update(asDictionary(Map.of("FI_PROVIDER", "a,z", "FI_Z_RANKING", 5)));
        await(() -> entries().equals(List.of("z v1", "a v1")));
        configuration.delete();
        await(() -> entries().equals(List.of("a v1")));

        assertThat(context.getService(context.getServiceReference(FabricRegistry.class)))
                .isSameAs(registry);
    }

    private Bundle start(String name) throws Exception {
        Bundle bundle = context.installBundle(name, ProviderBundle.jar(name, 1));
        bundle.start();
        return bundle;
    }

    private List<String> entries() {
        return registry.find(Hints.any()).stream()
                .map(info -> info.provider() + " " + info.domainName())
                .toList();
    }
}
