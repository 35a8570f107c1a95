package org.fabric.prov.verbs.rxm.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.util.memory.Atomic;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Violation;
import org.junit.jupiter.api.Test;

class PacketFuzzTest {
    private final Random random = new Random(5);

    @Test
    void whatIsWrittenIsReadBack() {
        for (int round = 0; round < 5000; round++) {
            Packet written = anyPacket();

            assertThat(fields(PacketTest.read(written.bytes().array()))).isEqualTo(fields(written));
        }
    }

    /** The array ends with the packet, so a read past the end would throw something else. */
    @Test
    void mutatedPacketIsRefusedOrKeepsWhatItsReadersRelyOn() {
        Set<PacketType> seen = EnumSet.noneOf(PacketType.class);
        int violations = 0;
        for (int round = 0; round < 200_000; round++) {
            try {
                Packet packet = PacketTest.read(mutate(anyPacket().bytes().array()));
                seen.add(packet.type());
                assertThat(isSafe(packet)).as("round %d", round).isTrue();
            } catch (Violation expected) {
                violations++;
            }
        }
        assertThat(seen).isEqualTo(EnumSet.allOf(PacketType.class));
        assertThat(violations).isBetween(20_000, 180_000);
    }

    @Test
    void mutatedHandshakeIsRefusedOrCanBeRepeated() {
        byte[] good = new Handshake(random.nextLong(), 1, 32, EnumSet.allOf(Feature.class)).toRequest();
        int violations = 0;
        for (int round = 0; round < 20_000; round++) {
            byte[] data = mutate(good);
            try {
                byte[] accept = Handshake.ofAccept(data).toAccept();
                assertThat(Handshake.ofAccept(accept).toAccept()).isEqualTo(accept);
                byte[] request = Handshake.ofRequest(data).toRequest();
                assertThat(Handshake.ofRequest(request).toRequest()).isEqualTo(request);
            } catch (Violation expected) {
                violations++;
            }
        }
        assertThat(violations).isBetween(2000, 18_000);
    }

    private static List<Object> fields(Packet packet) {
        return List.of(packet.type(), packet.id(), packet.payloadLength(), packet.hasData(), packet.data());
    }

    private static boolean isSafe(Packet packet) {
        int payload = packet.payloadLength();
        long ranged = packet.ranges().totalLength();
        Atomic atomic = packet.atomic();
        return payload >= 0
                && ranged >= 0
                && switch (packet.type()) {
                    case EAGER -> packet.length() == payload;
                    case SEGMENT, PULL -> packet.length() >= 0;
                    case RENDEZVOUS ->
                        packet.length() >= 0 && (packet.ranges().count() == 0 || ranged == packet.length());
                    case WRITE -> packet.ranges().count() == 1 && payload <= ranged;
                    case READ, INQUIRY, WRITTEN -> packet.ranges().count() == 1;
                    case ATOMIC ->
                        atomic == null
                                ? ranged == 0
                                : ranged < Packet.MAX_BODY && payload == Packet.operandBytes(atomic, (int) ranged);
                    default -> true;
                };
    }

    /** Extreme words find overflows, which random bits seldom do. */
    private byte[] mutate(byte[] original) {
        int length = random.nextInt(4) == 0 ? random.nextInt(original.length + 64) : original.length;
        byte[] bytes = Arrays.copyOf(original, length);
        for (int mutations = 1 + random.nextInt(3); mutations > 0 && length > 0; mutations--) {
            int at = random.nextInt(Math.min(length, 180));
            if (random.nextInt(4) == 0) {
                Arrays.fill(bytes, at & -Long.BYTES, Math.min(length, (at | 7) + 1), (byte) 0xff);
            }
            bytes[at] ^= (byte) (1 << random.nextInt(Byte.SIZE));
        }
        return bytes;
    }

    private Packet anyPacket() {
        PacketType type = PacketType.values()[random.nextInt(PacketType.values().length)];
        int count = 1 + random.nextInt(100);
        Packet packet = switch (type) {
            case EAGER -> PacketTest.start(type, count).length(count).tag(true, random.nextLong());
            case SEGMENT -> PacketTest.start(type, count).length(count + 1L).segment(0);
            case RENDEZVOUS -> anyRendezvous();
            case ATOMIC -> anyAtomic();
            case ATOMIC_RESULT -> PacketTest.start(type, count).answer(anyAtomic(), 0);
            case WRITE -> PacketTest.start(type, count).target(random.nextLong(), count, random.nextInt());
            case READ, INQUIRY, WRITTEN -> PacketTest.start(type, 0).target(random.nextLong(), count, 1);
            default -> PacketTest.start(type, type == PacketType.DATA ? count : 0);
        };
        return packet.id(random.nextLong()).data(random.nextBoolean(), random.nextLong());
    }

    private Packet anyRendezvous() {
        Ranges ranges = new Ranges();
        random.longs(random.nextInt(Ranges.MAX_COUNT + 1)).forEach(word -> ranges.add(word, word >>> 3, (int) word));
        return PacketTest.start(PacketType.RENDEZVOUS, 0).sources(ranges).length(ranges.totalLength());
    }

    private Packet anyAtomic() {
        Atomic atomic = null;
        while (atomic == null) {
            atomic = Atomic.of(random.nextInt(20), random.nextInt(10));
        }
        int length = atomic.type().size() * (1 + random.nextInt(8));
        return PacketTest.start(PacketType.ATOMIC, Packet.operandBytes(atomic, length))
                .atomic(atomic, random.nextBoolean(), random.nextLong(), length, random.nextInt());
    }
}
