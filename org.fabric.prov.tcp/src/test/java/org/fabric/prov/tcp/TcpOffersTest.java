package org.fabric.prov.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.Domain;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Settings;
import org.fabric.util.inet.Interface;
import org.junit.jupiter.api.Test;

class TcpOffersTest {
    private static final List<Interface> INTERFACES = List.of(
            new Interface("eth0", 2, Address.parse("fi_sockaddr_in://192.0.2.7:0"), 24),
            new Interface("lo", 1, Address.parse("fi_sockaddr_in6://[::1]:0"), 128));

    @Test
    void eachAddressHasBothTypesAndOnlyLoopbackIsLocal() {
        assertThat(TcpOffers.resolve(Hints.any(), "", INTERFACES).entries())
                .extracting(info -> String.join(
                        " ",
                        info.fabricName(),
                        info.domainName(),
                        info.protocol().symbol(),
                        info.caps().contains(Capability.REMOTE_COMM) ? "remote" : "local"))
                .containsExactly(
                        "192.0.2.0/24 eth0 FI_PROTO_XNET remote",
                        "::1/128 lo FI_PROTO_XNET local",
                        "192.0.2.0/24 eth0 FI_PROTO_SOCK_TCP remote",
                        "::1/128 lo FI_PROTO_SOCK_TCP local");
    }

    @Test
    void noOfferSaysWhatThereIs() {
        assertThat(TcpOffers.resolve(Hints.any(), "eth9", INTERFACES).reason())
                .contains("FI_TCP_IFACE='eth9'", "eth0 192.0.2.0/24, lo ::1/128");
        assertThat(TcpOffers.resolve(Hints.builder().destinationNode("::1").build(), "eth0", INTERFACES)
                        .reason())
                .contains("destination", "eth0");
    }

    @Test
    void entryCannotBeMovedToAnAddressThatItsInterfaceLacks() {
        TcpProvider provider = new TcpProvider();
        Hints loopback = Hints.builder().sourceNode("127.0.0.1").build();
        Info info = provider.offers(loopback, Settings.system()).entries().get(0);
        Info moved = info.toBuilder().source(INTERFACES.get(0).address()).build();
        try (Fabric fabric = provider.openFabric(info, Settings.system());
                Domain domain = fabric.openDomain(info)) {
            assertThatThrownBy(() -> fabric.openDomain(moved)).hasMessageContaining("no running interface lo");
            assertThatThrownBy(() ->
                            domain.openRdmEndpoint(moved, domain.openAddressVector(), domain.openCompletionQueue(1)))
                    .hasMessageContaining("is not an address of the domain lo");
        }
    }
}
