package org.fabric.prov.tcp;

/** What the two ends of a connection have agreed to speak. */
enum Dialect {
    /** libfabric's protocol for connected endpoints. */
    PLAIN(0),
    /** libfabric's protocol for unconnected endpoints, in which a large tagged message may wait with its sender. */
    RENDEZVOUS(254),
    /** Ours, which adds atomics, credits, refusals, and transfers that can be cut short. */
    EXTENDED(4 * TcpOffers.TRANSMIT_QUEUE_SIZE);

    /** How many messages may wait with one sender. */
    final int tickets;

    Dialect(int tickets) {
        this.tickets = tickets;
    }

    static Dialect of(Greeting peer, boolean rendezvous) {
        return peer.extended ? EXTENDED : rendezvous ? RENDEZVOUS : PLAIN;
    }
}
