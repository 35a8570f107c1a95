package org.fabric.prov.efa.protocol;

import org.fabric.prov.efa.wire.Packet;

/**
 * The lengths at which one subprotocol gives way to the next.
 *
 * @param packetBytes the device's longest packet
 * @param minLongReadBytes the length from which a receiver reads a message by RDMA
 */
public record Thresholds(int packetBytes, long minLongReadBytes) {
    public static final int MAX_MEDIUM_BYTES = 64 << 10;

    /** Returns the payload that fits one request packet, whatever its headers. */
    int maxEagerBytes() {
        return packetBytes - Packet.MAX_HEADER_SIZE;
    }
}
