package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** A hash table from a source and a tag to the {@link Line} of the nodes that have them. */
final class LineTable {
    private static final long GOLDEN = 0x9e3779b97f4a7c15L;

    /** Enough for a full receive queue of distinct tags, and few enough that a flood leaves only a megabyte behind. */
    private static final int KEPT_BUCKETS = 1 << 18;

    /** Buckets for each line, at least. A collision costs a cache miss, and a bucket four bytes. */
    private static final int SPREAD = 4;

    // Peers choose the tags, and must not be able to choose collisions.
    private final long seed = ThreadLocalRandom.current().nextLong();
    private @Nullable Node[] buckets = new Node[64];
    private int lines;

    @Nullable
    Node first(@Nullable Object source, long tag) {
        return first(hash(source, tag), source, tag);
    }

    void append(Node node, @Nullable Object source, long tag) {
        int hash = hash(source, tag);
        Node first = first(hash, source, tag);
        node.hash = hash;
        node.keyTag = tag;
        if (source != null) {
            node.keySource = source;
        }
        if (Line.append(first, node) == node) {
            link(node);
            if (++lines > buckets.length / SPREAD) {
                resize(2 * buckets.length);
            }
        }
    }

    void remove(Node node) {
        int bucket = node.hash & (buckets.length - 1);
        Node before = null;
        Node first = requireNonNull(buckets[bucket]);
        while (first != node && !first.hasKey(node.keySource, node.keyTag)) {
            before = first;
            first = requireNonNull(first.chain);
        }
        node.keySource = null;
        Node rest = Line.remove(first, node);
        if (first == node) {
            replace(bucket, before, node, rest);
        }
    }

    /** Gives the place of a line's first node to the next one, if there is one. */
    private void replace(int bucket, @Nullable Node before, Node first, @Nullable Node next) {
        Node successor = first.chain;
        if (next != null && successor != null) {
            next.chain = successor;
        }
        first.chain = null;
        if (before == null) {
            buckets[bucket] = next == null ? successor : next;
        } else {
            before.chain = next == null ? successor : next;
        }
        if (next == null && --lines < buckets.length / (8 * SPREAD) && buckets.length > KEPT_BUCKETS) {
            resize(buckets.length / 4);
        }
    }

    private @Nullable Node first(int hash, @Nullable Object source, long tag) {
        Node first = buckets[hash & (buckets.length - 1)];
        while (first != null && !first.hasKey(source, tag)) {
            first = first.chain;
        }
        return first;
    }

    private void link(Node first) {
        int bucket = first.hash & (buckets.length - 1);
        first.chain = buckets[bucket];
        buckets[bucket] = first;
    }

    private void resize(int count) {
        @Nullable Node[] old = buckets;
        buckets = new Node[count];
        for (Node head : old) {
            Node first = head;
            while (first != null) {
                Node next = first.chain;
                link(first);
                first = next;
            }
        }
    }

    private int hash(@Nullable Object source, long tag) {
        long mixed = ((tag ^ seed) + (source == null ? 0 : System.identityHashCode(source) * GOLDEN)) * GOLDEN;
        return (int) (((mixed ^ (mixed >>> 32)) * GOLDEN) >>> 32);
    }
}
