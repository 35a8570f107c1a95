package org.fabric.core.async.receive;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Finds the receives that may yet take a message, by what they accept and by the memory that they fill. */
final class PendingReceives {
    private final Supplier<List<?>> unfinished;
    private final PatternIndex<Receive> abandoned = new PatternIndex<>(Receive.OLDEST_FIRST);
    private final TargetIndex abandonedTargets = new TargetIndex();

    /** Those that are not abandoned. Indexing them costs time, so it begins only with the first search. */
    private @Nullable PatternIndex<Receive> others;

    /** Takes what lists the unfinished operations. */
    PendingReceives(Supplier<List<?>> unfinished) {
        this.unfinished = unfinished;
    }

    /** Adds a receive, which must be removed before it is abandoned, reclaimed or given a new sequence number. */
    void add(Receive receive) {
        if (receive.isAbandoned()) {
            abandoned.add(receive, receive.pattern);
            abandonedTargets.add(receive);
        } else if (others != null) {
            others.add(receive, receive.pattern);
        }
    }

    void remove(Receive receive) {
        if (receive.isAbandoned()) {
            abandoned.remove(receive);
            abandonedTargets.remove(receive);
        } else if (others != null) {
            others.remove(receive);
        }
    }

    /** Returns a view of the abandoned ones, in the order in which they were abandoned. */
    Collection<Receive> abandoned() {
        return abandoned.all();
    }

    /** Returns, oldest first, the abandoned ones that accept some message that a receive does. */
    List<Receive> abandonedRivalsOf(Receive receive) {
        return abandoned.overlapping(receive.pattern);
    }

    List<Receive> abandonedInMemoryOf(Receive receive) {
        return abandonedTargets.sharingMemoryWith(receive);
    }

    /** Returns whether a receive is one of several for the same messages that were posted before anybody wants them. */
    boolean isPostedAhead(Receive receive) {
        Predicate<Receive> ahead = other -> !other.equals(receive) && !other.isWanted();
        return firstNotAbandoned(receive.pattern, ahead).isPresent()
                || abandoned.first(receive.pattern, ahead).isPresent();
    }

    /** Returns the oldest that is not abandoned, overlaps a pattern, and passes a test. */
    Optional<Receive> firstNotAbandoned(TagPattern pattern, Predicate<Receive> test) {
        if (others == null) {
            others = new PatternIndex<>(Receive.OLDEST_FIRST);
            for (Object operation : unfinished.get()) {
                if (operation instanceof Receive receive && !receive.isAbandoned()) {
                    others.add(receive, receive.pattern);
                }
            }
        }
        return others.first(pattern, test);
    }
}
