package org.fabric.core.async.receive;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PatternIndexTest {
    private final PatternIndex<Integer> index = new PatternIndex<>(Integer::compare);

    @Test
    void itFindsWhatAScanFinds() {
        SplittableRandom random = new SplittableRandom(1);
        Map<Integer, TagPattern> model = new TreeMap<>();
        for (int step = 0; step < 3000; step++) {
            int element = random.nextInt(40);
            if (model.remove(element) == null) {
                model.put(element, pattern(random));
                index.add(element, model.get(element));
            } else {
                index.remove(element);
            }
            TagPattern query = pattern(random);
            List<Integer> expected = model.keySet().stream()
                    .filter(key -> query.overlaps(model.get(key)))
                    .toList();
            assertThat(index.overlapping(query)).isEqualTo(expected);
            assertThat(index.first(query, key -> key % 2 == 1))
                    .isEqualTo(expected.stream().filter(key -> key % 2 == 1).findFirst());
        }
    }

    @Test
    void aSearchStopsAtTheFirstThatPasses() {
        for (int element = 0; element < 1000; element++) {
            index.add(element, new TagPattern(null, element % 2, 0));
        }
        AtomicInteger tests = new AtomicInteger();
        assertThat(index.first(new TagPattern(null, 1, 0), element -> tests.incrementAndGet() > 0))
                .contains(1);
        assertThat(tests).hasValue(1);
    }

    private static TagPattern pattern(SplittableRandom random) {
        return new TagPattern(null, random.nextInt(16), random.nextBoolean() ? 0 : random.nextInt(16));
    }
}
