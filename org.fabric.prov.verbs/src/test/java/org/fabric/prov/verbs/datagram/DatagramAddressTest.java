package org.fabric.prov.verbs.datagram;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HexFormat;
import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.junit.jupiter.api.Test;

/** The bytes of libfabric's {@code struct ofi_ib_ud_ep_name}. */
class DatagramAddressTest {
    private static final Address NAME = Address.of(
            AddressFormat.IB_UD,
            HexFormat.of()
                    .parseHex("fe80000000000000" + "0002c90300a1b2c3" + "56341200" + "cdab" + "ff7f" + "0000" + "03"
                            + "0000000000"));

    @Test
    void fieldsAreWhereCHasThem() {
        DatagramAddress address = DatagramAddress.of(NAME);

        assertThat(address.gid()).hasToString("fe80::2:c903:a1:b2c3");
        assertThat(List.of(address.queuePair(), address.localId(), address.serviceLevel()))
                .containsExactly(0x123456, 0xabcd, 3);
        assertThat(address.toAddress()).isEqualTo(NAME);
    }

    @Test
    void otherAddressesAreRefused() {
        assertThatThrownBy(() -> DatagramAddress.of(Address.of(AddressFormat.IB_UD, new byte[31])))
                .hasMessageContaining("32 bytes");
        assertThatThrownBy(() -> DatagramAddress.of(Address.of(AddressFormat.EFA, new byte[32])))
                .hasMessageContaining("FI_ADDR_IB_UD");
    }
}
