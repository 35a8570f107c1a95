package org.fabric.prov.efa.stats;

import java.util.function.ObjLongConsumer;

/** The counters of one endpoint. */
@SuppressWarnings("EnumOrdinal") // An EnumMap would box the counts.
public final class Statistics {
    private final long[] counts = new long[Statistic.values().length];
    private long drained;

    /** Adds one, and returns the total. */
    public long count(Statistic statistic) {
        return ++counts[statistic.ordinal()];
    }

    /** Notes a sign that a peer is taking what this endpoint has accepted. A close waits while such signs come. */
    public void countDrained() {
        drained++;
    }

    public long drained() {
        return drained;
    }

    public void report(ObjLongConsumer<String> sink) {
        for (Statistic statistic : Statistic.values()) {
            sink.accept(statistic.label(), counts[statistic.ordinal()]);
        }
    }
}
