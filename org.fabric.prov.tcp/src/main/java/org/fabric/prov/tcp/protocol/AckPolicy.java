package org.fabric.prov.tcp.protocol;

import org.fabric.util.progress.Clock;

/**
 * Decides whether an acknowledgement is <i>corked</i>: written to the socket, but left there for the next frame to take
 * along. Sending a segment takes about as long as the rest of a hop, and the application gets the message only afterwards.
 * So that pays where the application answers each message at once, and it begins only after a long run of such answers.
 */
final class AckPolicy {
    /** A run of this length saves about as much time as the corked acknowledgement that ends it can lose. */
    static final int STREAK = 256;

    static final long PROMPT_NANOS = 30_000;

    /** What a late answer takes from the run. It is less than all, as any thread is interrupted now and then. */
    private static final int PENALTY = STREAK / 4;

    private final Clock clock;
    private int streak;
    private boolean awaitsAnswer;
    private long acknowledgedNanos;

    AckPolicy(Clock clock) {
        this.clock = clock;
    }

    /** Hears that an acknowledgement has nothing to travel with, and returns whether to cork it. */
    boolean onLoneAck() {
        if (awaitsAnswer) {
            streak = 0;
        }
        awaitsAnswer = true;
        acknowledgedNanos = clock.nanoTime();
        return streak >= STREAK;
    }

    /** Hears that the application sends something to the peer. */
    void onRequest() {
        if (awaitsAnswer) {
            awaitsAnswer = false;
            boolean prompt = clock.nanoTime() - acknowledgedNanos <= PROMPT_NANOS;
            streak = prompt ? Math.min(streak + 1, STREAK + PENALTY) : Math.max(0, streak - PENALTY);
        }
    }
}
