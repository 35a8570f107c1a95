package org.fabric.util.mesh;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.util.endpoint.Source;
import org.jspecify.annotations.Nullable;

/**
 * What one path keeps for each source. Several sources have the same address if an endpoint calls this one at several of
 * its addresses.
 *
 * @param <T> what is kept
 */
final class PeerTable<T> {
    private final Map<Source, T> bySource = new HashMap<>();
    private final Map<Address, List<T>> byAddress = new HashMap<>();

    @Nullable
    T find(Source source) {
        return bySource.get(source);
    }

    /** Returns a snapshot of what is kept for the sources at an address, the oldest first. */
    List<T> at(Address address) {
        return byAddress.getOrDefault(address, List.of());
    }

    Collection<T> values() {
        return bySource.values();
    }

    void add(Source source, T value) {
        bySource.put(source, value);
        byAddress.put(
                source.address(),
                Stream.concat(at(source.address()).stream(), Stream.of(value)).toList());
    }

    /** Returns false if that is not what it keeps for the source. */
    boolean remove(Source source, Object value) {
        if (!bySource.remove(source, value)) {
            return false;
        }
        List<T> rest = at(source.address()).stream()
                .filter(other -> !value.equals(other))
                .toList();
        byAddress.compute(source.address(), (address, all) -> rest.isEmpty() ? null : rest);
        return true;
    }
}
