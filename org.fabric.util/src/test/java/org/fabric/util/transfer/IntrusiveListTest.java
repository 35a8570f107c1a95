package org.fabric.util.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.util.transfer.IntrusiveList.Node;
import org.junit.jupiter.api.Test;

class IntrusiveListTest {
    private final IntrusiveList<Integer> list = new IntrusiveList<>();
    private final List<Node<Integer>> nodes =
            IntStream.range(0, 8).mapToObj(Node<Integer>::new).toList();

    @Test
    void behavesAsADequeUnderRandomCalls() {
        Random random = new Random(1);
        Deque<Integer> model = new ArrayDeque<>();
        for (int step = 0; step < 10_000; step++) {
            Integer item = random.nextInt(nodes.size());
            Node<Integer> node = nodes.get(item);
            assertThat(node.isLinked()).isEqualTo(model.contains(item));
            if (random.nextInt(5) == 0) {
                assertThat(list.pollFirst()).isEqualTo(model.pollFirst());
            } else if (model.remove(item)) {
                node.unlink();
            } else if (random.nextBoolean()) {
                list.addFirst(node);
                model.addFirst(item);
            } else {
                list.addLast(node);
                model.addLast(item);
            }

            assertThat(Stream.iterate(
                            list.first(), Objects::nonNull, at -> nodes.get(at).next()))
                    .containsExactlyElementsOf(model);
            assertThat(list.last()).isEqualTo(model.peekLast());
            assertThat(list.isEmpty()).isEqualTo(model.isEmpty());
        }
    }

    @Test
    void nodeCannotBeInTwoPlaces() {
        list.addLast(nodes.get(0));

        assertThatThrownBy(() -> list.addFirst(nodes.get(0))).isInstanceOf(IllegalStateException.class);
    }
}
