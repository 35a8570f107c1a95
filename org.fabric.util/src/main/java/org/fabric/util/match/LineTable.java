package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** A hash table from a source and a tag to the {@link Line} of the items that have them. Empty lines are reused. */
final class LineTable {
    private static final long GOLDEN = 0x9e3779b97f4a7c15L;

    /** Enough for any steady flow, and few enough that a flood leaves little behind. */
    private static final int MAX_SPARE_LINES = 1 << 15;

    // Peers choose the tags, and must not be able to choose collisions.
    private final long seed = ThreadLocalRandom.current().nextLong();
    private @Nullable Line[] buckets = new Line[64];
    private @Nullable Line spare;
    private int spareLines;
    private int lines;

    /** The line that was found last. Most traffic repeats its tag, and then needs no hashing. */
    private @Nullable Line recent;

    @Nullable
    Node first(@Nullable Object source, long tag) {
        Line line = find(source, tag);
        return line == null ? null : line.head;
    }

    void append(Node node, @Nullable Object source, long tag) {
        Line line = find(source, tag);
        (line == null ? open(source, tag) : line).append(node);
    }

    void trim() {
        spare = null;
        spareLines = 0;
    }

    private @Nullable Line find(@Nullable Object source, long tag) {
        Line line = recent;
        if (line != null && line.tag == tag && line.source == source) {
            return line;
        }
        line = buckets[hash(source, tag) & (buckets.length - 1)];
        while (line != null && (line.tag != tag || line.source != source)) {
            line = line.chain;
        }
        if (line != null) {
            recent = line;
        }
        return line;
    }

    private Line open(@Nullable Object source, long tag) {
        if (++lines > buckets.length / 2) {
            resize(2 * buckets.length);
        }
        Line line = spare == null ? new Line(this) : spare;
        spareLines -= spare == null ? 0 : 1;
        spare = line.chain;
        line.source = source;
        line.tag = tag;
        line.hash = hash(source, tag);
        link(line);
        return line;
    }

    private void link(Line line) {
        int bucket = line.hash & (buckets.length - 1);
        line.chain = buckets[bucket];
        buckets[bucket] = line;
    }

    void retire(Line line) {
        int bucket = line.hash & (buckets.length - 1);
        Line before = requireNonNull(buckets[bucket]);
        if (before == line) {
            buckets[bucket] = line.chain;
        } else {
            while (before.chain != line) {
                before = requireNonNull(before.chain);
            }
            before.chain = line.chain;
        }
        lines--;
        recent = null;
        line.source = null;
        if (spareLines < MAX_SPARE_LINES) {
            spareLines++;
            line.chain = spare;
            spare = line;
        } else {
            line.chain = null;
        }
        if (buckets.length > 2 * MAX_SPARE_LINES && lines < buckets.length / 16) {
            resize(buckets.length / 4);
        }
    }

    private void resize(int count) {
        @Nullable Line[] old = buckets;
        buckets = new Line[count];
        for (Line first : old) {
            Line line = first;
            while (line != null) {
                Line next = line.chain;
                link(line);
                line = next;
            }
        }
    }

    private int hash(@Nullable Object source, long tag) {
        long mixed = ((tag ^ seed) + (source == null ? 0 : System.identityHashCode(source) * GOLDEN)) * GOLDEN;
        return (int) (((mixed ^ (mixed >>> 32)) * GOLDEN) >>> 32);
    }
}
