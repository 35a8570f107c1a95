package org.fabric.itest.efa;

import java.util.EnumSet;
import java.util.Random;
import java.util.Set;
import org.fabric.api.Datatype;
import org.fabric.api.RemoteRegion;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Handshake.Feature;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;

/** Makes up packets that are nearly right, so that they get past the parser and into the protocols. */
final class Babbler {
    private static final long[] NUMBERS = {
        0, 1, 2, 8, 16, 8000, 100_000, 1 << 20, Integer.MAX_VALUE, 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE, -1
    };

    private final RawPeer raw;
    private final RemoteRegion region;
    private final Random random;
    private int nextMessageId;

    Babbler(RawPeer raw, RemoteRegion region, Random random) {
        this.raw = raw;
        this.region = region;
        this.random = random;
    }

    void say() throws InterruptedException {
        PacketType type = PacketType.values()[random.nextInt(PacketType.values().length)];
        if (type == PacketType.HANDSHAKE || random.nextInt(8) == 0) {
            Set<Feature> features = EnumSet.allOf(Feature.class);
            features.removeIf(feature -> random.nextBoolean());
            raw.shakeHands(features);
            return;
        }
        int count = (int) NUMBERS[random.nextBoolean() ? 3 : random.nextInt(6)];
        long length = type.has(Field.SEND_ID) && type.has(Field.LENGTH) && random.nextBoolean() ? 100_000 : count;
        Packet packet = raw.header(type);
        for (Field field : Field.values()) {
            if (type.has(field) && field != Field.CONNECTION_ID) {
                packet.set(field, mostly(plausible(type, field, length, count)));
            }
        }
        addRanges(packet, length);
        packet.withTag(type.isMessage(), 0)
                .withData(type.isRequest() && random.nextInt(4) == 0, 1)
                .resent(type.isMessage() && random.nextInt(40) == 0);
        raw.send(packet, type.has(Field.SOURCE_COUNT) ? 0 : type == PacketType.COMPARE_RTA ? 16 : count);
    }

    private void addRanges(Packet packet, long length) {
        if (packet.type().has(Field.TARGET_COUNT)) {
            long address = region.base() + region.length() - length + (random.nextInt(8) == 0 ? 8 : 0);
            packet.targets().add(mostly(address), mostly(length), mostly(region.key()));
        }
        if (packet.type().has(Field.SOURCE_COUNT)) {
            packet.sources().add(region.base(), mostly(length), region.key());
        }
    }

    private long plausible(PacketType type, Field field, long length, int count) {
        return switch (field) {
            case MESSAGE_ID -> type.isOrdered() ? nextMessageId++ : 0;
            case LENGTH, WINDOW, FIRST_WINDOW -> length;
            case SEGMENT_LENGTH -> count;
            case OFFSET, CONSUMED -> 0;
            case DATATYPE -> random.nextBoolean() ? Datatype.UINT64.code() : random.nextInt(20);
            case OPERATION -> random.nextInt(20);
            default -> random.nextInt(8);
        };
    }

    private long mostly(long plausible) {
        return random.nextInt(40) == 0 ? NUMBERS[random.nextInt(NUMBERS.length)] : plausible;
    }
}
