package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** An item's place in one {@link Line}. */
class Node<T> {
    final T item;

    @Nullable
    Line<T> line;

    @Nullable
    Node<T> previous;

    @Nullable
    Node<T> next;

    Node(T item) {
        this.item = item;
    }

    final void leave() {
        requireNonNull(line).remove(this);
    }
}
