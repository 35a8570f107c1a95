package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.List;
import org.fabric.util.endpoint.Leftovers.Leftover;
import org.fabric.util.match.Matcher;
import org.fabric.util.memory.Bytes;
import org.jspecify.annotations.Nullable;

/** The messages that no receive has taken yet: their order, and the bounds on their memory. */
final class WaitingMessages {
    final UnexpectedPool pool;

    private final Matcher<Operation, Unexpected> untagged;
    private final Matcher<Operation, Unexpected> tagged;
    private final Sources sources;
    private final Leftovers leftovers;

    /** Shows a leftover to a caller that only looks. */
    private final Unexpected sight = new Unexpected(0);

    private long arrivals;

    WaitingMessages(
            Matcher<Operation, Unexpected> untagged,
            Matcher<Operation, Unexpected> tagged,
            Sources sources,
            long limit) {
        this.untagged = untagged;
        this.tagged = tagged;
        this.sources = sources;
        pool = new UnexpectedPool(limit);
        leftovers = new Leftovers(pool);
    }

    /** Returns a number higher than that of any message so far. */
    long nextArrival() {
        return ++arrivals;
    }

    boolean hasRoom(Source source, int length) {
        return source.leftovers == 0 && pool.hasRoom(length);
    }

    /** Keeps a whole message, whatever the limits. */
    void add(Source source, Envelope envelope, ByteBuffer bytes, int index) {
        if (source.leftovers > 0 || !pool.canOverdraw()) {
            leftovers.add(source, envelope, bytes, index);
        } else {
            int length = (int) envelope.length;
            Bytes.copy(bytes, index, hold(source, envelope, length).bytes, 0, length);
        }
    }

    /** Keeps an announced message, whatever the limits. */
    void add(Source source, Envelope envelope, Rendezvous rendezvous) {
        while (source.leftovers > 0) {
            promote(leftovers.oldest(source));
        }
        hold(source, envelope, rendezvous);
    }

    /** Keeps a message that has lost its receive, ahead of those that its sender sent later. */
    void putBack(Source source, Envelope envelope, Rendezvous rendezvous, long arrival) {
        Matcher<Operation, Unexpected> matcher = matcher(envelope.tagged);
        List<Unexpected> later = source.waitingMessages == 0
                ? List.of()
                : matcher.messages(message -> source.equals(message.source) && message.arrival > arrival);
        later.forEach(matcher::remove);
        hold(source, envelope, rendezvous).arrival = arrival;
        later.forEach(message -> matcher.hold(message, source, message.envelope.tag));
    }

    /** Returns the oldest message that a receive accepts, and leaves it waiting. The result lasts until the next call. */
    @Nullable
    Unexpected find(boolean isTagged, @Nullable Source source, long tag, long ignore) {
        Unexpected message = matcher(isTagged).findMessage(source, tag, ignore);
        if (message != null || leftovers.isEmpty()) {
            return message;
        }
        Leftover leftover = leftovers.find(isTagged, source, tag, ignore);
        if (leftover == null) {
            return null;
        }
        sight.source = leftover.source;
        sight.envelope.set(leftover.envelope());
        return sight;
    }

    /** Takes out what {@link #find} has just returned. The caller then receives or discards it, and frees it. */
    Unexpected take(Unexpected found) {
        Envelope envelope = found.envelope;
        Unexpected message = found.equals(sight)
                ? promote(requireNonNull(leftovers.find(envelope.tagged, found.source, envelope.tag, 0)))
                : found;
        matcher(envelope.tagged).remove(message);
        return message;
    }

    void free(Unexpected message) {
        Source source = requireNonNull(message.source);
        source.waitingMessages--;
        source.waitingBytes -= message.bytes.capacity();
        sources.forgetIfDone(source);
        pool.give(message);
        // They get the room before live senders do, who could otherwise keep them waiting for ever.
        while (!leftovers.isEmpty() && pool.hasRoom(leftovers.oldest().bytes.length)) {
            promote(leftovers.oldest());
        }
    }

    private Unexpected promote(Leftover leftover) {
        Unexpected message = hold(leftover.source, leftover.envelope(), leftover.bytes.length);
        message.bytes.put(0, leftover.bytes);
        leftovers.remove(leftover);
        return message;
    }

    private Unexpected hold(Source source, Envelope envelope, Rendezvous rendezvous) {
        Unexpected message = hold(source, envelope, 0);
        message.rendezvous = rendezvous;
        rendezvous.waiting = message;
        return message;
    }

    private Unexpected hold(Source source, Envelope envelope, int length) {
        Unexpected message = pool.take(length);
        message.source = source;
        message.envelope.set(envelope);
        message.arrival = nextArrival();
        source.waitingMessages++;
        source.waitingBytes += message.bytes.capacity();
        matcher(envelope.tagged).hold(message, source, envelope.tag);
        return message;
    }

    private Matcher<Operation, Unexpected> matcher(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
