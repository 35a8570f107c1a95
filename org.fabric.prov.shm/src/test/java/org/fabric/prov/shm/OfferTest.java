package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.ClosedException;
import org.fabric.api.DomainCapability;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OfferTest {
    private final ShmProvider provider = new ShmProvider();

    /** In the C provider, a comma in place of a bar once moved these into the mode field. */
    @Test
    void domainCapabilitiesAreCapabilitiesAndNoMode() {
        List<Info> entries = provider.offers(Hints.any(), Settings.system()).entries();
        assertThat(entries).singleElement().satisfies(entry -> {
            assertThat(entry.caps())
                    .contains(Capability.PEER, Capability.AV_USER_ID, Capability.LOCAL_COMM)
                    .doesNotContain(Capability.HMEM, Capability.REMOTE_COMM);
            assertThat(entry.domainCaps())
                    .containsExactlyInAnyOrder(
                            DomainCapability.PEER, DomainCapability.AV_USER_ID, DomainCapability.LOCAL_COMM);
            assertThat(entry.modes()).isEmpty();
            assertThat(entry.injectSize()).isEqualTo(4096);
        });
    }

    @ParameterizedTest
    @CsvSource({
        "server,,fi_shm://server",
        ",4000,fi_shm://4000",
        "server,4000,fi_shm://server:4000",
        "fi_ns://a/b,,fi_ns://a/b"
    })
    void aNodeAndAServiceMakeAnAddress(String node, String service, String address) {
        Hints hints = Hints.builder()
                .sourceNode(node)
                .sourceService(service)
                .destinationNode(node)
                .destinationService(service)
                .build();
        Info entry = provider.offers(hints, Settings.system()).entries().get(0);
        assertThat(entry.source()).contains(Address.parse(address));
        assertThat(entry.destination()).contains(Address.parse(address));
    }

    @Test
    void anAddressOfAnotherFormatGivesNoOfferAndTheReason() {
        Hints hints = Hints.builder()
                .destination(Address.parse("fi_sockaddr_in://127.0.0.1:1"))
                .build();
        Offers offers = provider.offers(hints, Settings.system());
        assertThat(offers.entries()).isEmpty();
        assertThat(offers.reason()).contains("127.0.0.1:1", "not an address of shm");
    }

    @Test
    void anEntryThatAsksForMoreThanTheOfferIsRefused(@TempDir Path directory) {
        try (Station station = Station.on(directory)) {
            Info larger = ShmOffer.ENTRY.toBuilder().injectSize(100_000).build();
            assertThatThrownBy(() -> station.domain.openRdmEndpoint(larger, station.peers, station.queue))
                    .hasMessageContainingAll("100000", "inject size", "4096");
            Info device =
                    ShmOffer.ENTRY.toBuilder().caps(Set.of(Capability.HMEM)).build();
            assertThatThrownBy(() -> station.fabric.openDomain(device)).hasMessageContaining("FI_HMEM");
        }
    }

    @Test
    void aStoppedProviderClosesWhatItOpenedAndOpensNoMore(@TempDir Path directory) {
        Settings settings = Station.settings(directory);
        try (Station station = new Station(provider, Hints.any(), settings)) {
            assertThat(station.endpoint.receive(station.direct(new byte[1]), 0, 1, "pending"))
                    .isTrue();
            provider.deactivate();
            assertThat(station.await("pending").message()).contains("provider shm was stopped");
            assertThatThrownBy(station::poll)
                    .isInstanceOf(ClosedException.class)
                    .hasMessageContaining("provider shm was stopped");
            assertThatThrownBy(() -> provider.openFabric(ShmOffer.ENTRY, settings))
                    .hasMessageContaining("stopped");
        }
    }
}
