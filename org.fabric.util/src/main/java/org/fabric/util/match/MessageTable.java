package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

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
    private final MatchTable<Link> bySource = new MatchTable<>();
    private @Nullable Message oldest;
    private @Nullable Message youngest;

    /** Whether messages are hashed by source too: from when a receive names one, until no message waits. */
    private boolean hashesSources;

    /** What a message extends. It is its own node among those with its tag, and in the order of arrival. */
    public abstract static class Message extends Node {
        private @Nullable Message older;
        private @Nullable Message younger;
        private @Nullable Object sender;

        /** Its node among those with its source and tag, once it has needed one. */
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
        if (hashesSources) {
            hashBySource(message);
        }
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
        return (M) (source == null ? byTag.first(null, tag) : oldestFrom(source, tag));
    }

    public void remove(M item) {
        Message message = item;
        message.sender = null;
        byTag.remove(message);
        unlink(message);
        if (hashesSources) {
            bySource.remove(requireNonNull(message.bySource));
            hashesSources = oldest != null;
        }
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

    private void hashBySource(Message message) {
        if (message.bySource == null) {
            message.bySource = new Link(message);
        }
        bySource.append(message.bySource, message.sender, message.keyTag);
    }

    private @Nullable Message oldestFrom(Object source, long tag) {
        if (!hashesSources) {
            hashesSources = true;
            for (Message message = oldest; message != null; message = message.younger) {
                hashBySource(message);
            }
        }
        Link first = bySource.first(source, tag);
        return first == null ? null : first.message;
    }

    private @Nullable Message search(@Nullable Object source, long tag, long ignore) {
        Message message = oldest;
        while (message != null && !Tags.accepts(source, tag, ignore, message.sender, message.keyTag)) {
            message = message.younger;
        }
        return message;
    }

    private static final class Link extends Node {
        final Message message;

        Link(Message message) {
            this.message = message;
        }
    }
}
