package org.fabric.api;

import java.util.Collection;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/** Defensive copies for the value types. */
final class Sets {
    private Sets() {}

    static <E extends Enum<E>> Set<E> copy(Class<E> type, Collection<E> members) {
        Set<E> copy = EnumSet.noneOf(type);
        copy.addAll(members);
        return Collections.unmodifiableSet(copy);
    }
}
