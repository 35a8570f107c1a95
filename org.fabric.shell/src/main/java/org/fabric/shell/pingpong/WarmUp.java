package org.fabric.shell.pingpong;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.fabric.shell.pair.Compilers;
import org.fabric.shell.pair.ControlChannel;

/**
 * Round trips that are not reported, so that those which are run compiled code. The C tool has no such phase, so both
 * sides must be ours.
 *
 * <p>Spells of traffic alternate with rests, since two spinning threads starve the compilers of a small machine. After
 * each burst of one size, each side sends one byte with its {@link Wish}, and both follow the later of the two.
 */
final class WarmUp {
    private static final Duration LIMIT = Duration.ofSeconds(3);
    private static final Duration SPELL = Duration.ofMillis(150);
    private static final Duration REST_LIMIT = Duration.ofMillis(300);
    private static final int QUIET_SPELLS = 2;

    /** As many as a run has by default, so that the timing loop is called often, and compiled whole. */
    private static final int BATCH = 10;

    private static final int BURST_BYTES = 2 << 20;
    private static final int MAX_BURST = 300;

    private enum Wish {
        GO_ON('g'),
        REST('r'),
        STOP('s');

        final byte code;

        Wish(char code) {
            this.code = (byte) code;
        }
    }

    /** Makes round trips of one size, and returns the nanoseconds that they took. */
    interface Trips {
        long time(int size, int count) throws InterruptedException;
    }

    private final ControlChannel control;
    private final Trips trips;
    private final Runnable progress;
    private final Compilers compilers = new Compilers();
    private final long start = System.nanoTime();
    private int next;

    WarmUp(ControlChannel control, Trips trips, Runnable progress) {
        this.control = control;
        this.trips = trips;
        this.progress = progress;
    }

    /** Makes a burst of round trips, after which both sides are awake and their caches hold the buffers. */
    static void leadIn(Trips trips, int size) throws InterruptedException {
        int count = Math.max(1, Math.min(MAX_BURST, BURST_BYTES / Math.max(1, size)));
        for (; count > 0; count -= BATCH) {
            trips.time(size, Math.min(count, BATCH));
        }
    }

    /** Goes on until neither JVM has anything left to compile, or the time is up. */
    void run(List<Integer> sizes) throws InterruptedException {
        Duration rest = Collections.min(List.of(REST_LIMIT, control.timeout().dividedBy(2)));
        agree(Wish.GO_ON); // A peer with other options shows it here, before any message is sent.
        int quiet = 0;
        while (!sizes.isEmpty() && quiet < QUIET_SPELLS && spell(sizes) == Wish.REST) {
            boolean compiled = compilers.catchUp(progress, rest);
            quiet = agree(compiled ? Wish.REST : Wish.GO_ON) == Wish.GO_ON ? quiet + 1 : 0;
        }
    }

    private Wish spell(List<Integer> sizes) throws InterruptedException {
        long spellStart = System.nanoTime();
        Wish wish;
        do {
            leadIn(trips, sizes.get(next++ % sizes.size()));
            long now = System.nanoTime();
            boolean late = now - start > LIMIT.toNanos();
            wish = agree(late ? Wish.STOP : now - spellStart > SPELL.toNanos() ? Wish.REST : Wish.GO_ON);
        } while (wish == Wish.GO_ON);
        return wish;
    }

    private Wish agree(Wish mine) throws InterruptedException {
        control.write(new byte[] {mine.code});
        byte code = control.read(1, "its part of the warm-up", progress)[0];
        for (Wish theirs : Wish.values()) {
            if (theirs.code == code) {
                return theirs.compareTo(mine) > 0 ? theirs : mine;
            }
        }
        throw ControlChannel.violation("did not warm up");
    }
}
