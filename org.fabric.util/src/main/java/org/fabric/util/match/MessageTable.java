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
    private @Nullable Node inOrder;

    /** Whether messages are hashed by source too: from when a receive names one, until no message waits. */
    private boolean hashesSources;

    /** What a message extends. It is its own node among those with its tag, and has two more. */
    public abstract static class Message extends Node {
        private final Link inOrder = new Link(this);
        private final Link bySource = new Link(this);
        private @Nullable Object sender;

        protected Message() {}
    }

    public boolean isEmpty() {
        return inOrder == null;
    }

    /** Adds a message behind those that wait already. */
    public void add(M item, Object source, long tag) {
        Message message = item;
        message.sender = source;
        byTag.append(message, null, tag);
        inOrder = HeadlessList.append(inOrder, message.inOrder);
        if (hashesSources) {
            bySource.append(message.bySource, source, tag);
        }
    }

    /** Returns the oldest message that a receive accepts, and leaves it waiting. */
    @SuppressWarnings("unchecked")
    public @Nullable M find(@Nullable Object source, long tag, long ignore) {
        if (inOrder == null) {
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
        inOrder = HeadlessList.remove(requireNonNull(inOrder), message.inOrder);
        if (hashesSources) {
            bySource.remove(message.bySource);
            hashesSources = inOrder != null;
        }
    }

    /** Returns the messages that meet a condition, oldest first. */
    @SuppressWarnings("unchecked")
    public List<M> select(Predicate<M> condition) {
        List<M> found = new ArrayList<>();
        for (Node node = inOrder; node != null; node = node.next) {
            M message = (M) ((Link) node).message;
            if (condition.test(message)) {
                found.add(message);
            }
        }
        return found;
    }

    private @Nullable Message oldestFrom(Object source, long tag) {
        if (!hashesSources) {
            hashesSources = true;
            for (Node node = inOrder; node != null; node = node.next) {
                Message message = ((Link) node).message;
                bySource.append(message.bySource, message.sender, message.keyTag);
            }
        }
        Link first = bySource.first(source, tag);
        return first == null ? null : first.message;
    }

    private @Nullable Message search(@Nullable Object source, long tag, long ignore) {
        for (Node node = inOrder; node != null; node = node.next) {
            Message message = ((Link) node).message;
            if (Tags.accepts(source, tag, ignore, message.sender, message.keyTag)) {
                return message;
            }
        }
        return null;
    }

    private static final class Link extends Node {
        final Message message;

        Link(Message message) {
            this.message = message;
        }
    }
}
