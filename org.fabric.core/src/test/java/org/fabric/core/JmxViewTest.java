package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.fabric.core.FakeProvider.provider;
import static org.fabric.core.Registries.registryOf;

import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.management.JMException;
import javax.management.JMX;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.openmbean.TabularData;
import javax.management.timer.Timer;
import org.fabric.api.Address;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.EndpointType;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.junit.jupiter.api.Test;

class JmxViewTest {
    private static final MBeanServer SERVER = ManagementFactory.getPlatformMBeanServer();
    private static final String NAME = "org.fabric:type=Endpoints";

    @Test
    void oneBeanShowsAllRegistriesUntilTheirLastFabricCloses() throws JMException {
        ServiceRegistry first = registryOf(withEndpoint("a", 1));
        first.find(Hints.any());
        assertThat(names()).isEmpty();

        try (Fabric other = open(registryOf(withEndpoint("a", 2)))) {
            Fabric twice = open(first);
            try (Fabric fabric = open(first)) {
                twice.close();
                twice.close();
                assertThat(names()).containsExactly(new ObjectName(NAME));
                assertThat(SERVER.getAttribute(new ObjectName(NAME), "Statistics"))
                        .isInstanceOf(TabularData.class);
                assertThat(bean(NAME).getStatistics())
                        .containsOnly(
                                entry("a a FI_EP_RDM fi_shm://x", Map.of("errors", 2L)),
                                entry("a a FI_EP_RDM fi_shm://x #2", Map.of("errors", 1L)));
            }
            assertThat(bean(NAME).getCount()).isEqualTo(1);
        }
        assertThat(names()).isEmpty();
    }

    @Test
    void aNameThatIsTakenIsLeftToItsOwner() throws JMException {
        SERVER.registerMBean(new Timer(), new ObjectName(NAME));
        try (Fabric fabric = open(registryOf(withEndpoint("a", 1)))) {
            assertThat(bean(NAME + ",copy=2").getCount()).isEqualTo(1);
        } finally {
            SERVER.unregisterMBean(new ObjectName(NAME));
        }
        assertThat(names()).isEmpty();
    }

    @Test
    void aProviderThatHasGoneIsNotHeldAndAStoppedCoreTakesTheBeanAway() throws JMException {
        FakeProvider provider = withEndpoint("a", 1);
        ServiceRegistry registry = registryOf(provider);
        WeakReference<FakeProvider> gone = new WeakReference<>(provider);
        provider = null;
        open(registry);
        assertThat(bean(NAME).getStatistics()).hasSize(1);

        registry.removeProvider(Map.of("service.id", 0L));
        while (!gone.refersTo(null)) {
            System.gc();
        }
        assertThat(bean(NAME).getStatistics()).isEmpty();
        registry.deactivate();
        assertThat(names()).isEmpty();
    }

    @Test
    void theSettingTurnsItOff() throws JMException {
        ServiceRegistry registry = registryOf(withEndpoint("a", 1));
        registry.configure(Map.of("FI_JMX", "off"));
        try (Fabric fabric = open(registry)) {
            assertThat(names()).isEmpty();
            assertThat(registry.endpoints()).hasSize(1);
        }
    }

    @Test
    void aProviderThatThrowsHidesNoOther() {
        FakeProvider broken = provider("a", 0);
        broken.endpoints = null;
        assertThat(registryOf(broken, withEndpoint("b", 1)).endpoints()).hasSize(1);
    }

    private static FakeProvider withEndpoint(String name, long errors) {
        FakeProvider provider = provider(name, 0);
        provider.endpoints = List.of(new EndpointSnapshot(
                Info.builder(name, EndpointType.RDM).build(),
                Address.parse("fi_shm://x"),
                Optional.empty(),
                Map.of("errors", errors)));
        return provider;
    }

    private static Fabric open(ServiceRegistry registry) {
        return registry.openFabric(registry.select(Hints.any()));
    }

    private static Set<ObjectName> names() throws JMException {
        return SERVER.queryNames(new ObjectName("org.fabric:*"), null);
    }

    private static EndpointsMXBean bean(String name) throws JMException {
        return JMX.newMXBeanProxy(SERVER, new ObjectName(name), EndpointsMXBean.class);
    }
}
