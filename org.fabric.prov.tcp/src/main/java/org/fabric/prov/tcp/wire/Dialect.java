package org.fabric.prov.tcp.wire;

/** The variant of the protocol that the two ends of a connection have agreed on. */
public enum Dialect {
    /** libfabric's protocol for connected endpoints, in which every message is sent at once. */
    PLAIN(0),

    /** libfabric's protocol for unconnected endpoints, in which a long tagged message waits for its receive. */
    RENDEZVOUS(254),

    /** Our extension, which adds atomics, credit, refused accesses, and transfers that can be cut short. */
    EXTENDED(4 * Limits.TRANSMIT_QUEUE_SIZE);

    private static final int CHUNK_SIZE = 1 << 20;

    private final int maxRendezvous;

    Dialect(int maxRendezvous) {
        this.maxRendezvous = maxRendezvous;
    }

    /** Returns the dialect to speak with a peer, given its handshake and whether it knows libfabric's rendezvous. */
    public static Dialect of(Handshake peer, boolean rendezvous) {
        return peer.extended() ? EXTENDED : rendezvous ? RENDEZVOUS : PLAIN;
    }

    public boolean isExtended() {
        return this == EXTENDED;
    }

    /** Returns how many messages of one sender may wait for their receives. It is also the highest rendezvous id. */
    public int maxRendezvous() {
        return maxRendezvous;
    }

    /** Returns whether a message stays with its sender until a receive asks for it. */
    public boolean usesRendezvous(boolean tagged, long length) {
        return length > Limits.MAX_EAGER && (this == EXTENDED || (tagged && this == RENDEZVOUS));
    }

    /** Returns the bytes of a payload between two {@link Opcode#CHUNK_END} frames. libfabric has no such frames. */
    public long chunkSize() {
        return this == EXTENDED ? CHUNK_SIZE : Long.MAX_VALUE;
    }
}
