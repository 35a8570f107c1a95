package org.fabric.itest.faults;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Info;
import org.fabric.itest.support.Entries;

/** One of the registry's entries and the settings to open it with, in a form that a child can be given. */
public record Entry(int index, Map<String, String> settings) implements Serializable {
    private static final Set<Capability> NEEDED =
            Set.of(Capability.TAGGED, Capability.SEND, Capability.RECV, Capability.DIRECTED_RECV);

    /** Returns the reliable entries whose messages can carry a number, and whose receives can wait for one peer. */
    static Stream<Entry> all() {
        return Entries.distinct()
                .mapToObj(index -> new Entry(index, Map.of()))
                .filter(entry -> entry.isConnected()
                        ? entry.info().remoteDataSize() >= Integer.BYTES
                        : entry.info().endpointType() == EndpointType.RDM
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
        return Entries.get(index);
    }

    boolean isConnected() {
        return info().endpointType() == EndpointType.MSG;
    }

    public Station open() {
        return open(info(), Station.CAPACITY);
    }

    Station openAt(Address address) {
        return open(info().toBuilder().source(address).build(), Station.CAPACITY);
    }

    Station open(Info info, int capacity) {
        return Troupe.keep(Station.open(Entries.openFabric(info(), settings), info, capacity));
    }

    @Override
    public String toString() {
        return info().toString();
    }
}
