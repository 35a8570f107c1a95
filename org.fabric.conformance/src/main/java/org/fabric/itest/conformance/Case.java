package org.fabric.itest.conformance;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Info;
import org.fabric.api.Ordering;
import org.fabric.itest.support.Scale;

/**
 * One run of a {@link Conformance} test on an entry.
 *
 * @param choices a constant for each enum parameter, and a {@link Pair.Placement} for a pair, in their order
 * @param needs the capabilities that the run covers
 */
record Case(List<Object> choices, Set<Capability> needs) {
    /** Returns the runs of a test that an entry chooses; this is the only place where a test is left out. */
    static List<Case> of(Method test, Info entry) {
        List<Conformance> demands = Stream.of(test, test.getDeclaringClass())
                .map(element -> element.getAnnotation(Conformance.class))
                .filter(Objects::nonNull)
                .toList();
        List<EndpointType> types =
                demands.stream().flatMap(demand -> Stream.of(demand.on())).toList();
        boolean suits =
                (types.isEmpty() ? List.of(EndpointType.RDM, EndpointType.MSG) : types).contains(entry.endpointType())
                        && demands.stream()
                                .flatMap(demand -> Stream.of(demand.given()))
                                .allMatch(trait -> trait.holdsFor(entry));
        if (!suits) {
            return List.of();
        }
        Set<Capability> needs =
                demands.stream().flatMap(demand -> Stream.of(demand.needs())).collect(Collectors.toSet());
        Stream<Case> cases = Stream.of(new Case(List.of(), needs));
        for (Class<?> type : test.getParameterTypes()) {
            if (isChosen(type)) {
                cases = cases.flatMap(partial -> choices(type, entry).map(choice -> partial.with(choice, entry)));
            }
        }
        // A test of device memory itself says which ends it wants.
        if (entry.caps().contains(Capability.HMEM)
                && !needs.contains(Capability.HMEM)
                && List.of(test.getParameterTypes()).contains(Pair.class)) {
            cases = cases.flatMap(partial -> Stream.of(DeviceEnds.values()).map(ends -> partial.with(ends, entry)));
        }
        List<Case> all =
                cases.filter(run -> entry.caps().containsAll(run.needs)).toList();
        return Scale.isReduced() ? sample(all, test) : all;
    }

    /** Keeps every constant and every capability in some run, but not in every combination. */
    private static List<Case> sample(List<Case> all, Method test) {
        List<Case> shuffled = new ArrayList<>(all);
        Collections.shuffle(shuffled, new Random(test.getName().hashCode() + Long.getLong("fabric.seed", 1)));
        Set<Object> seen = new HashSet<>();
        if (Scale.isBrief()) {
            // Only a further capability is then worth another run.
            all.forEach(run -> seen.addAll(run.choices));
        }
        List<Case> kept = new ArrayList<>();
        while (!shuffled.isEmpty()) {
            Case best = Collections.max(shuffled, Comparator.comparingLong(run -> run.news(seen)));
            if (best.news(seen) == 0 && !kept.isEmpty()) {
                break;
            }
            shuffled.remove(best);
            kept.add(best);
            seen.addAll(best.choices);
            seen.addAll(best.needs);
        }
        return kept;
    }

    private long news(Set<Object> seen) {
        return Stream.concat(choices.stream(), needs.stream())
                .filter(item -> !seen.contains(item))
                .count();
    }

    static boolean isChosen(Class<?> parameter) {
        return parameter.isEnum() || parameter == Pair.class;
    }

    private static Stream<?> choices(Class<?> parameter, Info entry) {
        if (parameter == Pair.class) {
            return Pair.Placement.of(entry);
        }
        return parameter == Ordering.class ? entry.orderings().stream() : Stream.of(parameter.getEnumConstants());
    }

    private Case with(Object choice, Info entry) {
        Set<Capability> adjusted = new HashSet<>(needs);
        if (choice instanceof Variant variant) {
            variant.adjust(adjusted, entry);
        }
        return new Case(Stream.concat(choices.stream(), Stream.of(choice)).toList(), adjusted);
    }

    DeviceEnds deviceEnds() {
        return choices.stream().anyMatch(DeviceEnds.class::isInstance) ? choice(DeviceEnds.class) : DeviceEnds.BOTH;
    }

    <T> T choice(Class<T> type) {
        return choices.stream()
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst()
                .orElseThrow();
    }
}
