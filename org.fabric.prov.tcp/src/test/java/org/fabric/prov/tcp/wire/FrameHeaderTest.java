package org.fabric.prov.tcp.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.fabric.util.transfer.Violation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The expected bytes are written out from libfabric's {@code xnet_proto.h} and the manual. */
class FrameHeaderTest {
    private final ByteBuffer bytes = ByteBuffer.allocate(FrameHeader.MAX_SIZE).order(ByteOrder.LITTLE_ENDIAN);

    @Test
    void aTaggedMessageHasItsDataBeforeItsTag() {
        int size = FrameHeader.putMessage(bytes, 0, Opcode.TAGGED, FrameHeader.HAS_DATA, 0xd, 0xa, 5);
        FrameHeader.putSequence(bytes, 0, 0x107);

        assertBytes(size, "0301010000002007 2500000000000000 0d00000000000000 0a00000000000000");
        FrameHeader header = read(Dialect.PLAIN);
        assertThat(List.of(header.data(), header.tag(), header.payloadLength())).containsExactly(0xdL, 0xaL, 5L);
    }

    @Test
    void aPlainAckIsAMessageWithADetail() {
        assertBytes(FrameHeader.putPlainAck(bytes, 0), "0300000002001000 1000000000000000");
        assertThat(read(Dialect.PLAIN).opcode()).isEqualTo(Opcode.PLAIN_ACK);
    }

    @Test
    void onlyTheExtensionHasAHighByteInARendezvousId() {
        int size = FrameHeader.putRts(bytes, 0, Opcode.TAGGED_RTS, FrameHeader.NEEDS_ACK, 0x201, 0, 9, 1 << 20);

        assertBytes(size, "0305040001022000 2000000000000000 0900000000000000 0000100000000000");
        assertThat(read(Dialect.EXTENDED).rendezvousId()).isEqualTo(0x201);
        assertThat(read(Dialect.RENDEZVOUS).rendezvousId()).isEqualTo(1);
        assertThat(read(Dialect.RENDEZVOUS).messageLength()).isEqualTo(1 << 20);
    }

    @Test
    void anAckKeepsTheLowBitsOfItsCount() {
        assertBytes(
                FrameHeader.putAck(bytes, 0, FrameHeader.HOLDS_MORE, 0x3_0405, 6, 7),
                "0342000205041800 1800000000000000 0600000007000000");
        assertThat(read(Dialect.EXTENDED).injectsTaken()).isEqualTo(0x405);
        assertThatThrownBy(() -> read(Dialect.RENDEZVOUS)).hasMessageContaining("op 66");
    }

    @Test
    void aCutGivesItsReasonWhereOlderPeersDoNotLook() {
        assertBytes(FrameHeader.putCut(bytes, 0, 3), "0345000001031000 1000000000000000");
        assertThat(read(Dialect.EXTENDED).isCut()).isTrue();
        assertThat(read(Dialect.EXTENDED).reason()).isEqualTo(3);
    }

    @ParameterizedTest
    @EnumSource
    void aHeaderThatIsAcceptedFitsItsBuffers(Dialect dialect) {
        Random random = new Random(1);
        int accepted = 0;
        for (int i = 0; i < 50_000; i++) {
            int size = 16 + 8 * random.nextInt(30);
            long payload = random.nextBoolean() ? 0 : random.nextLong() >> random.nextInt(64);
            bytes.putLong(0, random.nextLong() & 0x0703_ffff_4700L | 3 | (long) size << 48);
            bytes.putLong(8, size + payload);
            FrameHeader header;
            try {
                header = read(dialect);
            } catch (Violation e) {
                continue;
            }
            accepted++;
            assertThat(header.size()).isLessThanOrEqualTo(FrameHeader.MAX_SIZE);
            assertThat(header.payloadLength())
                    .isBetween(0L, header.isTakenWhole() ? Limits.MAX_EAGER : Limits.MAX_PAYLOAD);
        }
        assertThat(accepted).isGreaterThan(100);
    }

    private FrameHeader read(Dialect dialect) {
        FrameHeader header = new FrameHeader(dialect);
        header.wrap(bytes, 0);
        return header;
    }

    private void assertBytes(int size, String hex) {
        assertThat(HexFormat.of().formatHex(bytes.array(), 0, size)).isEqualTo(hex.replace(" ", ""));
    }
}
