package org.fabric.util.match;

import org.jspecify.annotations.Nullable;

/** Items in the order in which they came. Any of them can leave in constant time. */
final class Line<T> {
    /** The table that the line leaves when it is empty, if it is in one. */
    private final @Nullable LineTable<T> table;

    @Nullable
    Node<T> head;

    private @Nullable Node<T> tail;

    // The key and the bucket's chain, while the line is in a LineTable.
    @Nullable
    Object source;

    long tag;
    int hash;

    @Nullable
    Line<T> chain;

    Line(@Nullable LineTable<T> table) {
        this.table = table;
    }

    void append(Node<T> node) {
        node.line = this;
        node.previous = tail;
        if (tail == null) {
            head = node;
        } else {
            tail.next = node;
        }
        tail = node;
    }

    void remove(Node<T> node) {
        Node<T> previous = node.previous;
        Node<T> next = node.next;
        if (previous == null) {
            head = next;
        } else {
            previous.next = next;
        }
        if (next == null) {
            tail = previous;
        } else {
            next.previous = previous;
        }
        node.line = null;
        node.previous = null;
        node.next = null;
        if (previous == null && next == null && table != null) {
            table.retire(this);
        }
    }
}
