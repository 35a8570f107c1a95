package org.fabric.util.endpoint.source;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.jspecify.annotations.Nullable;

/** The live sources that are {@linkplain SourceState#isSecondary() secondary}, by their addresses. */
final class SecondarySources {
    private final Map<Address, List<SourceState>> byAddress = new HashMap<>();

    void add(SourceState source) {
        source.secondary = true;
        byAddress.computeIfAbsent(source.address(), key -> new ArrayList<>(1)).add(source);
    }

    void remove(SourceState source) {
        source.secondary = false;
        byAddress.computeIfPresent(
                source.address(), (key, sources) -> sources.remove(source) && sources.isEmpty() ? null : sources);
    }

    @Nullable
    SourceState oldestAt(Address address) {
        List<SourceState> sources = byAddress.get(address);
        return sources == null ? null : sources.get(0);
    }

    Stream<SourceState> stream() {
        return byAddress.values().stream().flatMap(List::stream);
    }
}
