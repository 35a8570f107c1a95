package org.fabric.prov.efa.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.Set;
import org.fabric.prov.efa.wire.Handshake.Feature;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.fabric.util.verbs.Gid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The expected bytes are worked out from the structs of libfabric 2.6.0. */
class PacketTest {
    static final RawAddress SENDER = new RawAddress(new Gid(0xfe80L << 48, 7), 3, 0x0c0c0c0c);

    @ParameterizedTest
    @CsvSource({
        "CTS,            03040080 0c0c0c0c 02000000 03000000 0700000000000000",
        "CTSDATA,        04040080 03000000 0000000000000000 0500000000000000 0c0c0c0c00000000",
        "READRSP,        05040080 0c0c0c0c 03000000 02000000 0000000000000000",
        "EOR,            07040080 02000000 03000000 0c0c0c0c",
        "ATOMRSP,        08040080 0c0c0c0c 00000000 03000000 0000000000000000",
        "RECEIPT,        0a040080 02000000 01000000 0c0c0c0c",
        "READ_NACK,      0b040080 02000000 03000000 0c0c0c0c",
        "EAGER_RTM,      40040480 01000000 0c0c0c0c",
        "MEDIUM_RTM,     42040480 01000000 0400000000000000 0500000000000000 0c0c0c0c",
        "LONGCTS_RTM,    44040480 01000000 0400000000000000 02000000 09000000 0c0c0c0c",
        "LONGREAD_RTM,   80040480 01000000 0400000000000000 02000000 01000000 0c0c0c0c RANGE",
        "DC_EAGER_RTM,   85040480 01000000 02000000 00000000 0c0c0c0c",
        "DC_MEDIUM_RTM,  87040480 01000000 02000000 00000000 0400000000000000 0500000000000000 0c0c0c0c",
        "DC_LONGCTS_RTM, 89040480 01000000 0400000000000000 02000000 09000000 0c0c0c0c",
        "EAGER_RTW,      46040080 01000000 RANGE 0c0c0c0c",
        "LONGCTS_RTW,    47040080 01000000 0400000000000000 02000000 09000000 RANGE 0c0c0c0c",
        "LONGREAD_RTW,   82040080 01000000 0400000000000000 02000000 01000000 RANGE 0c0c0c0c RANGE",
        "DC_EAGER_RTW,   8b040080 01000000 02000000 00000000 RANGE 0c0c0c0c",
        "DC_LONGCTS_RTW, 8c040080 01000000 0400000000000000 02000000 09000000 RANGE 0c0c0c0c",
        "SHORT_RTR,      48040080 01000000 0400000000000000 03000000 08000000 RANGE 0c0c0c0c",
        "LONGCTS_RTR,    49040080 01000000 0400000000000000 03000000 08000000 RANGE 0c0c0c0c",
        "WRITE_RTA,      4a042080 01000000 01000000 0a000000 0b000000 00000000 RANGE 0c0c0c0c",
        "FETCH_RTA,      4b042080 01000000 01000000 0a000000 0b000000 03000000 RANGE 0c0c0c0c",
        "COMPARE_RTA,    4c042080 01000000 01000000 0a000000 0b000000 03000000 RANGE 0c0c0c0c",
        "DC_WRITE_RTA,   8d042080 01000000 01000000 0a000000 0b000000 02000000 RANGE 0c0c0c0c"
    })
    void layoutIsThatOfLibfabric(PacketType type, String expected) {
        String range = "a100000000000000 0400000000000000 a200000000000000";
        assertThat(write(numbered(type).from(SENDER, true))).isEqualTo(bytes(expected.replace("RANGE", range)));
    }

    @Test
    void optionalHeadersFollowTheTag() {
        Packet packet = numbered(PacketType.EAGER_RTM).from(SENDER, false);
        ByteBuffer bytes = write(packet.withTag(true, 0x77).withData(true, 0x88));

        assertThat(bytes)
                .isEqualTo(bytes("41040f00 01000000 7700000000000000 24000000 fe80000000000000 0000000000000007"
                        + " 03000000 0c0c0c0c 0000000000000000 00000000 8800000000000000"));
        Packet read = read(bytes);
        assertThat(read.senderAddress()).isEqualTo(SENDER);
        assertThat(new long[] {read.tag(), read.data(), read.payloadLength()}).containsExactly(0x77, 0x88, 0);
    }

    @ParameterizedTest
    @EnumSource(
            mode = EnumSource.Mode.EXCLUDE,
            names = {"HANDSHAKE", "LONGREAD_RTM", "LONGREAD_RTW", "RUNTREAD_RTM"})
    void headersBeforeAPayloadStayWithinTheirLimit(PacketType type) {
        Packet largest = numbered(type).from(SENDER, false).withTag(type.isMessage(), 1);
        assertThat(largest.withData(true, 1).headerSize()).isLessThanOrEqualTo(Packet.MAX_HEADER_SIZE);
    }

    @Test
    void handshakeOfLibfabricIsReadWhateverItsPadding() {
        Handshake handshake = read(bytes(
                        "09040380 04000000 7b01000000000000 0c0c0c0cdeadbeef 3412000000000000 a3ef0000deadbeef"))
                .handshake();

        Set<Feature> stock = EnumSet.range(Feature.RDMA_READ, Feature.UNSOLICITED_WRITES);
        assertThat(handshake).isEqualTo(new Handshake(stock, 0x0c0c0c0c, 0x1234, 0xefa3));
    }

    @Test
    void extensionNeedsItsSignature() {
        Handshake ours = new Handshake(EnumSet.allOf(Feature.class), 5, 0, 0xefa2);
        ByteBuffer bytes = write(new Packet().reset(PacketType.HANDSHAKE).withHandshake(ours));
        assertThat(read(bytes).handshake()).isEqualTo(ours);

        bytes.putLong(32, -1);

        assertThat(read(bytes).handshake().features()).doesNotContain(Feature.EXTENSION, Feature.NO_REGION_READS);
    }

    @ParameterizedTest
    @CsvSource({
        "400404,                                                ends inside its headers",
        "40030400 00000000,                                     version 3",
        "93040400 00000000,                                     type 147",
        "46040000 05000000,                                     5 ranges",
        "40040500 00000000 ffffffff,                            ends inside its headers",
        "40040500 00000000 08000000 0000000000000000,           malformed address",
        "42040400 00000000 ffffffffffffffff 0000000000000000,   2^63",
        "04040000 00000000 0200000000000000 0000000000000000 01, has 1 bytes but says 2",
        "09040080 ffffff7f 0000000000000000,                    shorter than it says",
        "09040080 00000000 0000000000000000,                    shorter than it says"
    })
    void malformedPacketIsNamed(String packet, String complaint) {
        assertThatThrownBy(() -> read(bytes(packet)))
                .isInstanceOf(Violation.class)
                .hasMessageContaining(complaint);
    }

    @ParameterizedTest
    @EnumSource
    void everyDenialHasAReason(Denial denial) {
        assertThat(Reasons.denial(Reasons.of(denial))).isEqualTo(denial);
    }

    static ByteBuffer write(Packet packet) {
        ByteBuffer bytes = ByteBuffer.allocate(packet.headerSize());
        assertThat(packet.write(bytes, 0)).isEqualTo(bytes.capacity());
        return bytes;
    }

    /** Gives each field a value of its own. */
    private static Packet numbered(PacketType type) {
        Packet packet = new Packet()
                .reset(type)
                .set(Field.MESSAGE_ID, 1)
                .set(Field.SEND_ID, 2)
                .set(Field.RECEIVE_ID, 3)
                .set(Field.LENGTH, 4)
                .set(Field.OFFSET, 5)
                .set(Field.WINDOW, 7)
                .set(Field.FIRST_WINDOW, 8)
                .set(Field.CREDIT_REQUEST, 9)
                .set(Field.DATATYPE, 10)
                .set(Field.OPERATION, 11);
        if (type.has(Field.TARGET_COUNT)) {
            packet.targets().add(0xa1, 4, 0xa2);
        }
        if (type.has(Field.SOURCE_COUNT)) {
            packet.sources().add(0xa1, 4, 0xa2);
        }
        return packet;
    }

    private static Packet read(ByteBuffer bytes) {
        return new Packet().read(bytes, 0, bytes.capacity());
    }

    private static ByteBuffer bytes(String hex) {
        return ByteBuffer.wrap(HexFormat.of().parseHex(hex.replace(" ", "")));
    }
}
