package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.endpoint.receive.OverflowQueue.Overflow;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.endpoint.source.Sources;
import org.fabric.util.match.MessageTable;
import org.fabric.util.memory.Bytes;
import org.jspecify.annotations.Nullable;

/** The messages that no receive has taken yet: their order, and the bounds on their memory. */
final class UnexpectedQueue {
    private final MessageTable<UnexpectedMessage> untagged = new MessageTable<>();
    private final MessageTable<UnexpectedMessage> tagged = new MessageTable<>();
    private final UnexpectedPool pool;
    private final Sources sources;
    private final OverflowQueue overflow;

    /** Shows a message of the overflow queue to a caller that only looks. */
    private final UnexpectedMessage sight = new UnexpectedMessage(0);

    private long arrivals;

    UnexpectedQueue(UnexpectedPool pool, Sources sources) {
        this.pool = pool;
        this.sources = sources;
        overflow = new OverflowQueue(pool);
    }

    boolean isEmpty() {
        return pool.isEmpty();
    }

    /** Returns a number higher than that of any message so far. */
    long nextArrival() {
        return ++arrivals;
    }

    boolean hasRoom(SourceState source, int length) {
        return !overflow.has(source) && pool.hasRoom(length);
    }

    /** Keeps a whole message, whatever the limits. */
    void add(SourceState source, Envelope envelope, ByteBuffer bytes, int index) {
        if (overflow.has(source) || !pool.canOverdraw()) {
            overflow.add(source, envelope, bytes, index);
        } else {
            addWithinLimit(source, envelope, bytes, index);
        }
    }

    /** Keeps a whole message for which there {@linkplain #hasRoom is room}. */
    void addWithinLimit(SourceState source, Envelope envelope, ByteBuffer bytes, int index) {
        int length = (int) envelope.length();
        Bytes.copy(bytes, index, hold(source, envelope, length).bytes, 0, length);
    }

    /** Keeps an announced message, whatever the limits. */
    void add(SourceState source, Envelope envelope, Rendezvous rendezvous) {
        while (overflow.has(source)) {
            promote(overflow.oldest(source));
        }
        hold(source, envelope, rendezvous);
    }

    /** Keeps a message that has lost its receive, ahead of those that its sender sent later. */
    void putBack(SourceState source, Envelope envelope, Rendezvous rendezvous, long arrival) {
        MessageTable<UnexpectedMessage> table = table(envelope.isTagged());
        List<UnexpectedMessage> later = source.waitingMessages() == 0
                ? List.of()
                : table.from(source).stream()
                        .filter(message -> message.arrival > arrival)
                        .toList();
        later.forEach(table::remove);
        hold(source, envelope, rendezvous).arrival = arrival;
        later.forEach(message -> table.add(message, source, message.envelope.tag()));
    }

    /** Returns the oldest message that a receive accepts, and leaves it waiting. The result lasts until the next call. */
    @Nullable
    UnexpectedMessage find(boolean isTagged, @Nullable SourceState source, long tag, long ignore) {
        UnexpectedMessage message = table(isTagged).find(source, tag, ignore);
        if (message != null || overflow.isEmpty()) {
            return message;
        }
        Overflow entry = overflow.find(isTagged, source, tag, ignore);
        if (entry == null) {
            return null;
        }
        sight.source = entry.source;
        sight.envelope.set(entry.envelope());
        return sight;
    }

    /** Takes out what {@link #find} has just returned. The caller then receives or discards it, and frees it. */
    UnexpectedMessage take(UnexpectedMessage found) {
        Envelope envelope = found.envelope;
        UnexpectedMessage message = found.equals(sight)
                ? promote(requireNonNull(overflow.find(envelope.isTagged(), found.source, envelope.tag(), 0)))
                : found;
        table(envelope.isTagged()).remove(message);
        return message;
    }

    /** Returns the messages that meet a condition, but none of the overflow queue. */
    List<UnexpectedMessage> select(Predicate<UnexpectedMessage> condition) {
        return Stream.concat(untagged.select(condition).stream(), tagged.select(condition).stream())
                .toList();
    }

    /** See {@link TransportHost#withdraw}. */
    void withdraw(Rendezvous rendezvous, Failure why) {
        if (Rendezvous.Control.placeOf(rendezvous) instanceof UnexpectedMessage message) {
            message.takeRendezvous();
            if (message.claimed) {
                message.failure = why;
            } else {
                free(take(message));
            }
        }
    }

    /** Drops a message that has been taken out. */
    void discard(UnexpectedMessage message) {
        Rendezvous rendezvous = message.takeRendezvous();
        if (rendezvous != null) {
            Rendezvous.Control.discard(rendezvous);
        }
        free(message);
    }

    /** Drops every message of one source that has not been taken out. */
    void discardAllFrom(SourceState source) {
        while (overflow.has(source)) {
            overflow.remove(overflow.oldest(source));
        }
        if (source.waitingMessages() > 0) {
            untagged.from(source).forEach(message -> discard(take(message)));
            tagged.from(source).forEach(message -> discard(take(message)));
        }
        sources.forgetIfDone(source);
    }

    /** Drops every message that has not been taken out, and the spare memory. */
    void clear() {
        for (boolean isTagged : new boolean[] {false, true}) {
            for (UnexpectedMessage message = find(isTagged, null, 0, -1);
                    message != null;
                    message = find(isTagged, null, 0, -1)) {
                discard(take(message));
            }
        }
        pool.evictSpares(0);
    }

    void free(UnexpectedMessage message) {
        SourceState source = message.source();
        source.countWaiting(-1, message.bytes.capacity());
        sources.forgetIfDone(source);
        pool.give(message);
        // They get the room before live senders do, who could otherwise keep them waiting for ever.
        while (!overflow.isEmpty() && pool.hasRoom(overflow.oldest().bytes.length)) {
            promote(overflow.oldest());
        }
    }

    private UnexpectedMessage promote(Overflow entry) {
        UnexpectedMessage message = hold(entry.source, entry.envelope(), entry.bytes.length);
        message.bytes.put(0, entry.bytes);
        overflow.remove(entry);
        return message;
    }

    private UnexpectedMessage hold(SourceState source, Envelope envelope, Rendezvous rendezvous) {
        UnexpectedMessage message = hold(source, envelope, 0);
        message.passTo(rendezvous);
        return message;
    }

    private UnexpectedMessage hold(SourceState source, Envelope envelope, int length) {
        UnexpectedMessage message = pool.take(length);
        message.source = source;
        message.envelope.set(envelope);
        message.arrival = nextArrival();
        source.countWaiting(1, message.bytes.capacity());
        table(envelope.isTagged()).add(message, source, envelope.tag());
        return message;
    }

    private MessageTable<UnexpectedMessage> table(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
