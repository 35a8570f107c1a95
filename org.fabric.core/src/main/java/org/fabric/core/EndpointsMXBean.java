package org.fabric.core;

import java.util.Map;

/** What {@code fi_stat} prints, for JMX. Its values map to open types, so a client needs no class of ours. */
public interface EndpointsMXBean {
    /** Returns the number of open endpoints. */
    int getCount();

    /** Returns the statistics of each open endpoint, under its provider, domain, type, address and peer. */
    Map<String, Map<String, Long>> getStatistics();
}
