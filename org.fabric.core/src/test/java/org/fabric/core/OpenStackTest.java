package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.core.Registries.assertFails;
import static org.fabric.core.Registries.registryOf;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.fabric.api.Capability;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.Settings;
import org.junit.jupiter.api.Test;

class OpenStackTest {
    private final List<String> events = new ArrayList<>();

    @Test
    void aFullDeviceIsClosedAgainAndTheNextOneTaken() {
        FabricRegistry registry = registryOf(provider("fast", 2, ErrorCode.NO_MEMORY, null, null));
        EndpointStack stack = registry.openRdmEndpoint(Hints.any(), 1);
        assertThat(events).containsExactly("open fast0", "close fast0", "open fast1");
        stack.close();
        assertThat(events).last().isEqualTo("close fast1");
    }

    @Test
    void whenAllAreFullEachReasonIsGivenAndNoOtherProviderTried() {
        FabricRegistry registry = registryOf(
                provider("fast", 2, ErrorCode.NO_MEMORY, ErrorCode.NO_SPACE), provider("slow", 1, (ErrorCode) null));
        assertFails(
                ErrorCode.NO_MEMORY, () -> registry.openRdmEndpoint(Hints.any(), 1), "fast0 failed", "fast1 failed");
        assertThat(events).containsExactly("open fast0", "close fast0", "open fast1", "close fast1");
    }

    @Test
    void anyOtherFaultEndsTheSearch() {
        FabricRegistry registry = registryOf(provider("fast", 2, ErrorCode.ADDRESS_IN_USE, null));
        assertFails(ErrorCode.ADDRESS_IN_USE, () -> registry.openRdmEndpoint(Hints.any(), 1), "fast0 failed");
        assertThat(events).containsExactly("open fast0", "close fast0");
    }

    @Test
    void withNoMatchTheReasonsAreGiven() {
        FabricRegistry registry = registryOf(provider("fast", 2, (ErrorCode) null));
        assertFails(
                ErrorCode.NO_DATA,
                () -> registry.openRdmEndpoint(
                        Registries.wanting(Capability.HMEM).build(), 1),
                "FI_HMEM");
    }

    /** Has a device for each outcome of opening an endpoint; null is success. */
    private FabricProvider provider(String name, int ranking, ErrorCode... outcomes) {
        List<Info> entries = IntStream.range(0, outcomes.length)
                .mapToObj(i -> FakeProvider.offer(name, Capability.MSG)
                        .domainName(name + i)
                        .build())
                .toList();
        return new FakeProvider(name, ranking, () -> Offers.of(entries)) {
            @Override
            public Fabric openFabric(Info info, Settings settings) {
                String device = info.domainName();
                events.add("open " + device);
                return stub(Fabric.class, device, outcomes[Integer.parseInt(device.substring(name.length()))]);
            }
        };
    }

    private <T> T stub(Class<T> type, String device, ErrorCode outcome) {
        return type.cast(Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
                    if (method.getName().equals("close")) {
                        return events.add("close " + device);
                    }
                    if (method.getReturnType() == RdmEndpoint.class && outcome != null) {
                        throw new FabricException(outcome, device + " failed");
                    }
                    return stub(method.getReturnType(), device, outcome);
                }));
    }
}
