package org.fabric.prov.efa.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class IntIndexTest {
    @Test
    void agreesWithAMapAsEntriesComeMoveAndGo() {
        Random random = new Random(1);
        IntIndex<Integer> index = new IntIndex<>();
        List<IntIndex.Entry<Integer>> entries =
                IntStream.range(0, 200).boxed().map(IntIndex.Entry::new).toList();
        Map<Integer, Integer> keyOfItem = new HashMap<>();
        for (int step = 0; step < 20_000; step++) {
            int item = random.nextInt(entries.size());
            if (random.nextInt(3) == 0) {
                index.remove(entries.get(item));
                keyOfItem.remove(item);
            } else {
                keyOfItem.put(item, anyKey(random));
                index.put(keyOfItem.get(item), entries.get(item));
            }
            int key = anyKey(random);
            assertThat(keyOfItem.get(index.get(key))).isEqualTo(keyOfItem.containsValue(key) ? key : null);
        }
    }

    /** Keys may be negative, repeat, and share their buckets. */
    private static int anyKey(Random random) {
        return (random.nextInt(200) - 100) * 16;
    }
}
