package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.fabric.api.AddressFormat;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.params.provider.Arguments;

/** Starts a test's children and opens its stations, and ends them all when the test ends. */
final class Stage implements AfterEachCallback {
    private final Children children = new Children();
    private final Queue<Station> stations = new ConcurrentLinkedQueue<>();

    /** The arguments of a test that is marked {@link ForEachEntry}. */
    static Stream<Arguments> cases(TestInfo test) {
        ForEachEntry needs = test.getTestMethod().orElseThrow().getAnnotation(ForEachEntry.class);
        List<Entry> entries = Entry.all()
                .filter(entry -> List.of(needs.on()).contains(entry.info().endpointType()))
                .filter(entry -> !needs.choosingAddresses() || entry.info().addressFormat() != AddressFormat.EFA)
                .toList();
        Stream<List<Object>> cases = sample(entries, test).map(List::of);
        Class<?>[] types = test.getTestMethod().orElseThrow().getParameterTypes();
        for (Class<?> type : List.of(types).subList(1, types.length)) {
            cases = cases.flatMap(head -> constants(type, (Entry) head.get(0))
                    .map(constant ->
                            Stream.concat(head.stream(), Stream.of(constant)).toList()));
        }
        return cases.map(values -> Arguments.of(values.toArray()));
    }

    /** A brief run takes one, which differs from test to test. */
    private static Stream<Entry> sample(List<Entry> entries, TestInfo test) {
        int pick = test.getTestMethod().orElseThrow().getName().hashCode() + (int) Soak.SEED;
        return Scale.isBrief() && entries.size() > 1
                ? Stream.of(entries.get(Math.floorMod(pick, entries.size())))
                : entries.stream();
    }

    /** A reduced scale takes one, which differs from entry to entry. */
    private static Stream<?> constants(Class<?> type, Entry entry) {
        Object[] all = type.getEnumConstants();
        return Scale.isReduced()
                ? Stream.of(all[Math.floorMod(Soak.SEED + entry.index(), all.length)])
                : Stream.of(all);
    }

    static void succeeds(ChildJvm child) throws InterruptedException {
        if (Troupe.isPlaying(child)) {
            Troupe.release(child);
        } else {
            assertThat(child.awaitExit()).as(child::output).isZero();
        }
    }

    ChildJvm.Builder child() {
        return children.running(Script.Runner.class);
    }

    /** Starts a script in a child, which may have run others. */
    ChildJvm start(Script script) throws IOException, InterruptedException {
        return Troupe.cast(script);
    }

    Station open(Entry entry) {
        return keep(entry.open());
    }

    Station keep(Station station) {
        stations.add(station);
        return station;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        children.afterEach(context);
        Troupe.dismiss(context.getExecutionException().isPresent());
        stations.forEach(Station::close);
    }
}
