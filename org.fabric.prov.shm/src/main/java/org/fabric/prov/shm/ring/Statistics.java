package org.fabric.prov.shm.ring;

import java.util.function.ObjLongConsumer;

/** Which paths the traffic of one endpoint took. An open channel keeps its busiest numbers itself, close at hand. */
@SuppressWarnings("EnumOrdinal") // An array allocates nothing, where a map would box.
public final class Statistics {
    private final long[] counts = new long[Statistic.values().length];

    public void add(Statistic statistic, long amount) {
        counts[statistic.ordinal()] += amount;
    }

    public Statistics copy() {
        Statistics copy = new Statistics();
        System.arraycopy(counts, 0, copy.counts, 0, counts.length);
        return copy;
    }

    public void report(ObjLongConsumer<String> sink) {
        for (Statistic statistic : Statistic.values()) {
            sink.accept(statistic.label, counts[statistic.ordinal()]);
        }
    }
}
