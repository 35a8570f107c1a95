package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.MSG;
import static org.fabric.core.FakeProvider.offer;
import static org.fabric.core.FakeProvider.provider;
import static org.fabric.core.Registries.assertFails;
import static org.fabric.core.Registries.found;
import static org.fabric.core.Registries.registryOf;

import java.util.Map;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.ProviderInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProviderFilterTest {
    private final FakeProvider shm = provider("shm", 200);
    private final ServiceRegistry registry = registryOf(
            shm,
            provider("tcp", 100),
            provider(
                    "verbs",
                    300,
                    offer("verbs;ofi_rxm", MSG),
                    offer("verbs", MSG).endpointType(EndpointType.MSG)),
            new FakeProvider("efa", 400, () -> Offers.none("no device")));

    @ParameterizedTest
    @CsvSource(delimiter = '>', textBlock = """
            ''                 > verbs;ofi_rxm verbs shm tcp
            shm                > shm
            ' TCP , Shm,'      > shm tcp
            ^shm               > verbs;ofi_rxm verbs tcp
            ^ Verbs,tcp        > shm
            ^verbs,^tcp        > shm
            ^                  > verbs;ofi_rxm verbs shm tcp
            verbs              > verbs;ofi_rxm verbs
            verbs;ofi_rxm      > verbs;ofi_rxm
            OFI_RXM;verbs,tcp  > verbs;ofi_rxm tcp
            verbs;^ofi_rxm     > verbs
            ofi_rxm            > verbs;ofi_rxm
            ^ofi_rxm           > verbs shm tcp
            ^verbs;ofi_rxm,shm > verbs tcp
            shm,nothing        > shm
            ^nothing           > verbs;ofi_rxm verbs shm tcp
            """)
    void theHintAndTheSettingHaveOneSyntax(String filter, String selected) {
        assertThat(found(registry, named(filter))).containsExactly(selected.split(" "));
        registry.configure(Map.of("FI_PROVIDER", filter));
        assertThat(found(registry, Hints.any())).containsExactly(selected.split(" "));
    }

    @Test
    void anEntryMustPassBoth() {
        registry.configure(Map.of("FI_PROVIDER", "^shm"));
        assertThat(found(registry, named("shm,tcp"))).containsExactly("tcp");
        assertThat(registry.explain(named("shm,tcp")).reasons())
                .containsExactly(
                        "efa: filtered out by provider=shm,tcp",
                        "shm: filtered out by FI_PROVIDER=^shm",
                        "verbs: filtered out by provider=shm,tcp");
    }

    @Test
    void aProviderThatIsFilteredOutIsNeverAsked() {
        registry.find(named("tcp"));
        registry.find(named("^shm"));
        assertThat(shm.timesAsked).isZero();
        assertThat(registry.explain(named("^shm")).absences())
                .contains(new Absence("shm", Absence.Kind.FILTERED, "filtered out by provider=^shm"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '>', textBlock = """
            SMH           > smh: no such provider (in provider=SMH); did you mean shm?
            ^vrebs        > vrebs: no such provider (in provider=^vrebs); did you mean verbs?
            ef            > ef: no such provider (in provider=ef); did you mean efa?
            verbs;ofi_rxn > verbs;ofi_rxn: no provider speaks this layered protocol (in provider=verbs;ofi_rxn); did you mean verbs;ofi_rxm?
            """)
    void aMisspellingGetsTheNearestName(String filter, String reason) {
        Absence absence = registry.explain(named(filter)).absences().get(0);
        assertThat(absence).hasToString(reason);
        assertThat(absence.kind()).isEqualTo(Absence.Kind.UNKNOWN);
    }

    @Test
    void aLayerThatNothingSpeaksGivesNoMatchAndTheReason() {
        assertFails(
                ErrorCode.NO_DATA,
                () -> registry.select(named("tcp;ofi_rxm")),
                "tcp;ofi_rxm: no provider speaks this layered protocol",
                "fabric_attr.prov_name: wanted tcp;ofi_rxm, offered tcp");
    }

    @Test
    void aProviderWithoutADeviceIsNotCalledUnknown() {
        assertThat(registry.explain(named("efa,efa;ofi_rxd")).absences())
                .filteredOn(absence -> absence.provider().startsWith("efa"))
                .containsExactly(new Absence("efa", Absence.Kind.UNAVAILABLE, "no device"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm,^tcp", "^^shm"})
    void aMisplacedNegationIsNamed(String filter) {
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> registry.find(named(filter)), "provider='" + filter + "'");
        registry.configure(Map.of("FI_PROVIDER", filter));
        assertThat(registry.explain(Hints.any()).reasons().get(0)).contains("a ^ goes before", "FI_PROVIDER=" + filter);
    }

    @Test
    void aMisplacedNegationInTheSettingLeavesTheRestOfTheList() {
        registry.configure(Map.of("FI_PROVIDER", "shm,^tcp"));
        assertThat(found(registry, Hints.any())).containsExactly("shm");
    }

    @Test
    void theSettingAlsoLimitsWhatIsListedAndOpened() {
        Info info = registry.select(named("shm"));
        registry.configure(Map.of("FI_PROVIDER", "^shm"));
        assertThat(registry.providers()).extracting(ProviderInfo::name).containsExactly("efa", "verbs", "tcp");
        assertFails(ErrorCode.NO_DEVICE, () -> registry.openFabric(info), "FI_PROVIDER=^shm");
    }

    private static Hints named(String filter) {
        return Hints.builder().provider(filter).build();
    }
}
