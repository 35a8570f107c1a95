package org.fabric.core.async;

import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Receives, each under a pattern. One with an exact tag finds those that overlap it without visiting other tags. */
final class PatternIndex {
    private final Map<Receive, Pattern> all = new LinkedHashMap<>();
    private final Map<Long, Set<Receive>> byTag = new HashMap<>();
    private final Set<Receive> masked = new LinkedHashSet<>();

    boolean isEmpty() {
        return all.isEmpty();
    }

    int size() {
        return all.size();
    }

    void add(Receive receive, Pattern pattern) {
        if (all.putIfAbsent(receive, pattern) == null) {
            (pattern.ignore() == 0 ? byTag.computeIfAbsent(pattern.tag(), tag -> new LinkedHashSet<>()) : masked)
                    .add(receive);
        }
    }

    void remove(Receive receive) {
        Pattern pattern = all.remove(receive);
        if (pattern != null && !masked.remove(receive)) {
            byTag.computeIfPresent(pattern.tag(), (tag, same) -> same.remove(receive) && same.isEmpty() ? null : same);
        }
    }

    /** Returns all, in the order in which they were added. */
    Stream<Receive> stream() {
        return all.keySet().stream();
    }

    /** Returns those whose patterns overlap one, in the order in which they began. */
    List<Receive> overlapping(Pattern pattern) {
        Stream<Receive> candidates = pattern.ignore() == 0
                ? Stream.concat(byTag.getOrDefault(pattern.tag(), Set.of()).stream(), masked.stream())
                : stream();
        return candidates
                .filter(receive -> pattern.overlaps(all.getOrDefault(receive, pattern)))
                .sorted(Comparator.comparingLong(receive -> receive.order))
                .toList();
    }
}
