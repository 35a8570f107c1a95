package org.fabric.util.match;

import org.jspecify.annotations.Nullable;

/**
 * Pairs messages with receives as fi_tagged(3) says: a message takes the oldest receive that accepts it, and a receive the
 * oldest message. Sources are compared by identity, and a receive with none accepts all.
 *
 * <p>Both sides are hashed by tag and source, so a receive with an exact tag costs constant time however many receives or
 * messages wait. Only receives with an ignore mask are searched, or search, in order. Entries carry their own links and
 * can be reused, so nothing is allocated in the steady state. Not thread-safe.
 *
 * @param <R> a receive
 * @param <M> a message
 */
public final class Matcher<R, M> {
    private final LineTable<R> exactReceives = new LineTable<>();
    private final Line<R> maskedReceives = new Line<>(null);
    private int directedReceives;
    private long posted;

    private final LineTable<Message<M>> messagesByKey = new LineTable<>();
    private final Line<Message<M>> messagesInOrder = new Line<>(null);

    private int messages;

    /** Adds a receive behind those that wait already. */
    public void post(Receive<R> receive, @Nullable Object source, long tag, long ignore) {
        receive.source = source;
        receive.tag = tag;
        receive.ignore = ignore;
        receive.order = posted++;
        if (source != null) {
            directedReceives++;
        }
        if (ignore == 0) {
            exactReceives.append(receive, source, tag);
        } else {
            maskedReceives.append(receive);
        }
    }

    /** Returns the oldest receive that accepts a message, and leaves it posted. */
    public @Nullable R findReceive(Object source, long tag) {
        Receive<R> best = (Receive<R>) exactReceives.first(null, tag);
        if (directedReceives > 0) {
            Receive<R> directed = (Receive<R>) exactReceives.first(source, tag);
            if (directed != null && (best == null || directed.order < best.order)) {
                best = directed;
            }
        }
        for (Node<R> node = maskedReceives.head; node != null; node = node.next) {
            Receive<R> masked = (Receive<R>) node;
            if (best != null && best.order < masked.order) {
                break;
            }
            if (accepts(masked.source, masked.tag, masked.ignore, source, tag)) {
                return masked.item;
            }
        }
        return best == null ? null : best.item;
    }

    public void remove(Receive<R> receive) {
        if (receive.source != null) {
            directedReceives--;
            receive.source = null;
        }
        receive.leave();
    }

    /** Adds a message that no receive accepts behind those that wait already. */
    public void hold(Message<M> message, Object source, long tag) {
        message.source = source;
        message.tag = tag;
        messages++;
        messagesInOrder.append(message.inOrder);
        messagesByKey.append(message.byTag, null, tag);
        messagesByKey.append(message.byTagAndSource, source, tag);
    }

    /** Returns the oldest message that a receive accepts, and leaves it waiting. */
    public @Nullable M findMessage(@Nullable Object source, long tag, long ignore) {
        if (messages == 0) {
            return null;
        }
        if (ignore == 0) {
            Node<Message<M>> first = messagesByKey.first(source, tag);
            return first == null ? null : first.item.item;
        }
        for (Node<Message<M>> node = messagesInOrder.head; node != null; node = node.next) {
            if (accepts(source, tag, ignore, node.item.source, node.item.tag)) {
                return node.item.item;
            }
        }
        return null;
    }

    public void remove(Message<M> message) {
        message.source = null;
        messages--;
        message.inOrder.leave();
        message.byTag.leave();
        message.byTagAndSource.leave();
    }

    /** Frees what it keeps for the reuse of messages to come. */
    public void trim() {
        messagesByKey.trim();
    }

    private static boolean accepts(
            @Nullable Object wanted, long tag, long ignore, @Nullable Object source, long messageTag) {
        return (messageTag | ignore) == (tag | ignore) && (wanted == null || wanted == source);
    }

    /**
     * A receive's place in a matcher.
     *
     * @param <R> the receive
     */
    public static final class Receive<R> extends Node<R> {
        private @Nullable Object source;
        private long tag;
        private long ignore;
        private long order;

        public Receive(R item) {
            super(item);
        }
    }

    /**
     * A message's place in a matcher.
     *
     * @param <M> the message
     */
    public static final class Message<M> {
        private final M item;
        private final Node<Message<M>> inOrder = new Node<>(this);
        private final Node<Message<M>> byTag = new Node<>(this);
        private final Node<Message<M>> byTagAndSource = new Node<>(this);
        private @Nullable Object source;
        private long tag;

        public Message(M item) {
            this.item = item;
        }
    }
}
