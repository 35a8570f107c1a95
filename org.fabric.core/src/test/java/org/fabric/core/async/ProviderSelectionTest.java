package org.fabric.core.async;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointType;
import org.fabric.api.Explanation;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Explanation.Match;
import org.fabric.api.Info;
import org.fabric.api.ProviderInfo;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProviderSelectionTest {
    private static final List<ProviderInfo> RANKED = List.of(
            new ProviderInfo("efa", "1.0", 3), new ProviderInfo("verbs", "1.0", 2), new ProviderInfo("tcp", "1.0", 1));

    @ParameterizedTest
    @CsvSource({
        "verbs;ofi_rxm,     FILTERED,    false",
        "verbs;ofi_rxm,     UNAVAILABLE, true",
        "verbs;ofi_rxm tcp, UNAVAILABLE, false",
        "tcp,               UNAVAILABLE, true"
    })
    void aFallIsTheLastRemoteProviderWhileABetterOneIsMissing(String matching, Absence.Kind efa, boolean fall) {
        List<Match> matches = Stream.of(matching.split(" "))
                .map(name -> Info.builder(name, EndpointType.RDM)
                        .domainCaps(Set.of(DomainCapability.REMOTE_COMM))
                        .build())
                .map(info -> new Match(1, info, ""))
                .toList();
        Explanation explanation = new Explanation(matches, List.of(), List.of(new Absence("efa", efa, "")));
        assertThat(ProviderSelection.isFall(matches.get(0).info(), explanation, RANKED))
                .isEqualTo(fall);
    }
}
