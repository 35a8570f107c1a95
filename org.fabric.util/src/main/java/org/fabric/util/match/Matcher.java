package org.fabric.util.match;

import org.jspecify.annotations.Nullable;

/**
 * Pairs messages with receives as fi_tagged(3) says: a message takes the oldest receive that accepts it, and a receive
 * the oldest message. Sources are compared by identity, and a receive with none accepts all.
 *
 * <p>Both sides are hashed by tag and source, so a receive with an exact tag costs constant time however many receives
 * or messages wait. Only receives with an ignore mask are searched, or search, in order. Entries carry their own links
 * and can be reused, so nothing is allocated in the steady state. Not thread-safe.
 *
 * @param <R> a receive
 * @param <M> a message
 */
public final class Matcher<R extends Matcher.Receive, M> {
    private final LineTable exactReceives = new LineTable();
    private final Line maskedReceives = new Line(null);
    private int maskedOrDirected;
    private long posted;

    private final LineTable messagesByKey = new LineTable();
    private final Line messagesInOrder = new Line(null);
    private int messages;

    /** Adds a receive behind those that wait already. */
    public void post(R item, @Nullable Object source, long tag, long ignore) {
        Receive receive = item;
        if (ignore == 0) {
            exactReceives.append(receive, source, tag);
        } else {
            maskedReceives.append(receive);
        }
        receive.order = posted++;
        if (source != null || ignore != 0) {
            maskedOrDirected++;
            receive.wantedSource = source;
            receive.wantedTag = tag;
            receive.ignore = ignore;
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
        receive.leave();
        if (receive.wantedSource != null || receive.ignore != 0) {
            maskedOrDirected--;
            receive.wantedSource = null;
            receive.ignore = 0;
        }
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
            Node first = messagesByKey.first(source, tag);
            return first == null ? null : messageAt(first).item;
        }
        for (Node node = messagesInOrder.head; node != null; node = node.next) {
            Message<M> message = messageAt(node);
            if (accepts(source, tag, ignore, message.source, message.tag)) {
                return message.item;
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

    private @Nullable Receive oldestOfAll(@Nullable Receive undirected, Object source, long tag) {
        Receive directed = (Receive) exactReceives.first(source, tag);
        Receive best =
                directed != null && (undirected == null || directed.order < undirected.order) ? directed : undirected;
        for (Node node = maskedReceives.head; node != null; node = node.next) {
            Receive masked = (Receive) node;
            if (best != null && best.order < masked.order) {
                break;
            }
            if (accepts(masked.wantedSource, masked.wantedTag, masked.ignore, source, tag)) {
                return masked;
            }
        }
        return best;
    }

    @SuppressWarnings("unchecked")
    private Message<M> messageAt(Node node) {
        return (Message<M>) ((MessageNode) node).message;
    }

    private static boolean accepts(
            @Nullable Object wanted, long tag, long ignore, @Nullable Object source, long messageTag) {
        return (messageTag | ignore) == (tag | ignore) && (wanted == null || wanted == source);
    }

    /** What a receive extends. It is its own place in the matcher, so that finding it is one cache miss and not two. */
    public abstract static class Receive extends Node {
        private long order;
        private long ignore;

        // Set only if it is masked or directed.
        private @Nullable Object wantedSource;
        private long wantedTag;

        protected Receive() {}
    }

    private static final class MessageNode extends Node {
        final Message<?> message;

        MessageNode(Message<?> message) {
            this.message = message;
        }
    }

    /**
     * A message's place in a matcher.
     *
     * @param <M> the message
     */
    public static final class Message<M> {
        private final M item;
        private final Node inOrder = new MessageNode(this);
        private final Node byTag = new MessageNode(this);
        private final Node byTagAndSource = new MessageNode(this);
        private @Nullable Object source;
        private long tag;

        public Message(M item) {
            this.item = item;
        }
    }
}
