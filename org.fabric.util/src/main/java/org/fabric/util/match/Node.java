package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** A place in one {@link Line}. */
abstract class Node {
    @Nullable
    Line line;

    /** Of no meaning in the first of a line, so that taking one from the front writes to no other. */
    @Nullable
    Node previous;

    @Nullable
    Node next;

    final void leave() {
        requireNonNull(line).remove(this);
    }
}
