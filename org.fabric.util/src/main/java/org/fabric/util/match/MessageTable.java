package org.fabric.util.match;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Unexpected messages, in which a receive finds the oldest that it accepts.
 *
 * <p>They are hashed by tag and by source, so a receive with an exact tag costs constant time however many wait. One
 * with an ignore mask searches from the oldest. Nothing is allocated in the steady state. Not thread-safe.
 *
 * @param <M> a message
 */
public final class MessageTable<M extends MessageTable.Message> {
    private final MatchTable<Message> byTag = new MatchTable<>();
    private final SourceIndex bySourceAndTag = new SourceIndex(true);
    private final SourceIndex bySource = new SourceIndex(false);
    private @Nullable Message oldest;
    private @Nullable Message youngest;

    /** What a message extends. It is its own node among those with its tag, and in the order of arrival. */
    public abstract static class Message extends Node {
        private @Nullable Message older;
        private @Nullable Message younger;
        private @Nullable Object sender;

        // Its nodes in the two indexes of sources, once it has needed them.
        private @Nullable Link bySourceAndTag;
        private @Nullable Link bySource;

        protected Message() {}
    }

    public boolean isEmpty() {
        return oldest == null;
    }

    /** Adds a message behind those that wait already. */
    public void add(M item, Object source, long tag) {
        Message message = item;
        message.sender = source;
        byTag.append(message, null, tag);
        if (youngest == null) {
            oldest = message;
        } else {
            youngest.younger = message;
            message.older = youngest;
        }
        youngest = message;
        bySourceAndTag.add(message);
        bySource.add(message);
    }

    /** Returns the oldest message that a receive accepts, and leaves it waiting. */
    @SuppressWarnings("unchecked")
    public @Nullable M find(@Nullable Object source, long tag, long ignore) {
        if (oldest == null) {
            return null;
        }
        if (ignore != 0) {
            return (M) search(source, tag, ignore);
        }
        if (source == null) {
            return (M) byTag.first(null, tag);
        }
        Link first = bySourceAndTag.table().first(source, tag);
        return first == null ? null : (M) first.message;
    }

    public void remove(M item) {
        Message message = item;
        message.sender = null;
        byTag.remove(message);
        unlink(message);
        bySourceAndTag.remove(message);
        bySource.remove(message);
    }

    /** Returns the messages of one source, oldest first, in a time that does not depend on the others. */
    @SuppressWarnings("unchecked")
    public List<M> from(Object source) {
        List<M> found = new ArrayList<>();
        MatchTable<Link> table = bySource.table();
        for (Link link = table.first(source, 0); link != null; link = table.next(link)) {
            found.add((M) link.message);
        }
        return found;
    }

    /** Returns the messages that meet a condition, oldest first. */
    @SuppressWarnings("unchecked")
    public List<M> select(Predicate<M> condition) {
        List<M> found = new ArrayList<>();
        for (Message message = oldest; message != null; message = message.younger) {
            if (condition.test((M) message)) {
                found.add((M) message);
            }
        }
        return found;
    }

    private void unlink(Message message) {
        Message older = message.older;
        Message younger = message.younger;
        message.older = null;
        message.younger = null;
        if (older == null) {
            oldest = younger;
        } else {
            older.younger = younger;
        }
        if (younger == null) {
            youngest = older;
        } else {
            younger.older = older;
        }
    }

    private @Nullable Message search(@Nullable Object source, long tag, long ignore) {
        Message message = oldest;
        while (message != null && !Tags.accepts(source, tag, ignore, message.sender, message.keyTag)) {
            message = message.younger;
        }
        return message;
    }

    /** Most programs never search by source, so it is kept only from the first search until no message waits. */
    private final class SourceIndex {
        private final MatchTable<Link> table = new MatchTable<>();
        private final boolean byTagToo;
        private boolean kept;

        SourceIndex(boolean byTagToo) {
            this.byTagToo = byTagToo;
        }

        MatchTable<Link> table() {
            if (!kept && oldest != null) {
                kept = true;
                for (Message message = oldest; message != null; message = message.younger) {
                    add(message);
                }
            }
            return table;
        }

        void add(Message message) {
            if (kept) {
                table.append(linkOf(message), message.sender, byTagToo ? message.keyTag : 0);
            }
        }

        void remove(Message message) {
            if (kept) {
                table.remove(linkOf(message));
                kept = oldest != null;
            }
        }

        private Link linkOf(Message message) {
            Link link = byTagToo ? message.bySourceAndTag : message.bySource;
            if (link == null) {
                link = new Link(message);
                message.bySourceAndTag = byTagToo ? link : message.bySourceAndTag;
                message.bySource = byTagToo ? message.bySource : link;
            }
            return link;
        }
    }

    private static final class Link extends Node {
        final Message message;

        Link(Message message) {
            this.message = message;
        }
    }
}
