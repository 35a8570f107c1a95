package org.fabric.prov.tcp.stream;

import org.fabric.util.progress.Clock;

/**
 * Spaces the reads of a one-way stream of short frames, as a network card coalesces its interrupts. A reader that takes
 * each frame as it lands contends with the kernel's receive path for the socket, and has each segment acknowledged,
 * which slows the sender. A frame is delayed only if it follows another within the pause.
 */
public final class ReadCoalescer {
    /** After this many short reads with nothing sent in between, the traffic counts as one-way. */
    static final int STREAK = 8;

    /** A longer read has batched its frames already. */
    static final int SHORT_READ = 4096;

    private final Clock clock;
    private final long pauseNanos;
    private int streak;
    private long resumeNanos;

    /** Takes the time between two reads, or 0 never to pause. */
    public ReadCoalescer(Clock clock, long pauseNanos) {
        this.clock = clock;
        this.pauseNanos = pauseNanos;
    }

    public boolean isPausing() {
        return streak == STREAK && clock.nanoTime() - resumeNanos < 0;
    }

    /** Notes a read. The rest of a frame that has begun is never kept waiting. */
    public void received(long bytes, boolean endsFrame) {
        streak = bytes > SHORT_READ || !endsFrame ? 0 : Math.min(streak + 1, STREAK);
        if (streak == STREAK) {
            resumeNanos = clock.nanoTime() + pauseNanos;
        }
    }

    /** Notes a write, to which the peer may be about to answer. */
    public void sent() {
        streak = 0;
    }
}
