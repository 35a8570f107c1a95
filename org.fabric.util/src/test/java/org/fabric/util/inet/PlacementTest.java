package org.fabric.util.inet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.Hints;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacementTest {
    private static final List<Interface> INTERFACES = List.of(
            on("eth0", "192.0.2.7", 24),
            on("eth1", "198.51.100.130", 25),
            on("eth1", "2001:db8::7", 64),
            on("eth1", "fe80::7", 64),
            on("lo", "127.0.0.1", 32),
            on("lo", "::1", 128));

    @ParameterizedTest
    @CsvSource({
        "198.51.100.130, 25, 198.51.100.128/25",
        "::1, 128, ::1/128",
        "fe80::7, 64, fe80::/64",
        "2001:0:0:1:0:0:0:9, 127, 2001:0:0:1::8/127",
        "2001:0:0:1:0:0:5:9, 128, 2001::1:0:0:5:9/128",
        "2001:db8:0:1:10:2:3:4, 128, 2001:db8:0:1:10:2:3:4/128",
        "2001:db8::1, 0, ::/0"
    })
    void networkIsNamedAsInetNtopWritesIt(String host, int prefix, String name) {
        assertThat(on("eth0", host, prefix).network()).isEqualTo(name);
    }

    @Test
    void sourceChoosesByAddressNameOrFamily() {
        assertThat(place(Hints.builder())).hasSameSizeAs(INTERFACES);
        assertThat(place(Hints.builder().sourceNode("192.0.2.7").sourceService("4000")))
                .containsExactly("192.0.2.7:4000");
        assertThat(place(Hints.builder().sourceNode("fi_sockaddr_in://192.0.2.7:5")))
                .containsExactly("192.0.2.7:5");
        assertThat(place(Hints.builder().sourceNode("eth0"))).containsExactly("192.0.2.7:0");
        assertThat(place(Hints.builder().sourceNode("127.0.1.1"))).containsExactly("127.0.1.1:0");
        assertThat(place(Hints.builder().sourceNode("192.0.2.8"))).isEmpty();
    }

    @Test
    void wildcardStaysOneAndPrefersAnAddressOfItsFamilyThatPeersCanUse() {
        Hints any = Hints.builder().sourceNode("::").sourceService("9").build();
        Placement first = Placement.resolve(any, INTERFACES).get(0);
        assertThat(first.on()).isEqualTo(INTERFACES.get(2));
        assertThat(first.source()).isEqualTo(Address.parse("fi_sockaddr_in6://[::]:9"));

        first = Placement.resolve(any, List.of(INTERFACES.get(0), INTERFACES.get(5)))
                .get(0);
        assertThat(first.on()).isEqualTo(INTERFACES.get(0));
        assertThat(first.source()).isEqualTo(Address.parse("fi_sockaddr_in://0.0.0.0:9"));
    }

    @Test
    void destinationChoosesWhatCanReachItAndItsOwnNetworkFirst() {
        assertThat(place(Hints.builder().destinationNode("198.51.100.200")))
                .containsExactly("198.51.100.130:0", "192.0.2.7:0");
        assertThat(place(Hints.builder().destinationNode("fe80::8"))).containsExactly("[fe80:0:0:0:0:0:0:7]:0");
        assertThat(place(Hints.builder().destinationNode("fe80::8%3"))).hasSize(1);
        assertThat(place(Hints.builder().destinationNode("fe80::8%4"))).isEmpty();
        assertThat(place(Hints.builder().destinationNode("127.0.0.1"))).containsExactly("127.0.0.1:0");
        assertThat(Placement.resolve(Hints.builder().destinationService("80").build(), INTERFACES))
                .extracting(Placement::destination)
                .containsExactly(
                        Address.parse("fi_sockaddr_in://127.0.0.1:80"), Address.parse("fi_sockaddr_in6://[::1]:80"));
    }

    @Test
    void whatIsNotOfIpIsRefusedByName() {
        assertThatThrownBy(() -> place(Hints.builder().sourceService("65536"))).hasMessageContaining("'65536'");
        assertThatThrownBy(() -> place(Hints.builder().destination(Address.parse("fi_shm://a"))))
                .hasMessageContaining("fi_shm://a");
        assertThatThrownBy(() -> place(Hints.builder().source(Address.parse("fi_sockaddr_in://0200"))))
                .hasMessageContaining("not an IP address");
    }

    @Test
    void scopeIsAddedForTheKernelAndIsNoPartOfAnAddress() {
        Address peer = Address.parse("fi_sockaddr_in6://[fe80::8]:5");
        byte[] scoped = on("eth1", "fe80::7", 64).toNative(peer);
        assertThat(scoped)
                .isEqualTo(Address.parse("fi_sockaddr_in6://[fe80::8%3]:5").bytes());
        assertThat(SocketAddresses.fromNative(scoped)).isEqualTo(peer);
    }

    @Test
    void addressesAreOrderedByUnsignedHostAndThenPort() {
        List<Address> ordered = Stream.of("9.0.0.1:65535", "192.0.2.1:255", "192.0.2.1:256", "192.0.2.1:40000")
                .map(text -> Address.parse("fi_sockaddr_in://" + text))
                .toList();
        assertThat(ordered).isSortedAccordingTo(SocketAddresses::compare);
    }

    private static Interface on(String name, String host, int prefix) {
        return new Interface(name, 3, SocketAddresses.resolve(host, 0).get(0), prefix);
    }

    private static List<String> place(Hints.Builder hints) {
        return Placement.resolve(hints.build(), INTERFACES).stream()
                .map(placement -> placement.source().toString().replaceFirst(".*://", ""))
                .toList();
    }
}
