package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Posted receives, in which a message finds the oldest that accepts it.
 *
 * <p>The receives that share an ignore mask form a group, which hashes them by source and by the bits of the tag that
 * count. A message looks into each group once, so its cost follows the number of different masks in use, and not the
 * number of receives. Nothing is allocated in the steady state. Not thread-safe.
 *
 * @param <R> a receive
 */
public final class ReceiveTable<R> {
    private static final int MAX_SPARE_GROUPS = 16;

    /** The group without a mask, which is always there. */
    private final Group<R> exact = new Group<>(this);

    private final MatchTable<Group<R>> groupsByMask = new MatchTable<>();
    private final ArrayDeque<Group<R>> spareGroups = new ArrayDeque<>();

    /** The groups with a mask, in the order in which they came into use. */
    private @Nullable Node maskedInOrder;

    private long posted;
    private int size;

    /**
     * A receive's place in a table. It can be used again once it has been removed.
     *
     * @param <R> a receive
     */
    public static final class Entry<R> extends Node {
        private final R receive;
        private @Nullable Group<R> group;
        private long order;

        public Entry(R receive) {
            this.receive = receive;
        }

        /** Leaves the table that it is in. */
        public void remove() {
            requireNonNull(group).table.remove(this);
        }
    }

    public boolean isEmpty() {
        return size == 0;
    }

    /** Adds a receive behind those that wait already. */
    public void post(Entry<R> entry, @Nullable Object source, long tag, long ignore) {
        Group<R> group = ignore == 0 ? exact : groupOf(ignore);
        // Storing a reference costs a collector's barrier, and an entry mostly returns to the same group.
        if (!group.equals(entry.group)) {
            entry.group = group;
        }
        entry.order = posted++;
        group.receives.append(entry, source, tag | ignore);
        group.directed += source == null ? 0 : 1;
        size++;
    }

    /** Returns the oldest receive that accepts a message, and leaves it posted. */
    @SuppressWarnings("unchecked")
    public @Nullable R find(Object source, long tag) {
        Entry<R> oldest = exact.find(source, tag);
        for (Node node = maskedInOrder; node != null; node = node.next) {
            Group<R> group = ((GroupLink<R>) node).group;
            if (oldest != null && oldest.order < group.firstOrder) {
                break;
            }
            oldest = older(oldest, group.find(source, tag));
        }
        return oldest == null ? null : oldest.receive;
    }

    public void remove(Entry<R> entry) {
        Group<R> group = requireNonNull(entry.group);
        group.directed -= entry.keyObject == null ? 0 : 1;
        group.receives.remove(entry);
        size--;
        if (group.ignore != 0 && group.receives.isEmpty()) {
            retire(group);
        }
    }

    private Group<R> groupOf(long ignore) {
        Group<R> group = groupsByMask.first(null, ignore);
        if (group == null) {
            group = spareGroups.isEmpty() ? new Group<>(this) : spareGroups.removeLast();
            group.ignore = ignore;
            group.firstOrder = posted;
            groupsByMask.append(group, null, ignore);
            maskedInOrder = HeadlessList.append(maskedInOrder, group.inOrder);
        }
        return group;
    }

    private void retire(Group<R> group) {
        groupsByMask.remove(group);
        maskedInOrder = HeadlessList.remove(requireNonNull(maskedInOrder), group.inOrder);
        if (spareGroups.size() < MAX_SPARE_GROUPS) {
            spareGroups.addLast(group);
        }
    }

    private static <R> @Nullable Entry<R> older(@Nullable Entry<R> one, @Nullable Entry<R> other) {
        return one == null || (other != null && other.order < one.order) ? other : one;
    }

    /** The receives with one ignore mask. */
    private static final class Group<R> extends Node {
        final MatchTable<Entry<R>> receives = new MatchTable<>();
        final Node inOrder = new GroupLink<>(this);
        final ReceiveTable<R> table;
        long ignore;

        /** None of its receives is older than this. */
        long firstOrder;

        /** How many of its receives name a source. */
        int directed;

        Group(ReceiveTable<R> table) {
            this.table = table;
        }

        @Nullable
        Entry<R> find(Object source, long tag) {
            Entry<R> undirected = receives.first(null, tag | ignore);
            return directed == 0 ? undirected : older(undirected, receives.first(source, tag | ignore));
        }
    }

    private static final class GroupLink<R> extends Node {
        final Group<R> group;

        GroupLink(Group<R> group) {
            this.group = group;
        }
    }
}
