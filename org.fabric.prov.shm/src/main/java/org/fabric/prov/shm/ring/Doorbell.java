package org.fabric.prov.shm.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import org.fabric.util.libc.Membarrier;
import org.fabric.util.memory.Bytes;

/**
 * How one side of a channel stops polling without missing anything. Each side has an attention word. One that stops
 * sets its word to {@code PARKED} and looks at the rings once more; one that has published looks at the other's word,
 * and sends a byte on the socket if it is parked.
 *
 * <p>Both need a store-load fence between their two steps, and a fence after each frame would halve the message rate.
 * So a side that has taken many frames in a row declares itself {@code STREAMING}: the other then leaves its fence out,
 * and this one runs it for both, by {@link Membarrier}, when it parks. That disturbs other cores, but only once in
 * {@value #STREAM_AFTER} frames at most.
 */
public final class Doorbell {
    private static final int AWAKE = 0;
    private static final int STREAMING = 1;
    private static final int PARKED = 2;

    /** The receiver has taken its last frame; see {@link Gate}. */
    private static final int SEALED = 3;

    private static final int STREAM_AFTER = 1024;

    private final ByteBuffer memory;
    private final LongBuffer words;
    private final int ours;
    private final int theirs;
    private final Runnable wake;

    private int declared = AWAKE;
    private int streak;
    private boolean sawSeal;

    /** Takes what makes the other side's socket readable. */
    public Doorbell(ByteBuffer memory, boolean sender, Runnable wake) {
        this.memory = memory;
        words = memory.duplicate().order(ByteOrder.LITTLE_ENDIAN).asLongBuffer();
        this.wake = wake;
        ours = sender ? Segment.SENDER_ATTENTION : Segment.RECEIVER_ATTENTION;
        theirs = sender ? Segment.RECEIVER_ATTENTION : Segment.SENDER_ATTENTION;
    }

    /**
     * Makes sure that the other side sees what has been published. The JIT must not move the first load ahead of that store, and
     * cannot, since for all it knows they have one address.
     */
    public void ring() {
        if (Membarrier.AVAILABLE && (int) words.get(Segment.word(theirs)) == STREAMING) {
            return;
        }
        VarHandle.fullFence();
        int attention = (int) Bytes.INT.getVolatile(memory, theirs);
        if (attention != AWAKE && attention != STREAMING) {
            attend(attention);
        }
    }

    /** Notes that polling found work. */
    public void served(int frames) {
        if (declared != STREAMING) {
            unpark();
            streak += frames;
            if (streak >= STREAM_AFTER && Membarrier.AVAILABLE) {
                declare(STREAMING);
            }
        }
    }

    /** Asks to be rung, and returns whether the fence that must follow has to reach the other process too. */
    public boolean park() {
        boolean wasStreaming = declared == STREAMING;
        streak = 0;
        declare(PARKED);
        return wasStreaming;
    }

    /** Says that this side is about to take its last frames. Whoever publishes too late for that will see it. */
    public void seal() {
        boolean wasStreaming = declared == STREAMING;
        declare(SEALED);
        fence(wasStreaming);
    }

    /** Comes between a {@link #park()} and the last look at the rings. One call serves any number of doorbells. */
    public static void fence(boolean otherProcessesToo) {
        if (otherProcessesToo) {
            Membarrier.fenceProcesses();
        }
        VarHandle.fullFence();
    }

    /** Returns whether a {@link #ring()} has found the other side sealed. */
    public boolean sawSeal() {
        return sawSeal;
    }

    public void unpark() {
        if (declared == PARKED) {
            declare(AWAKE);
        }
    }

    private void declare(int attention) {
        declared = attention;
        Bytes.INT.setRelease(memory, ours, attention);
    }

    private void attend(int attention) {
        if (attention == SEALED) {
            sawSeal = true;
        } else if (Bytes.INT.compareAndSet(memory, theirs, attention, AWAKE)) {
            wake.run();
        }
    }
}
