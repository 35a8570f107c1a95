package org.fabric.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import net.jqwik.api.Assume;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;

class AddressPropertiesTest {
    @Property(seed = "1")
    void anyBytesSurviveTheTextForm(@ForAll AddressFormat format, @ForAll @Size(min = 1, max = 32) byte[] bytes) {
        Assume.that(format != AddressFormat.STRING);
        Address address = Address.of(format, bytes);
        assertThat(Address.parse(address.toString())).isEqualTo(address);
    }

    @Property(seed = "2")
    void anyIpv6SocketAddressSurvivesTheTextForm(@ForAll @Size(28) byte[] drawn) {
        byte[] bytes = drawn.clone();
        bytes[0] = 10;
        bytes[1] = 0;
        Arrays.fill(bytes, 4, 8, (byte) 0);
        Address address = Address.of(AddressFormat.SOCKADDR_IN6, bytes);
        assertThat(Address.parse(address.toString())).isEqualTo(address);
    }
}
