package org.fabric.api;

import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * An open endpoint at one moment. It holds only values, so it keeps neither the endpoint nor its provider alive.
 *
 * @param info the entry that the endpoint was opened with
 * @param address its address
 * @param peer the other end, if it is a connected endpoint
 * @param statistics its {@linkplain Endpoint#statistics() numbers} and those of its domain, sorted by name
 */
public record EndpointSnapshot(Info info, Address address, Optional<Address> peer, Map<String, Long> statistics) {
    /** Copies the statistics. */
    public EndpointSnapshot {
        statistics = Collections.unmodifiableMap(new TreeMap<>(statistics));
    }
}
