package org.fabric.prov.shm;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * The first packet on a socket, which comes with the segment's file.
 *
 * <pre>
 *  0 the sender's card (16 bytes)          16 the incarnation that it means to reach
 * 24 where it has mapped the segment       32 the cookie that it has put there
 * 40 its address as text, to the end
 * </pre>
 */
record Hello(long incarnation, long target, long segmentAddress, long cookie, Address sender) {
    private static final int ADDRESS = Card.SIZE + 3 * Long.BYTES;

    /**
     * Reads a packet from a stranger.
     *
     * @throws FabricException if it is not a hello of this version
     */
    static Hello parse(byte[] packet) {
        Card card = Card.parse(packet);
        if (card != null && card.version() != Segment.VERSION) {
            throw new FabricException(ErrorCode.PROTOCOL_ERROR, Card.mismatch("the sender", card.version()));
        }
        if (card == null || card.incarnation() == 0 || packet.length <= ADDRESS) {
            throw new FabricException(
                    ErrorCode.PROTOCOL_ERROR, "its first packet, of " + packet.length + " bytes, is not a hello");
        }
        ByteBuffer fields =
                ByteBuffer.wrap(packet).order(ByteOrder.LITTLE_ENDIAN).position(Card.SIZE);
        Address sender = Address.parse(new String(packet, ADDRESS, packet.length - ADDRESS, StandardCharsets.US_ASCII));
        return new Hello(card.incarnation(), fields.getLong(), fields.getLong(), fields.getLong(), sender);
    }

    byte[] toBytes() {
        byte[] text = sender.toString().getBytes(StandardCharsets.US_ASCII);
        byte[] packet = new byte[ADDRESS + text.length];
        ByteBuffer.wrap(packet)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(new Card(Segment.VERSION, incarnation).toBytes())
                .putLong(target)
                .putLong(segmentAddress)
                .putLong(cookie)
                .put(text);
        return packet;
    }
}
