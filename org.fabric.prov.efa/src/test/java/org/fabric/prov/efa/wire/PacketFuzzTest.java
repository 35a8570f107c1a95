package org.fabric.prov.efa.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Random;
import java.util.Set;
import org.fabric.prov.efa.wire.Handshake.Feature;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Violation;
import org.junit.jupiter.api.Test;

class PacketFuzzTest {
    private final Random random = new Random(4);
    private final Packet parser = new Packet();

    @Test
    void whatIsWrittenIsReadBack() {
        for (int round = 0; round < 5000; round++) {
            Packet packet = randomPacket();
            ByteBuffer bytes = PacketTest.write(packet);

            parser.read(bytes, 0, bytes.capacity());

            assertThat(parser.payloadLength()).isZero();
            assertThat(parser.type()).isEqualTo(packet.type());
            assertThat(parser.isExtended()).isEqualTo(packet.isExtended());
            assertThat(PacketTest.write(parser.from(PacketTest.SENDER, true))).isEqualTo(bytes);
        }
    }

    /** The buffer ends with the packet, so a read past the end would throw something else. */
    @Test
    void damagedPacketIsReadWithinItsBoundsOrRefused() {
        Set<PacketType> accepted = EnumSet.noneOf(PacketType.class);
        int refused = 0;
        for (int round = 0; round < 200_000; round++) {
            byte[] bytes = damage(PacketTest.write(randomPacket()).array());
            try {
                parser.read(ByteBuffer.wrap(bytes), 0, bytes.length).senderAddress();
            } catch (Violation expected) {
                refused++;
                continue;
            }
            accepted.add(parser.type());
            assertThat(parser.payloadIndex()).isBetween(4, bytes.length);
            assertThat(parser.targets().totalLength() | parser.sources().totalLength())
                    .isNotNegative();
        }
        assertThat(accepted).containsExactly(PacketType.values());
        assertThat(refused).isGreaterThan(20_000);
    }

    private byte[] damage(byte[] packet) {
        byte[] bytes = Arrays.copyOf(packet, random.nextBoolean() ? packet.length : random.nextInt(2 * packet.length));
        for (int left = random.nextInt(4); left > 0 && bytes.length > 0; left--) {
            int at = random.nextInt(random.nextBoolean() ? bytes.length : Math.min(bytes.length, 8));
            bytes[at] = (byte) (random.nextBoolean() ? random.nextInt() : bytes[at] ^ 1 << random.nextInt(8));
        }
        return bytes;
    }

    private Packet randomPacket() {
        PacketType type = PacketType.values()[random.nextInt(PacketType.values().length)];
        Packet packet = new Packet().reset(type);
        for (Field field : type.fields) {
            packet.set(field, field == Field.SEGMENT_LENGTH ? 0 : random.nextLong() >>> 1);
        }
        packet.from(PacketTest.SENDER, random.nextBoolean());
        if (type == PacketType.HANDSHAKE) {
            Set<Feature> features =
                    EnumSet.of(Feature.EXTENSION, Feature.values()[random.nextInt(Feature.values().length)]);
            return packet.withHandshake(new Handshake(features, random.nextInt(), random.nextInt(2), random.nextInt()));
        }
        fill(packet.targets(), type.has(Field.TARGET_COUNT));
        fill(packet.sources(), type.has(Field.SOURCE_COUNT));
        return packet.withTag(type.isMessage() && random.nextBoolean(), random.nextLong())
                .withData(type.isRequest() && random.nextBoolean(), random.nextLong())
                .extended(random.nextBoolean());
    }

    private void fill(Ranges ranges, boolean present) {
        for (int left = present ? random.nextInt(Ranges.MAX_COUNT + 1) : 0; left > 0; left--) {
            ranges.add(random.nextLong(), random.nextLong() >>> 3, random.nextLong());
        }
    }
}
