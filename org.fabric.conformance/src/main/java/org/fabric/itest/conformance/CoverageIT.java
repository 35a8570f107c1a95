package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.COLLECTIVE;
import static org.fabric.api.Capability.LOCAL_COMM;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.REMOTE_COMM;
import static org.fabric.api.Capability.SEND;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.reflect.Method;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Capability;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;
import org.junit.platform.commons.support.ReflectionSupport;

/** Keeps the suite honest: whatever an entry advertises, some test runs for. */
class CoverageIT {
    private static final List<Method> TESTS = ReflectionSupport.findAllClassesInPackage(
                    CoverageIT.class.getPackageName(), type -> true, name -> name.endsWith("IT"))
            .stream()
            .flatMap(type -> Stream.of(type.getDeclaredMethods()))
            .filter(method -> method.isAnnotationPresent(Conformance.class))
            .toList();

    @Test
    void everyAdvertisedCapabilityIsTested() {
        assertThat(Entry.all().map(Entry::info))
                .as(() -> "entries; " + Entries.REGISTRY.explain(Hints.any()))
                .isNotEmpty()
                .allSatisfy(info -> assertThat(uncovered(info))
                        .as("what no test covers on %s", info)
                        .isEmpty());
    }

    @Test
    void capabilityWithoutATestIsNoticed() {
        Info invented = Info.builder("invented", EndpointType.RDM)
                .caps(Set.of(MSG, SEND, RECV, LOCAL_COMM, REMOTE_COMM, COLLECTIVE))
                .build();

        assertEquals(Set.of(COLLECTIVE), uncovered(invented));
    }

    @Test
    void anEntrysReachDecidesWhereTheFarSidePlays() {
        Info.Builder entry = Info.builder("invented", EndpointType.RDM).caps(Set.of(MSG, SEND, RECV));
        assertThat(Pair.Placement.of(entry.build())).containsExactly(Pair.Placement.ONE_DOMAIN);

        entry.domainCaps(Set.of(DomainCapability.LOCAL_COMM));
        assertThat(Pair.Placement.of(entry.build())).containsExactly(Pair.Placement.THREADS, Pair.Placement.PROCESSES);
    }

    private static Set<Capability> uncovered(Info info) {
        Set<Capability> left = new HashSet<>(info.caps());
        TESTS.stream().flatMap(test -> Case.of(test, info).stream()).forEach(run -> left.removeAll(run.needs()));
        return left;
    }
}
