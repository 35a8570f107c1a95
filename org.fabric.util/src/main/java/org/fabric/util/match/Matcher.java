package org.fabric.util.match;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Pairs messages with receives as fi_tagged(3) says: a message takes the oldest receive that accepts it, and a receive
 * the oldest message. Sources are compared by identity, and a receive with none accepts all.
 *
 * <p>Both sides are hashed by tag and source, so a receive with an exact tag costs constant time however many receives
 * or messages wait. Only receives with an ignore mask are searched, or search, in order. Entries are their own nodes
 * and can be reused, so finding one is one cache miss, and nothing is allocated in the steady state. Not thread-safe.
 *
 * @param <R> a receive
 * @param <M> a message
 */
public final class Matcher<R extends Matcher.Receive, M extends Matcher.Message> {
    private final LineTable exactReceives = new LineTable();
    private @Nullable Node maskedReceives;
    private int maskedOrDirected;
    private long posted;

    private final LineTable messagesByTag = new LineTable();
    private final LineTable messagesBySource = new LineTable();
    private @Nullable Node messagesInOrder;

    /** Whether messages are hashed by source too: from when a receive names one, until no message waits. */
    private boolean bySource;

    /** Adds a receive behind those that wait already. */
    public void post(R item, @Nullable Object source, long tag, long ignore) {
        Receive receive = item;
        if (ignore == 0) {
            exactReceives.append(receive, source, tag);
        } else {
            receive.keySource = source;
            receive.keyTag = tag;
            maskedReceives = Line.append(maskedReceives, receive);
        }
        receive.ignore = ignore;
        receive.order = posted++;
        if (source != null || ignore != 0) {
            maskedOrDirected++;
        }
    }

    /** Returns the oldest receive that accepts a message, and leaves it posted. */
    @SuppressWarnings("unchecked")
    public @Nullable R findReceive(Object source, long tag) {
        Receive undirected = (Receive) exactReceives.first(null, tag);
        return (R) (maskedOrDirected == 0 ? undirected : oldestOfAll(undirected, source, tag));
    }

    public void remove(R item) {
        Receive receive = item;
        if (receive.keySource != null || receive.ignore != 0) {
            maskedOrDirected--;
        }
        if (receive.ignore == 0) {
            exactReceives.remove(receive);
        } else {
            receive.keySource = null;
            maskedReceives = Line.remove(requireNonNull(maskedReceives), receive);
        }
    }

    /** Adds a message that no receive accepts behind those that wait already. */
    public void hold(M item, Object source, long tag) {
        Message message = item;
        message.sender = source;
        messagesByTag.append(message, null, tag);
        messagesInOrder = Line.append(messagesInOrder, message.inOrder);
        if (bySource) {
            messagesBySource.append(message.bySource, source, tag);
        }
    }

    /** Returns the oldest message that a receive accepts, and leaves it waiting. */
    @SuppressWarnings("unchecked")
    public @Nullable M findMessage(@Nullable Object source, long tag, long ignore) {
        if (messagesInOrder == null) {
            return null;
        }
        if (ignore != 0) {
            return (M) search(source, tag, ignore);
        }
        return (M) (source == null ? (Message) messagesByTag.first(null, tag) : oldestFrom(source, tag));
    }

    public void remove(M item) {
        Message message = item;
        message.sender = null;
        messagesByTag.remove(message);
        messagesInOrder = Line.remove(requireNonNull(messagesInOrder), message.inOrder);
        if (bySource) {
            messagesBySource.remove(message.bySource);
            bySource = messagesInOrder != null;
        }
    }

    /** Returns the waiting messages that meet a condition, oldest first. */
    @SuppressWarnings("unchecked")
    public List<M> messages(Predicate<M> condition) {
        List<M> found = new ArrayList<>();
        for (Node node = messagesInOrder; node != null; node = node.next) {
            M message = (M) ((Place) node).message;
            if (condition.test(message)) {
                found.add(message);
            }
        }
        return found;
    }

    /** Returns whether a receive's tag and ignore mask accept a message's tag. */
    public static boolean accepts(long tag, long ignore, long messageTag) {
        return (messageTag | ignore) == (tag | ignore);
    }

    private @Nullable Receive oldestOfAll(@Nullable Receive undirected, Object source, long tag) {
        Receive directed = (Receive) exactReceives.first(source, tag);
        Receive best =
                directed != null && (undirected == null || directed.order < undirected.order) ? directed : undirected;
        for (Node node = maskedReceives; node != null; node = node.next) {
            Receive masked = (Receive) node;
            if (best != null && best.order < masked.order) {
                break;
            }
            if (accepts(masked.keySource, masked.keyTag, masked.ignore, source, tag)) {
                return masked;
            }
        }
        return best;
    }

    private @Nullable Message oldestFrom(Object source, long tag) {
        if (!bySource) {
            bySource = true;
            for (Node node = messagesInOrder; node != null; node = node.next) {
                Message message = ((Place) node).message;
                messagesBySource.append(message.bySource, message.sender, message.keyTag);
            }
        }
        Place first = (Place) messagesBySource.first(source, tag);
        return first == null ? null : first.message;
    }

    private @Nullable Message search(@Nullable Object source, long tag, long ignore) {
        for (Node node = messagesInOrder; node != null; node = node.next) {
            Message message = ((Place) node).message;
            if (accepts(source, tag, ignore, message.sender, message.keyTag)) {
                return message;
            }
        }
        return null;
    }

    private static boolean accepts(
            @Nullable Object wanted, long tag, long ignore, @Nullable Object source, long messageTag) {
        return accepts(tag, ignore, messageTag) && (wanted == null || wanted == source);
    }

    /** What a receive extends. */
    public abstract static class Receive extends Node {
        private long order;
        private long ignore;

        protected Receive() {}
    }

    /** What a message extends. It is its own node among those with its tag, and has two more. */
    public abstract static class Message extends Node {
        private final Node inOrder = new Place(this);
        private final Node bySource = new Place(this);
        private @Nullable Object sender;

        protected Message() {}
    }

    private static final class Place extends Node {
        final Message message;

        Place(Message message) {
            this.message = message;
        }
    }
}
