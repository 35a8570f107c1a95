package org.fabric.prov.verbs.rxm.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.HexFormat;
import org.fabric.api.AtomicOp;
import org.fabric.api.Datatype;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.util.memory.Atomic;
import org.fabric.util.transfer.Violation;
import org.junit.jupiter.api.Test;

/** The expected bytes follow from the structures in libfabric 2.6's rxm.h and ofi_proto.h. */
class PacketTest {
    private static final String REQUEST_OF_C = "01020403 3930 01 00 00400000 80000000 07000000 d2040000";

    static Packet start(PacketType type, int payloadLength) {
        ByteBuffer bytes = ByteBuffer.allocate(Packet.overhead(type) + payloadLength);
        return new Packet().start(bytes, 0, type, payloadLength, 7);
    }

    static Packet read(byte[] bytes) {
        return new Packet().read(ByteBuffer.wrap(bytes), 0, bytes.length);
    }

    @Test
    void lastSegmentOfATaggedMessage() {
        Packet packet = start(PacketType.SEGMENT, 2).id(9).length(0x8002).tag(true, 0x1234);

        packet.data(true, 0xabcd).segment(0x8000);

        assertThat(packet.bytes().array())
                .isEqualTo(hex("04 01 0200 02000000 0700000000000000 0900000000000000 0300000000000000"
                        + "02 00 01 00 00000200 0280000000000000 cdab000000000000 3412000000000000 0000"));
    }

    @Test
    void atomicCountsElementsAndItsResultIsBigEndian() {
        Atomic sum = Atomic.of(AtomicOp.SUM.code(), Datatype.UINT32.code());
        byte[] request = start(PacketType.ATOMIC, 8)
                .id(9)
                .atomic(sum, true, 0x1000, 8, 0x55)
                .bytes()
                .array();

        byte[] refusal = start(PacketType.ATOMIC_RESULT, 0)
                .answer(read(request), 13)
                .bytes()
                .array();

        assertThat(request)
                .startsWith(hex("04 04 0000 00000000 0700000000000000 0900000000000000 0000000000000000"
                        + "02 00 07 00 00000000 6800000000000000 0000000000000000 05 02 01 0000000000"
                        + "0010000000000000 0200000000000000 5500000000000000"));
        assertThat(read(request).ranges().totalLength()).isEqualTo(8);
        assertThat(refusal).endsWith(hex("fffffff3 00000000"));
        assertThat(read(refusal).status()).isEqualTo(13);
    }

    @Test
    void fieldsThatLibfabricLeavesStaleAreIgnored() {
        Packet done = read(hex("04 03 ffff ffffffff ffffffffffffffff 0900000000000000 ffffffffffffffff"
                + "02 ff ff ff ffffffff ffffffffffffffff ffffffffffffffff ffffffffffffffff"));

        assertThat(done.type()).isEqualTo(PacketType.DONE);
        assertThat(done.id()).isEqualTo(9);
    }

    @Test
    void rendezvousByWriteNamesItsSetting() {
        byte[] bytes = start(PacketType.DONE, 0).bytes().put(1, (byte) 7).array();

        assertThatThrownBy(() -> read(bytes)).hasMessageContaining("FI_OFI_RXM_USE_RNDV_WRITE");
    }

    @Test
    void requestOfLibfabricHasNoExtension() {
        Handshake handshake = Handshake.ofRequest(hex(REQUEST_OF_C));

        assertThat(handshake.port()).isEqualTo(12_345);
        assertThat(handshake.token()).isEqualTo(1234);
        assertThat(handshake.connection()).isEqualTo(7);
        assertThat(Feature.values()).filteredOn(handshake::has).containsExactly(Feature.CREDITS);
        assertThat(handshake.toRequest()).isEqualTo(hex(REQUEST_OF_C));
    }

    @Test
    void extensionChangesOnlyPadding() {
        Handshake handshake = new Handshake(1234L << 32 | 7, 12_345, 128, EnumSet.allOf(Feature.class));

        assertThat(handshake.toRequest()).isEqualTo(hex(REQUEST_OF_C.replace("01 00", "01 b7")));
        assertThat(handshake.toAccept()).isEqualTo(hex("07000000 d2040000 80000000 01 b7 0000"));
        assertThat(Feature.values()).allMatch(Handshake.ofAccept(handshake.toAccept())::has);
    }

    @Test
    void requestThatCannotBeServedSaysWhy() {
        assertRefused(REQUEST_OF_C.replace("00400000", "00800000"), "eager limit of 32768");
        assertRefused(REQUEST_OF_C.replace("01020403", "01010403"), "byte order 01010403");
        assertRefused(REQUEST_OF_C.replace("01 00 00400000 80", "01 b0 00400000 04"), "4 receives");
        assertRefused("01020403", "4 bytes of private data");
    }

    private static void assertRefused(String request, String reason) {
        assertThatThrownBy(() -> Handshake.ofRequest(hex(request)))
                .isInstanceOf(Violation.class)
                .hasMessageContaining(reason);
    }

    private static byte[] hex(String text) {
        return HexFormat.of().parseHex(text.replace(" ", ""));
    }
}
