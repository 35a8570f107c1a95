package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.AV_USER_ID;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.LOCAL_COMM;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.MULTICAST;
import static org.fabric.api.Capability.PEER;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.REMOTE_COMM;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.RMA_EVENT;
import static org.fabric.api.Capability.RMA_PMEM;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.Capability.SOURCE_ERR;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.core.FakeProvider.offer;
import static org.fabric.core.FakeProvider.provider;
import static org.fabric.core.Registries.registryOf;
import static org.fabric.core.Registries.wanting;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointType;
import org.fabric.api.Explanation;
import org.fabric.api.Explanation.Rejection;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Mode;
import org.fabric.api.Ordering;
import org.fabric.api.RegistrationMode;
import org.fabric.api.Threading;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class MatchingTest {
    private static final Address IPV4 = Address.parse("fi_sockaddr_in://127.0.0.1:1");
    private static final Address NAME = Address.parse("fi_shm://name");

    private static final Info OFFER = offer("p", MSG, SEND, RECV, RMA, READ, LOCAL_COMM, REMOTE_COMM)
            .domainCaps(Set.of(DomainCapability.LOCAL_COMM))
            .fabricName("net")
            .domainName("dev")
            .modes(Set.of(Mode.CONTEXT))
            .registrationModes(Set.of(RegistrationMode.LOCAL))
            .orderings(Set.of(Ordering.SEND_AFTER_SEND))
            .addressFormat(AddressFormat.SOCKADDR_IN)
            .maxMessageSize(1000)
            .injectSize(64)
            .transmitQueueSize(10)
            .receiveQueueSize(20)
            .spanLimit(4)
            .remoteDataSize(8)
            .build();
    private static final String CAPS = "[ FI_MSG, FI_RMA, FI_READ, FI_RECV, FI_SEND, FI_LOCAL_COMM, FI_REMOTE_COMM ]";

    /** Hints that {@link #OFFER} only just meets. */
    private static Hints.Builder exact() {
        return wanting(MSG, RMA, READ)
                .fabricName("net")
                .domainName("dev")
                .endpointType(EndpointType.RDM)
                .domainCaps(OFFER.domainCaps())
                .modes(OFFER.modes())
                .registrationModes(OFFER.registrationModes())
                .orderings(OFFER.orderings())
                .addressFormat(AddressFormat.SOCKADDR_IN)
                .source(IPV4)
                .destination(IPV4)
                .maxMessageSize(1000)
                .injectSize(64)
                .transmitQueueSize(10)
                .receiveQueueSize(20)
                .spanLimit(4)
                .remoteDataSize(8);
    }

    @Test
    void anOfferThatJustMeetsEveryFieldMatches() {
        assertThat(select(OFFER.toBuilder(), exact()))
                .isEqualTo(OFFER.toBuilder().source(IPV4).destination(IPV4).build());
    }

    static Stream<Arguments> oneFieldTooMany() {
        return Stream.of(
                arguments("fabric_attr.name", exact().fabricName("NET"), "NET", "net"),
                arguments("domain_attr.name", exact().domainName("dev1"), "dev1", "dev"),
                arguments("ep_attr.type", exact().endpointType(EndpointType.MSG), "FI_EP_MSG", "FI_EP_RDM"),
                arguments("caps", exact().caps(Set.of(MSG, ATOMIC)), "[ FI_ATOMIC ]", CAPS),
                arguments("caps", exact().caps(Set.of(MSG, SOURCE)), "[ FI_SOURCE ]", CAPS),
                arguments("caps", exact().caps(Set.of(RMA)), "[ FI_WRITE, FI_REMOTE_READ, FI_REMOTE_WRITE ]", CAPS),
                arguments(
                        "domain_attr.caps",
                        exact().domainCaps(Set.of(DomainCapability.REMOTE_COMM)),
                        "[ FI_REMOTE_COMM ]",
                        "[ FI_LOCAL_COMM ]"),
                arguments("mode", exact().modes(Set.of(Mode.CONTEXT2)), "at most [ FI_CONTEXT2 ]", "[ FI_CONTEXT ]"),
                arguments(
                        "domain_attr.mr_mode",
                        exact().registrationModes(Set.of(RegistrationMode.RAW)),
                        "at most [ FI_MR_RAW ]",
                        "[ FI_MR_LOCAL ]"),
                arguments(
                        "tx_attr.msg_order",
                        exact().orderings(Set.of(Ordering.READ_AFTER_READ)),
                        "[ FI_ORDER_RAR ]",
                        "[ FI_ORDER_SAS ]"),
                arguments(
                        "addr_format",
                        exact().addressFormat(AddressFormat.SOCKADDR_IN6),
                        "FI_SOCKADDR_IN6",
                        "FI_SOCKADDR_IN"),
                arguments("src_addr", exact().source(NAME), "fi_shm://name", "FI_SOCKADDR_IN"),
                arguments("dest_addr", exact().destination(NAME), "fi_shm://name", "FI_SOCKADDR_IN"),
                arguments("ep_attr.max_msg_size", exact().maxMessageSize(1001), "at least 1001", "1000"),
                arguments("tx_attr.inject_size", exact().injectSize(65), "at least 65", "64"),
                arguments("tx_attr.size", exact().transmitQueueSize(11), "at least 11", "10"),
                arguments("rx_attr.size", exact().receiveQueueSize(21), "at least 21", "20"),
                arguments("tx_attr.iov_limit", exact().spanLimit(5), "at least 5", "4"),
                arguments("domain_attr.cq_data_size", exact().remoteDataSize(9), "at least 9", "8"));
    }

    @ParameterizedTest(name = "{0}: {2}")
    @MethodSource
    void oneFieldTooMany(String field, Hints.Builder hints, String wanted, String offered) {
        Explanation explanation = explain(OFFER.toBuilder(), hints);
        assertThat(explanation.matches()).isEmpty();
        assertThat(explanation.rejections()).containsExactly(new Rejection(OFFER, field, wanted, offered));
    }

    static Stream<Arguments> contradictions() {
        return Stream.of(
                arguments(
                        offer("other", MSG), "fabric_attr.prov_name", "p (the offer contradicts its provider's name)"),
                arguments(offer("p2", MSG), "fabric_attr.prov_name", "p (the offer contradicts its provider's name)"),
                arguments(
                        offer("p", MSG).domainCaps(Set.of(DomainCapability.PEER)),
                        "caps",
                        "FI_PEER (the offer contradicts domain_attr.caps)"),
                arguments(
                        offer("p", RMA, SEND), "caps", "one of [ FI_MSG, FI_TAGGED ] (the offer contradicts FI_SEND)"),
                arguments(
                        offer("p", MSG, READ), "caps", "one of [ FI_RMA, FI_ATOMIC ] (the offer contradicts FI_READ)"),
                arguments(offer("p", TAGGED, MULTICAST), "caps", "FI_MULTICAST)"),
                arguments(offer("p", RMA, READ, RMA_EVENT), "caps", "FI_RMA_EVENT)"),
                arguments(offer("p", ATOMIC, RMA_PMEM), "caps", "FI_RMA_PMEM)"),
                arguments(offer("p", MSG, SOURCE_ERR), "caps", "FI_SOURCE_ERR)"),
                arguments(
                        offer("p", MSG).maxMessageSize(8).injectSize(9),
                        "tx_attr.inject_size",
                        "at most 8 (the offer contradicts ep_attr.max_msg_size)"),
                arguments(offer("p", MSG).source(IPV4), "src_addr", "FI_ADDR_STR (the offer contradicts addr_format)"),
                arguments(
                        offer("p", MSG).destination(IPV4),
                        "dest_addr",
                        "FI_ADDR_STR (the offer contradicts addr_format)"));
    }

    @ParameterizedTest(name = "{1}: {2}")
    @MethodSource
    void contradictions(Info.Builder offer, String field, String wanted) {
        Explanation explanation =
                registryOf(provider("p", 0, offer, offer("p", TAGGED))).explain(Hints.any());
        assertThat(explanation.matches())
                .singleElement()
                .matches(match -> match.info().caps().contains(TAGGED));
        assertThat(explanation.rejections()).singleElement().satisfies(rejection -> {
            assertThat(rejection.field()).isEqualTo(field);
            assertThat(rejection.wanted()).endsWith(wanted);
        });
    }

    @Test
    void theFirstFieldThatFailsIsReported() {
        assertThat(explain(OFFER.toBuilder(), exact().spanLimit(5).endpointType(EndpointType.DGRAM))
                        .reasons())
                .containsExactly("p (domain dev, FI_EP_RDM): ep_attr.type: wanted FI_EP_DGRAM, offered FI_EP_RDM");
    }

    @Test
    void primaryCapabilitiesThatWereNotAskedForAreLeftOut() {
        Info info = select(offer("p", MSG, TAGGED, RMA, PEER, SOURCE, LOCAL_COMM), wanting(TAGGED));
        assertThat(info.caps()).containsExactlyInAnyOrder(TAGGED, SEND, RECV, SOURCE, LOCAL_COMM);
        assertThat(info.domainCaps()).containsExactly(DomainCapability.LOCAL_COMM);
    }

    @Test
    void withNoWantedCapabilityAllStay() {
        Info info = select(offer("p", MSG, HMEM, PEER), Hints.builder().preferredCaps(Set.of(HMEM)));
        assertThat(info.caps()).containsExactlyInAnyOrder(MSG, SEND, RECV, HMEM, PEER);
        assertThat(info.domainCaps()).containsExactly(DomainCapability.PEER);
    }

    @Test
    void aPreferredCapabilityIsKeptWithItsDirectionsWhereItIsOffered() {
        Hints.Builder hints = wanting(MSG, SEND).preferredCaps(Set.of(RMA));
        assertThat(select(offer("p", MSG, RMA, READ, WRITE), hints).caps())
                .containsExactlyInAnyOrder(MSG, SEND, RMA, READ, WRITE);
        assertThat(select(offer("p", MSG, ATOMIC), hints).caps()).containsExactlyInAnyOrder(MSG, SEND);
    }

    @Test
    void aDirectionLimitsOnlyItsOwnKindOfTransfer() {
        assertThat(select(offer("p", MSG, RMA), wanting(MSG, RMA, WRITE)).caps())
                .containsExactlyInAnyOrder(MSG, SEND, RECV, RMA, WRITE);
    }

    @Test
    void aWantedDomainCapabilityKeepsItsCapability() {
        Info info = select(offer("p", MSG, PEER, AV_USER_ID), wanting(MSG).domainCaps(Set.of(DomainCapability.PEER)));
        assertThat(info.caps()).contains(PEER).doesNotContain(AV_USER_ID);
        assertThat(info.domainCaps()).containsExactly(DomainCapability.PEER);
    }

    @Test
    void theApplicationSerialisesCallsOnlyIfItSaysSo() {
        Hints.Builder serialising = Hints.builder().threading(Threading.DOMAIN);
        Info.Builder needy = offer("p", MSG).threading(Threading.DOMAIN);
        assertThat(select(offer("p", MSG), Hints.builder()).threading()).isEqualTo(Threading.SAFE);
        assertThat(select(offer("p", MSG), serialising).threading()).isEqualTo(Threading.DOMAIN);
        assertThat(select(needy, serialising).threading()).isEqualTo(Threading.DOMAIN);
        assertThat(explain(needy, Hints.builder()).rejections())
                .extracting(Rejection::field)
                .containsExactly("domain_attr.threading");
    }

    @Test
    void defaultHintsTolerateOnlyWhatTheApiHides() {
        Info.Builder demanding = offer("p", MSG)
                .modes(EnumSet.allOf(Mode.class))
                .registrationModes(Set.of(RegistrationMode.PROVIDER_KEY));
        assertThat(select(demanding, Hints.builder()).registrationModes())
                .containsExactly(RegistrationMode.PROVIDER_KEY);
        assertThat(explain(demanding.registrationModes(Set.of(RegistrationMode.RAW)), Hints.builder())
                        .matches())
                .isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void anySocketAddressMatchesTheSocketFormatsAlone(AddressFormat format) {
        Explanation explanation =
                explain(offer("p", MSG).addressFormat(format), Hints.builder().addressFormat(AddressFormat.SOCKADDR));
        assertThat(explanation.matches()).hasSize(format.symbol().startsWith("FI_SOCKADDR") ? 1 : 0);
    }

    @Test
    void anAddressThatTheProviderResolvedIsKept() {
        Address resolved = Address.parse("fi_shm://resolved");
        Info info = select(
                offer("p", MSG).source(resolved).destination(resolved),
                Hints.builder().source(NAME).destination(NAME));
        assertThat(List.of(info.source(), info.destination())).containsOnly(Optional.of(resolved));
    }

    private static Explanation explain(Info.Builder offer, Hints.Builder hints) {
        return registryOf(provider("p", 0, offer)).explain(hints.build());
    }

    private static Info select(Info.Builder offer, Hints.Builder hints) {
        return registryOf(provider("p", 0, offer)).select(hints.build());
    }
}
