package org.fabric.itest.support;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.Fabric;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/** What the class path's providers offer. Every process finds the same list, so an index names an entry. */
public final class Entries {
    public static final FabricRegistry REGISTRY = FabricRegistry.load();

    /** Whether the entries are those with {@code FI_HMEM}, and tests use device memory: {@code fabric.device=true}. */
    public static final boolean WITH_DEVICES = Boolean.getBoolean("fabric.device");

    private static final String LOADED = "loaded";
    private static final List<Info> OFFERED = REGISTRY.find(hints().build()).stream()
            .filter(entry -> !WITH_DEVICES || entry.caps().contains(Capability.HMEM))
            .toList();

    private Entries() {}

    /** In a child: loads the providers, which is most of its start, and tells {@link #awaitLoading}. */
    public static void reportLoaded() {
        Parent.send(LOADED);
    }

    /** Waits for a child, so that no other wait has to allow for its start. The test's own time limit applies. */
    public static ChildJvm awaitLoading(ChildJvm child) throws InterruptedException {
        try {
            assertEquals(LOADED, child.receive(Duration.ofDays(1)));
            return child;
        } catch (AssertionError | InterruptedException e) {
            child.close();
            throw e;
        }
    }

    /** Returns hints that every entry to test fits, with all its capabilities. */
    public static Hints.Builder hints() {
        return Hints.builder().preferredCaps(WITH_DEVICES ? Set.of(Capability.HMEM) : Set.of());
    }

    public static Info get(int index) {
        return OFFERED.get(index);
    }

    /**
     * Returns the entries to test: those of the types that {@code fabric.type} lists, or of all. One with an IP address
     * must be on loopback, unless {@code fabric.network=true}.
     */
    public static IntStream all() {
        String types = System.getProperty("fabric.type", "rdm,msg,dgram").toUpperCase(Locale.ROOT);
        return IntStream.range(0, OFFERED.size())
                .filter(index -> List.of(types.split(","))
                        .contains(get(index).endpointType().name()))
                .filter(index -> Boolean.getBoolean("fabric.network") || !isOnAnIpNetwork(get(index)));
    }

    /** Returns the first of those that differ only in their device or their address format. */
    public static IntStream distinct() {
        Set<List<Object>> kinds = new HashSet<>();
        return all().filter(index -> kinds.add(kind(get(index))));
    }

    /** A fabric keeps the settings that it was opened with, so the properties are needed only for this call. */
    public static synchronized Fabric openFabric(Info info, Map<String, String> settings) {
        Map<String, String> before = new HashMap<>();
        settings.forEach((name, value) -> before.put(name, System.setProperty(name, value)));
        try {
            return REGISTRY.openFabric(info);
        } finally {
            before.forEach((name, value) -> System.getProperties().compute(name, (key, ours) -> value));
        }
    }

    private static boolean isOnAnIpNetwork(Info info) {
        String source = info.source().map(Address::toString).orElse("");
        return info.addressFormat().name().startsWith("SOCKADDR") && !source.matches(".*://(127\\.|\\[(0:){7}1]).*");
    }

    private static List<Object> kind(Info info) {
        return List.of(info.provider(), info.endpointType(), info.protocol(), info.caps());
    }
}
