package org.fabric.group.collective;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The centre of a star brackets a sum just as recursive doubling does, so the two round alike. */
class ButterflyTest {
    @Test
    void foldsRepeatTheRounds() {
        for (int size = 1; size <= 70; size++) {
            Deque<String> stack = new ArrayDeque<>();
            for (int position = 0; position < size; position++) {
                stack.push(Integer.toString(position));
                for (int folds = Butterfly.foldsAfter(position, size); folds > 0; folds--) {
                    String right = stack.pop();
                    stack.push(sum(stack.pop(), right));
                }
            }
            assertThat(stack).containsExactly(after(pattern(0, size).partners.length, 0, size));
        }
    }

    /** Returns the sum that a rank has after some rounds, in all of which it is the lower of the two. */
    private static String after(int rounds, int rank, int size) {
        Butterfly pattern = pattern(rank, size);
        if (rounds > 0) {
            return sum(after(rounds - 1, rank, size), after(rounds - 1, pattern.partners[rounds - 1], size));
        }
        return IntStream.of(pattern.tree.children)
                .mapToObj(Integer::toString)
                .reduce(Integer.toString(rank), ButterflyTest::sum);
    }

    private static Butterfly pattern(int rank, int size) {
        return Butterfly.of(new Team(IntStream.range(0, size).toArray(), rank));
    }

    private static String sum(String left, String right) {
        return "(" + left + " + " + right + ")";
    }
}
