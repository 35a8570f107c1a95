package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.LOCAL_COMM;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.MULTI_RECV;
import static org.fabric.api.Capability.PEER;
import static org.fabric.api.Capability.REMOTE_COMM;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.core.FakeProvider.offer;
import static org.fabric.core.FakeProvider.provider;
import static org.fabric.core.Registries.found;
import static org.fabric.core.Registries.registryOf;
import static org.fabric.core.Registries.wanting;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointType;
import org.fabric.api.Explanation.Match;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Mode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** In each test of a rule, the winner would lose by the rule that follows it. */
class RankingTest {
    @Test
    void morePreferredCapabilitiesComeFirst() {
        assertRanked(
                wanting(MSG).preferredCaps(Set.of(RMA, ATOMIC, HMEM)),
                provider("z", 1, offer("z", MSG, RMA, ATOMIC, LOCAL_COMM)),
                provider("a", 2, offer("a", MSG, RMA, REMOTE_COMM)),
                "preferred capabilities: 2 against 1");
    }

    @ParameterizedTest
    @CsvSource({"fi_sockaddr_in6://[fe80::7]:0", "fi_sockaddr_in://169.254.0.7:0"})
    void providerWithOnlyALinkLocalAddressReachesLess(String text) {
        Address source = Address.parse(text);
        assertRanked(
                wanting(MSG),
                provider("z", 1, offer("z", MSG, REMOTE_COMM)),
                provider(
                        "a",
                        2,
                        offer("a", MSG, REMOTE_COMM)
                                .addressFormat(source.format())
                                .source(source)),
                "reach: other hosts against one link only");
    }

    static Stream<Hints.Builder> reachingOtherHostsComesNext() {
        return Stream.of(wanting(), wanting(MSG), wanting(MSG).preferredCaps(Set.of(LOCAL_COMM)));
    }

    @ParameterizedTest
    @MethodSource
    void reachingOtherHostsComesNext(Hints.Builder hints) {
        assertRanked(
                hints,
                provider("tcp", 100, offer("tcp", MSG, LOCAL_COMM, REMOTE_COMM)),
                provider("shm", 200, offer("shm", MSG, LOCAL_COMM)),
                "reach: other hosts against this host only");
    }

    static Stream<Hints.Builder> butLocalOnlyWinsWhereOnlyThisHostIsWanted() {
        return Stream.of(wanting(MSG, LOCAL_COMM), wanting(MSG).domainCaps(Set.of(DomainCapability.LOCAL_COMM)));
    }

    @ParameterizedTest
    @MethodSource
    void butLocalOnlyWinsWhereOnlyThisHostIsWanted(Hints.Builder hints) {
        assertRanked(
                hints,
                provider("shm", 200, offer("shm", MSG, LOCAL_COMM)),
                provider("efa", 400, offer("efa", MSG, LOCAL_COMM, REMOTE_COMM)),
                "reach: this host only against other hosts");
    }

    @Test
    void reachIsReadFromTheDomainCapabilities() {
        assertRanked(
                wanting(MSG),
                provider("z", 1, offer("z", MSG, REMOTE_COMM)),
                provider("a", 2, offer("a", MSG, REMOTE_COMM).domainCaps(Set.of())),
                "reach: other hosts against unstated");
    }

    @Test
    void wantingBothKindsOfReachDoesNotFavourLocalOnly() {
        assertRanked(
                wanting(MSG, LOCAL_COMM, REMOTE_COMM),
                provider("z", 1, offer("z", MSG, LOCAL_COMM, REMOTE_COMM)),
                provider(
                        "a",
                        2,
                        offer("a", MSG, LOCAL_COMM, REMOTE_COMM).domainCaps(Set.of(DomainCapability.LOCAL_COMM))),
                "reach: other hosts against this host only");
    }

    @Test
    void thenTheHigherRanking() {
        assertRanked(
                wanting(MSG),
                provider("z", Integer.MAX_VALUE, offer("z", MSG).endpointType(EndpointType.DGRAM)),
                provider("a", -5),
                "provider ranking: 2147483647 against -5");
    }

    @ParameterizedTest
    @CsvSource({"RDM, MSG", "MSG, DGRAM"})
    void thenTheEndpointType(EndpointType better, EndpointType worse) {
        assertRanked(
                wanting(MSG),
                provider("z", 0, offer("z", MSG).endpointType(better).modes(Set.of(Mode.CONTEXT))),
                provider("a", 0, offer("a", MSG).endpointType(worse)),
                "endpoint type: " + better.symbol() + " against " + worse.symbol());
    }

    @Test
    void thenFewerModes() {
        assertRanked(
                wanting(MSG),
                provider("z", 0, offer("z", MSG, HMEM)),
                provider("a", 0, offer("a", MSG).modes(Set.of(Mode.CONTEXT))),
                "required modes: 0 against 1");
    }

    @Test
    void thenFewerPrimaryCapabilitiesThatWereNotAskedFor() {
        assertRanked(
                wanting(MSG),
                provider("z", 0, offer("z", MSG, SOURCE, MULTI_RECV)),
                provider("a", 0, offer("a", MSG, TAGGED)),
                "capabilities not asked for: 0 against 1");
    }

    @Test
    void thenTheProvidersName() {
        assertRanked(
                wanting(MSG),
                provider("a", 0, offer("a", RMA), offer("a", MSG)),
                provider("z", 0),
                "provider name: a against z");
    }

    @Test
    void lastTheProvidersOwnOrder() {
        FakeProvider tcp = provider(
                "tcp",
                0,
                offer("tcp", MSG).domainName("wlan0"),
                offer("tcp", MSG).domainName("lo"));
        assertThat(registryOf(tcp).explain(Hints.any()).matches())
                .extracting(match -> match.info().domainName(), Match::decidedBy)
                .containsExactly(
                        tuple("wlan0", "provider's own order: 1 against 2"),
                        tuple("lo", "provider's own order: 2 against 1"));
    }

    @Test
    void theDeviceMemoryEntryComesFirstOnlyIfItIsAskedFor() {
        FabricRegistry registry = registryOf(provider(
                "shm",
                0,
                offer("shm", MSG, PEER, HMEM).domainName("device"),
                offer("shm", MSG, PEER).domainName("plain")));

        assertThat(registry.find(Hints.any())).extracting(Info::domainName).containsExactly("plain", "device");
        assertThat(registry.find(wanting(MSG, PEER).build()))
                .extracting(Info::domainName)
                .containsExactly("plain", "device");
        assertThat(registry.find(wanting(MSG).preferredCaps(Set.of(HMEM)).build()))
                .extracting(Info::domainName)
                .containsExactly("device", "plain");
        assertThat(registry.find(wanting(MSG, HMEM).build()))
                .extracting(Info::domainName)
                .containsExactly("device");
    }

    @Test
    void eachMatchIsExplainedAgainstItsNeighbour() {
        assertThat(registryOf(provider("a", 1), provider("b", 3), provider("c", 1))
                        .explain(Hints.any())
                        .matches())
                .extracting(Match::rank, match -> match.info().provider(), Match::decidedBy)
                .containsExactly(
                        tuple(1, "b", "provider ranking: 3 against 1"),
                        tuple(2, "a", "provider ranking: 1 against 3"),
                        tuple(3, "c", "provider name: c against a"));
        assertThat(registryOf(provider("a", 1)).explain(Hints.any()).matches())
                .extracting(Match::decidedBy)
                .containsExactly("the only match");
    }

    private static void assertRanked(Hints.Builder hints, FakeProvider winner, FakeProvider loser, String decidedBy) {
        for (FabricRegistry registry : List.of(registryOf(winner, loser), registryOf(loser, winner))) {
            assertThat(found(registry, hints.build())).containsExactly(winner.name(), loser.name());
            assertThat(registry.explain(hints.build()).matches().get(0).decidedBy())
                    .isEqualTo(decidedBy);
        }
    }
}
