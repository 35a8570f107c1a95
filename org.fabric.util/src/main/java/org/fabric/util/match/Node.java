package org.fabric.util.match;

import org.jspecify.annotations.Nullable;

/** An element of one {@link HeadlessList}. It carries its key in a {@link MatchTable}, so a lookup touches nothing else. */
public abstract class Node {
    /** In the first node of a list, the last. */
    @Nullable
    Node previous;

    @Nullable
    Node next;

    /** In the first node of a table's list, the first node of the next list in the same bucket. */
    @Nullable
    Node chain;

    @Nullable
    Object keyObject;

    long keyTag;
    int hash;

    protected Node() {}

    final boolean hasKey(@Nullable Object object, long tag) {
        return keyTag == tag && keyObject == object;
    }
}
