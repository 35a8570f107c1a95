package org.fabric.util.endpoint;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.util.progress.Internal;

/**
 * The short way in for one source's messages, for as long as each finds a plain receive waiting next in line. They carry no
 * remote data. One that is not taken here goes to {@link TransportHost#deliver}.
 */
@Internal
public abstract class InOrderDelivery {
    /** The distance between the messages of {@link #deliverCompact}. */
    public static final int COMPACT_WORDS = 4;

    /** Returns whether a message has a chance here. One of the methods below may follow a true, with no other call of the host between. */
    public abstract boolean isOpen();

    /** Copies one message into its receive, and returns whether it has. */
    public abstract boolean deliver(boolean tagged, long tag, ByteBuffer bytes, int index, int length);

    /**
     * Does the same for a <i>run</i> of messages that have one kind and one length, and returns how many it has taken.
     *
     * @param tagIndex where the first one's tag is, if they are tagged
     * @param index where the first one's bytes are
     * @param stride how far each lies behind the one before
     */
    public abstract int deliverRun(
            boolean tagged, ByteBuffer bytes, int tagIndex, int index, int stride, int length, int count);

    /**
     * Does the same for a run whose messages lie {@value #COMPACT_WORDS} words apart, each right behind its tag. The constant distance and
     * the view as words spare bounds checks and registers, which gains a twentieth in rate.
     *
     * @param words the same memory as the bytes
     * @param tagWord which of those is the first one's tag
     */
    public abstract int deliverCompact(
            boolean tagged, ByteBuffer bytes, LongBuffer words, int tagWord, int length, int count);
}
