package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A hash table from a key to the list of the nodes that have it, oldest first. A key is an object, compared by identity
 * or null, and a tag. The nodes are the table's only links, so nothing is allocated unless it grows.
 *
 * @param <N> a node
 */
public final class MatchTable<N extends Node> {
    private static final long GOLDEN = 0x9e3779b97f4a7c15L;

    /** Enough for a full receive queue of distinct tags, and few enough that a flood leaves only a megabyte behind. */
    private static final int KEPT_BUCKETS = 1 << 18;

    /** Buckets for each list, at least. A collision costs a cache miss, and a bucket four bytes. */
    private static final int SPREAD = 4;

    // Peers choose the tags, and must not be able to choose collisions.
    private final long seed = ThreadLocalRandom.current().nextLong();
    private @Nullable Node[] buckets = new Node[16];
    private int lists;

    public boolean isEmpty() {
        return lists == 0;
    }

    /** Returns the oldest node with a key. */
    @SuppressWarnings("unchecked")
    public @Nullable N first(@Nullable Object object, long tag) {
        return lists == 0 ? null : (N) first(hash(object, tag), object, tag);
    }

    /** Returns the next younger node with the same key. */
    @SuppressWarnings("unchecked")
    public @Nullable N next(N node) {
        return (N) node.next;
    }

    /** Adds a node that is in no list. */
    public void append(N node, @Nullable Object object, long tag) {
        int hash = hash(object, tag);
        Node first = first(hash, object, tag);
        node.hash = hash;
        node.keyTag = tag;
        if (object != null) {
            node.keyObject = object;
        }
        if (HeadlessList.append(first, node) == node) {
            link(node);
            if (++lists > buckets.length / SPREAD) {
                resize(2 * buckets.length);
            }
        }
    }

    public void remove(N node) {
        int bucket = node.hash & (buckets.length - 1);
        Node before = null;
        Node first = requireNonNull(buckets[bucket]);
        while (first != node && !first.hasKey(node.keyObject, node.keyTag)) {
            before = first;
            first = requireNonNull(first.chain);
        }
        node.keyObject = null;
        Node rest = HeadlessList.remove(first, node);
        if (first == node) {
            replace(bucket, before, node, rest);
        }
    }

    /** Gives the place of a list's first node to the next one, if there is one. */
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
        if (next == null && --lists < buckets.length / (8 * SPREAD) && buckets.length > KEPT_BUCKETS) {
            resize(buckets.length / 4);
        }
    }

    private @Nullable Node first(int hash, @Nullable Object object, long tag) {
        Node first = buckets[hash & (buckets.length - 1)];
        while (first != null && !first.hasKey(object, tag)) {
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

    private int hash(@Nullable Object object, long tag) {
        long mixed = ((tag ^ seed) + (object == null ? 0 : System.identityHashCode(object) * GOLDEN)) * GOLDEN;
        return (int) (((mixed ^ (mixed >>> 32)) * GOLDEN) >>> 32);
    }
}
