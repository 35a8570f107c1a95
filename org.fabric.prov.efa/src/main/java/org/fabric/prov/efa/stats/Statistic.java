package org.fabric.prov.efa.stats;

import java.util.Locale;

/** What an endpoint counts. {@code SENT_EAGER} is reported as {@code efa.sent.eager}. */
public enum Statistic {
    SENT_EAGER,
    SENT_MEDIUM,
    SENT_LONGCTS,
    SENT_LONGREAD,
    RECEIVED_EAGER,
    RECEIVED_MEDIUM,
    RECEIVED_LONGCTS,
    RECEIVED_LONGREAD,
    READ_DEVICE,
    READ_EMULATED,
    WRITE_DEVICE,
    WRITE_EMULATED,
    ATOMICS,
    SERVED_READS,
    SERVED_WRITES,
    SERVED_ATOMICS,
    SERVED_DENIALS,
    RUNTS,
    NACKS_SENT,
    NACKS_RECEIVED,
    RDMA_REQUESTS,
    REGISTRATION_FALLBACKS,
    PACKETS_SENT,
    PACKETS_RECEIVED,
    PACKETS_DROPPED,
    RETRIES,
    REORDERED,
    PROBES,
    PEERS_FAILED,
    ROUTES_DEVICE;

    String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '.');
    }
}
