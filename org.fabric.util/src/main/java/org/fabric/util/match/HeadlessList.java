package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * An intrusive list that is known by its first node, which each operation takes and returns; an empty one is null. A
 * table has a list for each key, and so cannot afford a head for each. Any node can leave in constant time.
 */
final class HeadlessList {
    private HeadlessList() {}

    static Node append(@Nullable Node first, Node node) {
        if (first == null) {
            node.previous = node;
            return node;
        }
        Node last = requireNonNull(first.previous);
        last.next = node;
        node.previous = last;
        first.previous = node;
        return first;
    }

    static @Nullable Node remove(Node first, Node node) {
        Node previous = requireNonNull(node.previous);
        Node next = node.next;
        node.previous = null;
        if (next != null) {
            node.next = null;
            next.previous = previous;
        }
        if (node == first) {
            return next;
        }
        previous.next = next;
        if (next == null) {
            first.previous = previous;
        }
        return first;
    }
}
