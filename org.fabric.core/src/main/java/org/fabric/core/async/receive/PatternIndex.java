package org.fabric.core.async.receive;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Elements under tag patterns, hashed by ignore mask and then by tag. A search for an exact tag takes one look-up for each
 * distinct mask, however many other tags there are.
 *
 * @param <E> the elements
 */
final class PatternIndex<E> {
    private final Comparator<E> order;
    private final Map<E, TagPattern> patterns = new LinkedHashMap<>();
    private final Map<Long, Map<Long, Set<E>>> byMaskAndTag = new HashMap<>();

    /** Takes the order of results. It must tell all elements apart, and not change for one that is in the index. */
    PatternIndex(Comparator<E> order) {
        this.order = order;
    }

    boolean isEmpty() {
        return patterns.isEmpty();
    }

    /** Returns a view of all elements, in the order in which they were added. */
    Set<E> all() {
        return patterns.keySet();
    }

    void add(E element, TagPattern pattern) {
        if (patterns.putIfAbsent(element, pattern) == null) {
            byMaskAndTag
                    .computeIfAbsent(pattern.ignore(), mask -> new HashMap<>())
                    .computeIfAbsent(pattern.tag() | pattern.ignore(), tag -> new TreeSet<>(order))
                    .add(element);
        }
    }

    void remove(E element) {
        TagPattern pattern = isEmpty() ? null : patterns.remove(element);
        if (pattern == null) {
            return;
        }
        Map<Long, Set<E>> byTag = requireNonNull(byMaskAndTag.get(pattern.ignore()));
        byTag.computeIfPresent(
                pattern.tag() | pattern.ignore(), (tag, same) -> same.remove(element) && same.isEmpty() ? null : same);
        if (byTag.isEmpty()) {
            byMaskAndTag.remove(pattern.ignore());
        }
    }

    /** Returns, in order, the elements whose patterns overlap one. */
    List<E> overlapping(TagPattern pattern) {
        return buckets(pattern)
                .flatMap(Collection::stream)
                .filter(element -> overlaps(element, pattern))
                .sorted(order)
                .toList();
    }

    /** Returns the first of the {@link #overlapping} elements that passes a test. */
    Optional<E> first(TagPattern pattern, Predicate<E> test) {
        return buckets(pattern)
                .map(bucket -> bucket.stream()
                        .filter(element -> overlaps(element, pattern) && test.test(element))
                        .findFirst())
                .flatMap(Optional::stream)
                .min(order);
    }

    /** Under a mask that ignores at least what the pattern does, only one tag can overlap it. */
    private Stream<Set<E>> buckets(TagPattern pattern) {
        return byMaskAndTag.entrySet().stream()
                .flatMap(group -> (pattern.ignore() & ~group.getKey()) == 0
                        ? Stream.ofNullable(group.getValue().get(pattern.tag() | group.getKey()))
                        : group.getValue().values().stream());
    }

    private boolean overlaps(E element, TagPattern pattern) {
        return pattern.overlaps(requireNonNull(patterns.get(element)));
    }
}
