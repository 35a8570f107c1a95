package org.fabric.prov.verbs.rxm.stats;

import java.util.Locale;
import java.util.function.ObjLongConsumer;

/** One endpoint's count of each {@link Statistic}. */
@SuppressWarnings("EnumOrdinal") // An EnumMap would box the counts.
public final class Statistics {
    private final long[] counts = new long[Statistic.values().length];

    /** Adds one, and returns the total. */
    public long count(Statistic statistic) {
        return ++counts[statistic.ordinal()];
    }

    public void report(ObjLongConsumer<String> sink) {
        for (Statistic statistic : Statistic.values()) {
            String name = statistic.name().toLowerCase(Locale.ROOT).replace('_', '.');
            sink.accept("rxm." + name, counts[statistic.ordinal()]);
        }
    }
}
