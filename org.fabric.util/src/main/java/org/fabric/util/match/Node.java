package org.fabric.util.match;

import org.jspecify.annotations.Nullable;

/** A place in one {@link Line}. It carries all that a {@link LineTable} needs, so a lookup touches no other object. */
abstract class Node {
    /** In the first of a line, the last. */
    @Nullable
    Node previous;

    @Nullable
    Node next;

    /** In the first of a line in a table, the first of the bucket's next line. */
    @Nullable
    Node chain;

    @Nullable
    Object keySource;

    long keyTag;
    int hash;

    final boolean hasKey(@Nullable Object source, long tag) {
        return keyTag == tag && keySource == source;
    }
}
