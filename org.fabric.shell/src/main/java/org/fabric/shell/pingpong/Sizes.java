package org.fabric.shell.pingpong;

import java.util.List;
import java.util.stream.IntStream;
import org.fabric.shell.tool.Values;
import org.jspecify.annotations.Nullable;

/**
 * The message sizes of a run. Nothing is negotiated, so they must be exactly those of the C tool.
 *
 * @param required the size that the endpoint must allow; larger ones are dropped if it does not
 */
record Sizes(List<Integer> ascending, int required) {
    private static final List<Integer> DEFAULT = List.of(64, 256, 1024, 4096, 65_536, 1_048_576);
    private static final int LARGEST_POWER = 22;

    /** Parses the value of {@code -S}. */
    static Sizes parse(@Nullable String text) {
        if (text == null) {
            return new Sizes(DEFAULT, 0);
        }
        if (text.equalsIgnoreCase("all")) {
            IntStream all = IntStream.rangeClosed(0, LARGEST_POWER)
                    .flatMap(power -> power == 0 ? IntStream.of(0, 1) : IntStream.of(1 << power, 3 << (power - 1)));
            return new Sizes(all.boxed().toList(), 0);
        }
        int size = Values.size("-S", text, 0, Integer.MAX_VALUE);
        return new Sizes(List.of(size), size);
    }

    List<Integer> upTo(long limit) {
        return ascending.stream().filter(size -> size <= limit).toList();
    }
}
