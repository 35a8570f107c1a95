package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.Tags;
import org.jspecify.annotations.Nullable;

/**
 * Messages that had to be taken when the overdraft was used up, because their senders had gone. They have no place in
 * the table, which would cost several times the memory that they took in their transport. All of a source's
 * messages here are younger than those in the table.
 */
final class OverflowQueue {
    /** The heap that one takes beside its bytes. */
    private static final int OVERHEAD = 80;

    private final Map<SourceState, Batch> bySource = new LinkedHashMap<>();
    private final UnexpectedPool pool;

    /** One message. */
    static final class Overflow {
        final SourceState source;
        final byte[] bytes;
        private final boolean tagged;
        private final long tag;
        private final boolean hasData;
        private final long data;

        Overflow(SourceState source, Envelope envelope, byte[] bytes) {
            this.source = source;
            this.bytes = bytes;
            tagged = envelope.isTagged();
            tag = envelope.tag();
            hasData = envelope.hasData();
            data = envelope.data();
        }

        Envelope envelope() {
            return new Envelope().set(tagged, tag, hasData, data, bytes.length);
        }
    }

    /** One source's. The range of its tags spares most searches that would find nothing. */
    private static final class Batch {
        final ArrayDeque<Overflow> messages = new ArrayDeque<>();
        long lowestTag = Long.MAX_VALUE;
        long highestTag = Long.MIN_VALUE;

        @Nullable
        Overflow find(boolean tagged, long tag, long ignore) {
            if (ignore == 0 && (tag < lowestTag || tag > highestTag)) {
                return null;
            }
            for (Overflow message : messages) {
                if (message.tagged == tagged && Tags.accepts(tag, ignore, message.tag)) {
                    return message;
                }
            }
            return null;
        }
    }

    OverflowQueue(UnexpectedPool pool) {
        this.pool = pool;
    }

    boolean isEmpty() {
        return bySource.isEmpty();
    }

    boolean has(SourceState source) {
        return !bySource.isEmpty() && bySource.containsKey(source);
    }

    void add(SourceState source, Envelope envelope, ByteBuffer from, int index) {
        Overflow message = new Overflow(source, envelope, new byte[(int) envelope.length()]);
        from.get(index, message.bytes);
        Batch batch = bySource.computeIfAbsent(source, key -> new Batch());
        batch.messages.addLast(message);
        batch.lowestTag = Math.min(batch.lowestTag, envelope.tag());
        batch.highestTag = Math.max(batch.highestTag, envelope.tag());
        count(message, 1);
    }

    /** Returns the oldest of all. There must be one. */
    Overflow oldest() {
        return bySource.values().iterator().next().messages.getFirst();
    }

    /** Returns a source's oldest. It must have one. */
    Overflow oldest(SourceState source) {
        return requireNonNull(bySource.get(source)).messages.getFirst();
    }

    /** Returns the oldest that a receive accepts. */
    @Nullable
    Overflow find(boolean tagged, @Nullable SourceState source, long tag, long ignore) {
        if (source != null) {
            Batch batch = bySource.get(source);
            return batch == null ? null : batch.find(tagged, tag, ignore);
        }
        for (Batch batch : bySource.values()) {
            Overflow found = batch.find(tagged, tag, ignore);
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    void remove(Overflow message) {
        Batch batch = requireNonNull(bySource.get(message.source));
        batch.messages.remove(message);
        count(message, -1);
        if (batch.messages.isEmpty()) {
            bySource.remove(message.source);
        }
    }

    private void count(Overflow message, int change) {
        pool.charge(change, (long) change * (OVERHEAD + message.bytes.length));
        message.source.countWaiting(change, message.bytes.length);
    }
}
