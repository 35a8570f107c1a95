package org.fabric.prov.tcp;

/**
 * Spaces the reads of a one-way stream of short frames, as a network card spaces its interrupts. A reader that takes
 * each frame as it lands fights the kernel's receive path for the socket, and acknowledges each, which slows the
 * stream. A frame is delayed only if it follows another within the pause.
 */
final class Moderator {
    /** After this many short reads with nothing sent in between, the traffic counts as one-way. */
    static final int STREAK = 8;

    /** A longer read has batched its frames already. */
    static final int SHORT_READ = 4096;

    private final long pauseNanos;
    private int streak;
    private long resumeNanos;

    Moderator(long pauseNanos) {
        this.pauseNanos = pauseNanos;
    }

    boolean isPausing() {
        return streak == STREAK && System.nanoTime() - resumeNanos < 0;
    }

    /** Notes a read. The rest of a frame that has begun is never kept waiting. */
    void received(long bytes, boolean endsFrame) {
        streak = bytes > SHORT_READ || !endsFrame ? 0 : Math.min(streak + 1, STREAK);
        if (streak == STREAK) {
            resumeNanos = System.nanoTime() + pauseNanos;
        }
    }

    void sent() {
        streak = 0;
    }
}
