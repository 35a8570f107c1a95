package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.LOCAL_COMM;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.PEER;
import static org.fabric.api.Capability.REMOTE_COMM;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.core.FakeProvider.offer;
import static org.fabric.core.FakeProvider.provider;
import static org.fabric.core.Registries.registryOf;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Explanation;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Explanation.Match;
import org.fabric.api.Explanation.Rejection;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Mode;
import org.fabric.api.Settings;

class QueryPropertiesTest {
    private static final List<Capability> OPTIONAL = List.of(TAGGED, RMA, HMEM, PEER, SOURCE, LOCAL_COMM, REMOTE_COMM);
    private static final List<Mode> MODES = List.of(Mode.CONTEXT, Mode.MSG_PREFIX);

    /** Few values for each field, so that ties are common and the later rules get to decide. */
    @Provide
    Arbitrary<List<FakeProvider>> providers() {
        return Arbitraries.subsetOf("efa", "shm", "tcp", "verbs")
                .flatMap(names -> Combinators.combine(names.stream()
                                .sorted()
                                .map(QueryPropertiesTest::named)
                                .toList())
                        .as(List::copyOf));
    }

    private static Arbitrary<FakeProvider> named(String name) {
        Arbitrary<Info> offers = Combinators.combine(
                        Arbitraries.subsetOf(OPTIONAL), Arbitraries.of(EndpointType.class), Arbitraries.subsetOf(MODES))
                .as((caps, type, modes) -> offer(
                                name,
                                Stream.concat(Stream.of(MSG), caps.stream()).toArray(Capability[]::new))
                        .endpointType(type)
                        .modes(modes)
                        .build());
        return Combinators.combine(
                        Arbitraries.integers().between(0, 1), offers.list().ofMaxSize(6))
                .as((ranking, entries) -> provider(
                        name,
                        ranking,
                        IntStream.range(0, entries.size())
                                .mapToObj(i -> entries.get(i).toBuilder().domainName(name + i))
                                .toArray(Info.Builder[]::new)));
    }

    @Provide
    Arbitrary<Hints> hints() {
        return Combinators.combine(
                        Arbitraries.subsetOf(OPTIONAL).ofMaxSize(2),
                        Arbitraries.subsetOf(OPTIONAL).ofMaxSize(2),
                        Arbitraries.subsetOf(MODES))
                .as((caps, preferred, modes) -> Hints.builder()
                        .caps(caps)
                        .preferredCaps(preferred)
                        .modes(modes)
                        .build());
    }

    @Property(seed = "1")
    void theOrderOfRegistrationChangesNothing(
            @ForAll("providers") List<FakeProvider> providers, @ForAll("hints") Hints hints, @ForAll Random random) {
        List<FakeProvider> shuffled = new ArrayList<>(providers);
        Collections.shuffle(shuffled, random);
        assertThat(explain(shuffled, hints)).isEqualTo(explain(providers, hints));
    }

    @Property(seed = "2")
    void matchesAndTheirOrderAreThoseOfANaiveModel(
            @ForAll("providers") List<FakeProvider> providers, @ForAll("hints") Hints hints) {
        Map<String, String> domainsByKey = new TreeMap<>();
        for (FakeProvider provider : providers) {
            for (Info offer : entries(provider)) {
                if (offer.caps().containsAll(hints.caps()) && hints.modes().containsAll(offer.modes())) {
                    domainsByKey.put(sortKey(hints, provider.ranking(), offer), offer.domainName());
                }
            }
        }
        assertThat(explain(providers, hints).matches())
                .extracting(match -> match.info().domainName())
                .containsExactlyElementsOf(domainsByKey.values());
    }

    @Property(seed = "3")
    void everyOfferAndProviderIsAccountedForOnce(
            @ForAll("providers") List<FakeProvider> providers, @ForAll("hints") Hints hints) {
        Explanation explanation = explain(providers, hints);
        Stream<Info> judged = Stream.concat(
                explanation.matches().stream().map(Match::info),
                explanation.rejections().stream().map(Rejection::offer));
        assertThat(judged.map(Info::domainName))
                .containsExactlyInAnyOrderElementsOf(providers.stream()
                        .flatMap(provider -> entries(provider).stream())
                        .map(Info::domainName)
                        .toList());
        // No device runtime is installed here.
        boolean asksForDevices =
                hints.caps().contains(Capability.HMEM) || hints.preferredCaps().contains(Capability.HMEM);
        assertThat(explanation.absences())
                .extracting(Absence::provider)
                .isEqualTo(Stream.concat(
                                asksForDevices ? Stream.of("FI_HMEM") : Stream.empty(),
                                providers.stream()
                                        .filter(provider -> entries(provider).isEmpty())
                                        .map(FakeProvider::name))
                        .toList());
    }

    @Property(seed = "4")
    void aResultHasWhatWasWantedAndIsItselfAValidOffer(
            @ForAll("providers") List<FakeProvider> providers, @ForAll("hints") Hints hints) {
        for (Match match : explain(providers, hints).matches()) {
            Info info = match.info();
            assertThat(info.caps().containsAll(hints.caps())).isTrue();
            assertThat(hints.caps().isEmpty() ? Set.<Capability>of() : info.caps())
                    .filteredOn(capability -> capability.category() == Capability.Category.PRIMARY)
                    .allMatch(capability -> hints.caps().contains(capability)
                            || hints.preferredCaps().contains(capability));
            assertThat(registryOf(provider(info.provider(), 0, info.toBuilder()))
                            .select(hints))
                    .isEqualTo(info);
        }
    }

    /** One digit a rule, smaller for better, and then the provider's name and the entry's number. */
    private static String sortKey(Hints hints, int ranking, Info offer) {
        Set<Capability> caps = offer.caps();
        boolean localOnly = hints.caps().contains(LOCAL_COMM) && !hints.caps().contains(REMOTE_COMM);
        long missing = hints.preferredCaps().stream()
                .filter(capability -> !caps.contains(capability))
                .count();
        long surplus = Stream.of(MSG, TAGGED, RMA, HMEM, PEER)
                .filter(each -> caps.contains(each)
                        && !hints.caps().contains(each)
                        && !hints.preferredCaps().contains(each))
                .count();
        int reach = caps.contains(REMOTE_COMM) == localOnly ? 1 : 0;
        int type = "RDM MSG DGRAM".indexOf(offer.endpointType().name());
        return "" + missing + reach + (9 - ranking) + type + offer.modes().size() + surplus + offer.domainName();
    }

    private static List<Info> entries(FakeProvider provider) {
        return provider.offers(Hints.any(), Settings.system()).entries();
    }

    private static Explanation explain(List<FakeProvider> providers, Hints hints) {
        return registryOf(providers.toArray(FabricProvider[]::new)).explain(hints);
    }
}
