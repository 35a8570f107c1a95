package org.fabric.prov.shm.ring;

/** What shm counts for an endpoint. The manual says what each name means. */
public enum Statistic {
    SENT_EAGER("shm.sent.eager"),
    SENT_RENDEZVOUS("shm.sent.rendezvous"),
    RECEIVED_EAGER("shm.received.eager"),
    RECEIVED_DIRECT("shm.received.direct"),
    RECEIVED_MAPPED("shm.received.mapped"),
    RECEIVED_STREAMED("shm.received.streamed"),
    RECEIVED_PIGGYBACKED("shm.received.piggybacked"),
    BYTES_SENT("shm.bytes.sent"),
    BYTES_RECEIVED("shm.bytes.received"),
    COPIES_BOUNCED("shm.copies.bounced"),
    COPIES_LIBC("shm.copies.libc"),
    COPIES_STAGED("shm.copies.staged"),
    DIRECT_FALLBACKS("shm.direct.fallbacks"),
    DOORBELLS("shm.doorbells"),
    CHANNELS("shm.channels"),
    HANDOVERS("shm.handovers");

    final String label;

    Statistic(String label) {
        this.label = label;
    }
}
