package org.fabric.util.transfer;

import org.jspecify.annotations.Nullable;

/**
 * A doubly linked list whose items bring their own nodes. Adding an item allocates nothing, and an item leaves from
 * any place in constant time.
 *
 * @param <T> the items
 */
public final class IntrusiveList<T> {
    /** Closes the ring of nodes, and has no item. */
    private final Node<T> head = new Node<>(null);

    /**
     * An item's place in one list at a time.
     *
     * @param <T> the item
     */
    public static final class Node<T> {
        private final @Nullable T item;
        private Node<T> previous = this;
        private Node<T> next = this;

        /** Creates a node that is in no list. */
        public Node(@Nullable T item) {
            this.item = item;
        }

        public boolean isLinked() {
            return next != this;
        }

        /** Returns the item behind this one in its list, or null if this is the last. */
        public @Nullable T next() {
            return next.item;
        }

        /** Returns the item ahead of this one in its list, or null if this is the first. */
        public @Nullable T previous() {
            return previous.item;
        }

        /** Leaves its list, if it is in one. */
        public void unlink() {
            if (isLinked()) {
                previous.next = next;
                next.previous = previous;
                previous = this;
                next = this;
            }
        }

        /** Joins the list of another node, directly behind that node. */
        public void linkAfter(Node<T> other) {
            if (isLinked()) {
                throw new IllegalStateException("the node is in a list already");
            }
            previous = other;
            next = other.next;
            next.previous = this;
            other.next = this;
        }
    }

    public boolean isEmpty() {
        return !head.isLinked();
    }

    /** Returns the first item, or null if there is none. */
    public @Nullable T first() {
        return head.next();
    }

    /** Returns the last item, or null if there is none. */
    public @Nullable T last() {
        return head.previous();
    }

    public void addFirst(Node<T> node) {
        node.linkAfter(head);
    }

    public void addLast(Node<T> node) {
        node.linkAfter(head.previous);
    }

    /** Removes and returns the first item, or returns null if there is none. */
    public @Nullable T pollFirst() {
        Node<T> first = head.next;
        first.unlink();
        return first.item;
    }
}
