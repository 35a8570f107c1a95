package org.fabric.shell.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.fabric.api.FabricException;
import org.fabric.shell.libc.Affinity;
import org.fabric.shell.pair.Compilers;
import org.fabric.shell.pair.ControlChannel;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Warms up and measures, in spells of traffic. Two spinning threads starve the compilers of a small machine, so both
 * sides rest between spells, until a run of spells has given neither JVM anything to compile. The measured spell is
 * the same code as those before it, so it takes no branch that would throw compiled code away.
 *
 * <p>After each spell, each side sends one byte, which says whether it is warm. The spells after two yeses are the
 * measured ones.
 */
final class Spells {
    private static final Logger LOG = LoggerFactory.getLogger(Spells.class);
    private static final long SPELL_NANOS = Duration.ofMillis(100).toNanos();
    private static final long WARM_UP_LIMIT_NANOS = Duration.ofSeconds(15).toNanos();
    private static final Duration REST_LIMIT = Duration.ofSeconds(2);
    private static final int QUIET_SPELLS = 3;

    /** Short enough that a batch's method is called often, and so compiled whole; long enough to hide the clock. */
    private static final long BATCH_NANOS = 100_000;

    private static final int BOUNCES = 1000;

    private final Traffic traffic;
    private final ControlChannel control;
    private final Side side;
    private final Runnable abort;
    private final Compilers compilers = new Compilers();
    private int batch = 1;
    private volatile @Nullable FabricException peerFailure;

    /** {@code abort} makes the traffic throw, and is called from another thread. */
    Spells(Traffic traffic, ControlChannel control, Side side, Runnable abort) {
        this.traffic = traffic;
        this.control = control;
        this.side = side;
        this.abort = abort;
    }

    /** Returns the measured spells; for the follower, nothing of use. */
    List<Sample> measure() throws InterruptedException {
        try {
            warmUp();
            List<Sample> samples = new ArrayList<>();
            while (samples.size() < side.samples()) {
                CompletableFuture<Boolean> peerDone = watchPeer();
                samples.add(spell(side.duration().toNanos()));
                exchange(true, peerDone);
            }
            return samples;
        } catch (FabricException e) {
            // A closed endpoint is only the effect of the peer's death.
            throw Objects.requireNonNullElse(peerFailure, e);
        }
    }

    private void warmUp() throws InterruptedException {
        long deadline = System.nanoTime() + side.warmUp().toNanos() + WARM_UP_LIMIT_NANOS;
        int quiet = 0;
        for (long spells = 1; ; spells++) {
            CompletableFuture<Boolean> peerWarm = watchPeer();
            double nanos = spell(SPELL_NANOS).round();
            quiet = compilers.catchUp(traffic::progress, REST_LIMIT) ? 0 : quiet + 1;
            LOG.debug("spell {}: {} ns a round; {} without compiling", spells, nanos, quiet);
            boolean settled = quiet >= QUIET_SPELLS;
            boolean late = System.nanoTime() - deadline > 0;
            if (exchange(
                    late || (settled && spells * SPELL_NANOS >= side.warmUp().toNanos()), peerWarm)) {
                if (!settled) {
                    LOG.warn("the JIT compilers have not settled after {} spells, so the figure may be poor", spells);
                }
                return;
            }
        }
    }

    private Sample spell(long nanos) throws InterruptedException {
        Sample sample = Affinity.pinned(side.cpu(), () -> {
            double before = probe();
            double round = side.leads() ? lead(nanos) : follow();
            return new Sample(round, before, probe());
        });
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        return sample;
    }

    private double probe() {
        CacheLine line = side.probe();
        return line == null ? Double.NaN : line.crossing(BOUNCES);
    }

    private double lead(long nanos) {
        repeatFor(nanos / 4); // The follower wakes, and the caches fill.
        double mean = repeatFor(nanos);
        traffic.leadLast();
        return mean;
    }

    private double follow() {
        traffic.follow();
        return Double.NaN;
    }

    private double repeatFor(long nanos) {
        long start = System.nanoTime();
        long now = start;
        long rounds = 0;
        do {
            long batchStart = now;
            traffic.lead(batch);
            rounds += batch;
            now = System.nanoTime();
            // No branch: one that warm-up never took would cost a deoptimisation.
            batch += (int) ((now - batchStart - BATCH_NANOS) >>> 63);
        } while (now - start < nanos && !Thread.currentThread().isInterrupted());
        return (double) (now - start) / rounds;
    }

    /** Awaits the peer's next byte on a thread of its own, which sleeps, and aborts the traffic if the peer dies. */
    private CompletableFuture<Boolean> watchPeer() {
        CompletableFuture<Boolean> answer = new CompletableFuture<>();
        Runnable watch = () -> {
            try {
                answer.complete(control.awaitByte() != 0);
            } catch (FabricException e) {
                peerFailure = e;
                answer.completeExceptionally(e);
                abort.run();
                if (side.probe() != null) {
                    side.probe().abandon();
                }
            }
        };
        new Thread(watch, "fi_bench-watch").start();
        return answer;
    }

    /** Returns whether both sides say yes. */
    private boolean exchange(boolean mine, CompletableFuture<Boolean> theirs) throws InterruptedException {
        control.write(new byte[] {(byte) (mine ? 1 : 0)});
        return await(theirs) && mine;
    }

    private boolean await(CompletableFuture<Boolean> answer) throws InterruptedException {
        while (true) {
            try {
                return answer.get(10, TimeUnit.MILLISECONDS);
            } catch (TimeoutException e) {
                traffic.progress();
            } catch (ExecutionException e) {
                throw Objects.requireNonNull(peerFailure);
            }
        }
    }
}
