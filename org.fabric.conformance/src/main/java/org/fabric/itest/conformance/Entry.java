package org.fabric.itest.conformance;

import java.io.Serializable;
import java.util.stream.Stream;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.support.Entries;

/**
 * One of the registry's entries, known by its place so that another process can find it too.
 *
 * @param onDevice whether its nodes have device memory in place of the host's direct and allocated memory
 */
record Entry(int index, boolean onDevice) implements Serializable {
    Entry(int index) {
        this(index, Entries.WITH_DEVICES);
    }

    static Stream<Entry> all() {
        return Entries.all().mapToObj(Entry::new);
    }

    static Stream<Entry> distinct() {
        return Entries.distinct().mapToObj(Entry::new);
    }

    Info info() {
        return Entries.get(index);
    }

    /** Returns it as one side of a pair uses it. */
    Entry at(boolean near, DeviceEnds ends) {
        return new Entry(index, onDevice && ends.includes(near));
    }

    /** Returns hints that select this entry. */
    Hints.Builder hints() {
        Info info = info();
        return Entries.hints()
                .provider(info.provider())
                .fabricName(info.fabricName())
                .domainName(info.domainName())
                .endpointType(info.endpointType())
                .addressFormat(info.addressFormat());
    }
}
