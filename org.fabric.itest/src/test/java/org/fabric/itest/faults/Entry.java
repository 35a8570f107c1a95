package org.fabric.itest.faults;

import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Fabric;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/** One of the registry's entries and the settings to open it with, in a form that a child can be given. */
public record Entry(int index, Map<String, String> settings) implements Serializable {
    private static final Set<Capability> NEEDED =
            Set.of(Capability.TAGGED, Capability.SEND, Capability.RECV, Capability.DIRECTED_RECV);

    /** Returns the reliable entries that can send and receive tagged messages, and name their source. */
    static Stream<Entry> all() {
        return IntStream.range(0, Offered.ENTRIES.size())
                .mapToObj(index -> new Entry(index, Map.of()))
                .filter(entry -> entry.info().endpointType() == EndpointType.RDM
                        && entry.info().caps().containsAll(NEEDED));
    }

    public static Entry shm() {
        return all().filter(entry -> entry.info().provider().equals("shm"))
                .findFirst()
                .orElseThrow();
    }

    Entry with(String setting, Object value) {
        Map<String, String> more = new HashMap<>(settings);
        more.put(setting, value.toString());
        return new Entry(index, more);
    }

    Info info() {
        return Offered.ENTRIES.get(index);
    }

    public Station open() {
        return open(info(), Station.CAPACITY);
    }

    Station openAt(Address address) {
        return open(info().toBuilder().source(address).build(), Station.CAPACITY);
    }

    Station open(Info info, int capacity) {
        return Station.open(openFabric(), info, capacity);
    }

    @Override
    public String toString() {
        return info().provider() + " " + info().domainName();
    }

    /** A fabric keeps the settings that it was opened with, so the properties are needed only for this call. */
    private Fabric openFabric() {
        synchronized (Entry.class) {
            Map<String, String> before = new HashMap<>();
            settings.forEach((name, value) -> before.put(name, System.setProperty(name, value)));
            try {
                return Offered.REGISTRY.openFabric(info());
            } finally {
                before.forEach((name, value) -> System.getProperties().compute(name, (key, ours) -> value));
            }
        }
    }

    private static final class Offered {
        static final FabricRegistry REGISTRY = FabricRegistry.load();
        static final List<Info> ENTRIES = REGISTRY.find(Hints.any());
    }
}
