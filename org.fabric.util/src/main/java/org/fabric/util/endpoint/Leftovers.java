package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import org.fabric.util.match.Matcher;
import org.jspecify.annotations.Nullable;

/**
 * Messages that had to be taken when the overdraft was used up, because their senders had gone. They have no place in
 * the matcher, which would cost several times the memory that they took in their transport. All of a source's
 * leftovers are younger than its messages in the matcher.
 */
final class Leftovers {
    /** The heap that one takes beside its bytes. */
    private static final int OVERHEAD = 80;

    private final Map<Source, Batch> bySource = new LinkedHashMap<>();
    private final UnexpectedPool pool;

    /** One message. */
    static final class Leftover {
        final Source source;
        final byte[] bytes;
        private final boolean tagged;
        private final long tag;
        private final boolean hasData;
        private final long data;

        Leftover(Source source, Envelope envelope, byte[] bytes) {
            this.source = source;
            this.bytes = bytes;
            tagged = envelope.tagged;
            tag = envelope.tag;
            hasData = envelope.hasData;
            data = envelope.data;
        }

        Envelope envelope() {
            return new Envelope().set(tagged, tag, hasData, data, bytes.length);
        }
    }

    /** One source's. The range of its tags spares most searches that would find nothing. */
    private static final class Batch {
        final ArrayDeque<Leftover> messages = new ArrayDeque<>();
        long lowestTag = Long.MAX_VALUE;
        long highestTag = Long.MIN_VALUE;

        @Nullable
        Leftover find(boolean tagged, long tag, long ignore) {
            if (ignore == 0 && (tag < lowestTag || tag > highestTag)) {
                return null;
            }
            for (Leftover message : messages) {
                if (message.tagged == tagged && Matcher.accepts(tag, ignore, message.tag)) {
                    return message;
                }
            }
            return null;
        }
    }

    Leftovers(UnexpectedPool pool) {
        this.pool = pool;
    }

    boolean isEmpty() {
        return bySource.isEmpty();
    }

    void add(Source source, Envelope envelope, ByteBuffer from, int index) {
        Leftover message = new Leftover(source, envelope, new byte[(int) envelope.length]);
        from.get(index, message.bytes);
        Batch batch = bySource.computeIfAbsent(source, key -> new Batch());
        batch.messages.addLast(message);
        batch.lowestTag = Math.min(batch.lowestTag, envelope.tag);
        batch.highestTag = Math.max(batch.highestTag, envelope.tag);
        count(message, 1);
    }

    /** Returns the oldest of all. There must be one. */
    Leftover oldest() {
        return bySource.values().iterator().next().messages.getFirst();
    }

    /** Returns a source's oldest. It must have one. */
    Leftover oldest(Source source) {
        return requireNonNull(bySource.get(source)).messages.getFirst();
    }

    /** Returns the oldest that a receive accepts. */
    @Nullable
    Leftover find(boolean tagged, @Nullable Source source, long tag, long ignore) {
        if (source != null) {
            return source.leftovers == 0
                    ? null
                    : requireNonNull(bySource.get(source)).find(tagged, tag, ignore);
        }
        for (Batch batch : bySource.values()) {
            Leftover found = batch.find(tagged, tag, ignore);
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    void remove(Leftover message) {
        requireNonNull(bySource.get(message.source)).messages.remove(message);
        count(message, -1);
        if (message.source.leftovers == 0) {
            bySource.remove(message.source);
        }
    }

    private void count(Leftover message, int change) {
        pool.charge(change, (long) change * (OVERHEAD + message.bytes.length));
        message.source.leftovers += change;
        message.source.waitingMessages += change;
        message.source.waitingBytes += (long) change * message.bytes.length;
    }
}
