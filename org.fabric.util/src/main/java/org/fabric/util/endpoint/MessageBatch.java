package org.fabric.util.endpoint;

import org.fabric.util.progress.Internal;

/**
 * Whole messages of one source that lie in one buffer and carry no remote data, oldest first. A transport fills one in
 * again for each {@link TransportHost#deliverInOrder}.
 */
@Internal
public final class MessageBatch {
    /** The most messages in a batch. With more, the last handler of a burst runs later, and the rate falls. */
    public static final int CAPACITY = 16;

    private static final long TAGGED = 1L << 31;

    /** For each message, its tag and then its index, whether it is tagged, and its length. */
    private final long[] words = new long[2 * CAPACITY];

    public void set(int position, boolean tagged, long tag, int index, int length) {
        words[2 * position] = tagged ? tag : 0;
        words[2 * position + 1] = (long) index << 32 | (tagged ? TAGGED : 0) | length;
    }

    public boolean isTagged(int position) {
        return (words[2 * position + 1] & TAGGED) != 0;
    }

    public long tag(int position) {
        return words[2 * position];
    }

    /** Returns where in the buffer a message's bytes start. */
    public int index(int position) {
        return (int) (words[2 * position + 1] >>> 32);
    }

    public int length(int position) {
        return (int) words[2 * position + 1] & Integer.MAX_VALUE;
    }
}
