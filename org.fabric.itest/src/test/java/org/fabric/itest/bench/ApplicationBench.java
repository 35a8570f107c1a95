package org.fabric.itest.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.fabric.shell.bench.CacheLine;
import org.fabric.shell.pair.Compilers;

/**
 * One of the two processes of a row of {@code rigs/bench/application}. A round is a burst of messages from the leader
 * and one reply. For each measured spell of rounds, the leader prints to standard error: the row, its figure, and the
 * nanoseconds that a cache line took to cross before and after the spell, or 0 on one core.
 */
public final class ApplicationBench {
    private static final long AGAIN = 0;
    private static final long LAST = 1;

    private static final int WINDOW = 64;
    private static final int BATCH = 100;
    private static final int BOUNCES = 1000;
    private static final int MEASURED_SPELLS = 7;
    private static final int MAX_WARM_UP_SPELLS = 40;
    private static final int QUIET_SPELLS = 3;
    private static final long SPELL_NANOS = Duration.ofMillis(100).toNanos();
    private static final Duration REST_LIMIT = Duration.ofSeconds(2);

    private final Partner partner = new Partner();
    private final String row;
    private final boolean leads;
    private final int burst;
    private final CacheLine line;
    private final Messenger messenger;

    /** The nanoseconds of a round, and of a cache line's crossing before and after its spell. */
    private record Sample(double before, double round, double after) {}

    private ApplicationBench(String row, boolean leads, Path folder) throws IOException, InterruptedException {
        this.row = row;
        this.leads = leads;
        burst = row.endsWith("-rate") ? WINDOW : 1;
        line = row.startsWith("one-core-") ? null : new CacheLine(folder.resolve("line"), leads);
        messenger = switch (row) {
            case "polling-latency", "polling-rate" -> new QueueMessenger(partner, leads ? 1 : burst, false);
            case "futures-latency", "futures-rate" -> new FutureMessenger(partner);
            case "one-core-await" -> new QueueMessenger(partner, 1, true);
            case "one-core-socket" -> new SocketMessenger(partner, leads, folder.resolve("socket"));
            default -> throw new IllegalArgumentException("no such row: " + row);
        };
    }

    /** Takes the row, {@code lead} or {@code follow}, and a shared folder that holds an empty file named "line". */
    public static void main(String[] arguments) throws Exception {
        ApplicationBench bench = new ApplicationBench(arguments[0], arguments[1].equals("lead"), Path.of(arguments[2]));
        bench.warmUp();
        bench.measure();
        bench.messenger.close();
    }

    /** The compilers share the one core of their process, so both sides rest until they have nothing left to do. */
    private void warmUp() throws IOException, InterruptedException {
        Compilers compilers = new Compilers();
        for (int spells = 0, quiet = 0; quiet < QUIET_SPELLS && spells < MAX_WARM_UP_SPELLS; spells++) {
            crossing();
            spell();
            boolean compiled = compilers.catchUp(() -> {}, REST_LIMIT);
            quiet = Boolean.parseBoolean(partner.swap(Boolean.toString(compiled))) || compiled ? 0 : quiet + 1;
        }
    }

    /** It prints only at the end, since formatting would give the compilers work. */
    private void measure() throws IOException, InterruptedException {
        List<Sample> samples = new ArrayList<>();
        while (samples.size() < MEASURED_SPELLS) {
            samples.add(new Sample(crossing(), spell(), crossing()));
        }
        partner.swap("done");
        for (Sample sample : leads ? samples : List.<Sample>of()) {
            double figure = burst == 1 ? sample.round() / 2 : 1e3 * burst / sample.round();
            System.err.printf(Locale.ROOT, "%s %.3f %.0f %.0f%n", row, figure, sample.before(), sample.after());
        }
    }

    private double crossing() {
        return line == null ? 0 : line.crossing(BOUNCES);
    }

    /** Returns the nanoseconds of a round, which only the leader knows. */
    private double spell() throws IOException, InterruptedException {
        if (!leads) {
            long word;
            do {
                word = follow();
            } while (word != LAST);
            return Double.NaN;
        }
        long start = System.nanoTime();
        long rounds = 0;
        long nanos;
        do {
            lead(BATCH, AGAIN);
            rounds += BATCH;
            nanos = System.nanoTime() - start;
        } while (nanos < SPELL_NANOS);
        lead(1, LAST);
        return (double) nanos / rounds;
    }

    private void lead(int rounds, long word) throws IOException, InterruptedException {
        for (int i = 0; i < rounds; i++) {
            messenger.send(burst, word);
            if (messenger.receive(1) != word) {
                throw new IllegalStateException("the reply does not repeat the word " + word);
            }
        }
    }

    private long follow() throws IOException, InterruptedException {
        long word = messenger.receive(burst);
        messenger.send(1, word);
        return word;
    }
}
