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
    /** The distance between the messages of a run, which is one cache line. A constant spares the loop's bounds checks. */
    public static final int STRIDE = 64;

    /** Returns whether a message has a chance here. One of the two methods below may follow a true, with no other call of the host between. */
    public abstract boolean isOpen();

    /** Copies one message into its receive, and returns whether it has. */
    public abstract boolean deliver(boolean tagged, long tag, ByteBuffer bytes, int index, int length);

    /**
     * Does the same for a <i>run</i> of messages that have one kind and one length, and returns how many it has taken.
     *
     * @param words the same memory as the bytes, in which a tag costs half as many checks
     * @param tagWord which of those is the first one's tag, if they are tagged
     * @param index where the first one's bytes are
     */
    public abstract int deliverRun(
            boolean tagged, LongBuffer words, int tagWord, ByteBuffer bytes, int index, int length, int count);
}
