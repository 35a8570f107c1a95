package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Items in the order in which they came. Any of them can leave in constant time. */
final class Line {
    /** The table that the line leaves when it is empty, if it is in one. */
    private final @Nullable LineTable table;

    @Nullable
    Node head;

    private @Nullable Node tail;

    // The key and the bucket's chain, while the line is in a LineTable.
    @Nullable
    Object source;

    long tag;
    int hash;

    @Nullable
    Line chain;

    Line(@Nullable LineTable table) {
        this.table = table;
    }

    void append(Node node) {
        node.line = this;
        node.previous = tail;
        if (tail == null) {
            head = node;
        } else {
            tail.next = node;
        }
        tail = node;
    }

    void remove(Node node) {
        Node previous = node.previous;
        Node next = node.next;
        node.line = null;
        node.previous = null;
        node.next = null;
        if (node != head) {
            requireNonNull(previous).next = next;
            if (next == null) {
                tail = previous;
            } else {
                next.previous = previous;
            }
        } else if (next != null) {
            head = next;
        } else {
            head = null;
            tail = null;
            if (table != null) {
                table.retire(this);
            }
        }
    }
}
