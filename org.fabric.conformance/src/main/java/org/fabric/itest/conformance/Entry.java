package org.fabric.itest.conformance;

import java.io.Serializable;
import java.util.stream.Stream;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.support.Entries;

/** One of the registry's entries, known by its place so that another process can find it too. */
record Entry(int index) implements Serializable {
    static Stream<Entry> all() {
        return Entries.all().mapToObj(Entry::new);
    }

    static Stream<Entry> distinct() {
        return Entries.distinct().mapToObj(Entry::new);
    }

    Info info() {
        return Entries.get(index);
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
