package org.fabric.itest.conformance;

import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/** One of the registry's entries, known by its place so that another process can find it too. */
record Entry(int index) implements Serializable {
    static final FabricRegistry REGISTRY = FabricRegistry.load();

    private static final List<Info> OFFERED = REGISTRY.find(Hints.any());

    static Stream<Entry> all() {
        return IntStream.range(0, OFFERED.size()).mapToObj(Entry::new);
    }

    Info info() {
        return OFFERED.get(index);
    }

    /** Returns hints that select this entry. */
    Hints.Builder hints() {
        Info info = info();
        return Hints.builder()
                .provider(info.provider())
                .fabricName(info.fabricName())
                .domainName(info.domainName())
                .endpointType(info.endpointType())
                .addressFormat(info.addressFormat());
    }
}
