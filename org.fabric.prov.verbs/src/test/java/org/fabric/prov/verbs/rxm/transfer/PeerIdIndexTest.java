package org.fabric.prov.verbs.rxm.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PeerIdIndexTest {
    /** The ids are multiples of a large power of two as often as not, so that chains grow long. */
    @Test
    void behavesAsAMapUnderRandomCalls() {
        Random random = new Random(1);
        PeerIdIndex<Integer> index = new PeerIdIndex<>();
        List<PeerIdIndex.Entry<Integer>> entries =
                IntStream.range(0, 50).mapToObj(PeerIdIndex.Entry<Integer>::new).toList();
        Map<Long, Integer> model = new HashMap<>();
        for (int step = 0; step < 20_000; step++) {
            int item = random.nextInt(entries.size());
            long id = (long) random.nextInt(60) << (random.nextBoolean() ? 0 : 32);
            assertThat(index.find(id)).isEqualTo(model.get(id));

            model.values().remove(item);
            if (model.putIfAbsent(id, item) == null) {
                index.put(entries.get(item), id);
            } else {
                index.remove(entries.get(item));
            }
        }
    }
}
