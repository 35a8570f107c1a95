package org.fabric.itest.conformance;

import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Info;

/**
 * Runs a test's two scripts at the same time, each with a {@link Side} of its own. The second is serialized and may run
 * in another process, so it can capture only values such as numbers, enums and serializable records.
 */
final class Pair {
    enum Placement {
        /** Two threads share a domain, for an entry that reaches no other. */
        ONE_DOMAIN,
        /** Two threads have a domain each. */
        THREADS,
        PROCESSES;

        static Stream<Placement> of(Info entry) {
            if (Trait.CROSSES_DOMAINS.holdsFor(entry)) {
                return Stream.of(THREADS, PROCESSES);
            }
            return Trait.THREAD_SAFE.holdsFor(entry) ? Stream.of(ONE_DOMAIN) : Stream.empty();
        }
    }

    interface Script extends Serializable {
        void play(Side side) throws Exception;
    }

    private final Entry entry;
    private final Placement placement;
    private final DeviceEnds ends;
    private final FarProcess process;

    Pair(Entry entry, Placement placement, DeviceEnds ends, FarProcess process) {
        this.ends = ends;
        this.entry = entry;
        this.placement = placement;
        this.process = process;
    }

    Info info() {
        return entry.info();
    }

    void run(Script near, Script far) throws Exception {
        run(new Setup(), near, far);
    }

    void run(Setup setup, Script near, Script far) throws Exception {
        switch (placement) {
            case ONE_DOMAIN -> {
                try (Node shared = new Node(entry, setup, () -> {})) {
                    runInThreads(new Part(shared::sharing, near), new Part(shared::sharing, far));
                }
            }
            case THREADS ->
                runInThreads(apart(entry.at(true, ends), setup, near), apart(entry.at(false, ends), setup, far));
            case PROCESSES ->
                process.run(apart(entry.at(true, ends), setup, near), apart(entry.at(false, ends), setup, far));
        }
    }

    private static Part apart(Entry entry, Setup setup, Script script) {
        return new Part(watchdog -> new Node(entry, setup, watchdog), script);
    }

    private static void runInThreads(Part near, Part far) throws Exception {
        List<Line> ends = Line.betweenThreads();
        Thread thread = new Thread(() -> far.playFar(ends.get(1)), "far side");
        thread.setDaemon(true);
        thread.start();
        near.playNear(ends.get(0));
    }

    /** Opens the node in which a side plays. */
    interface Home extends Serializable {
        Node open(Runnable watchdog);
    }

    /** One side's share of a test. */
    record Part(Home home, Script script) implements Serializable {
        void playNear(Line line) throws Exception {
            play(line, true);
            line.awaitEnd();
        }

        void playFar(Line line) {
            try {
                play(line, false);
                line.sendEnd(null);
            } catch (Exception | AssertionError e) {
                line.sendEnd(e);
            }
        }

        private void play(Line line, boolean near) throws Exception {
            try (Node node = home.open(line::check)) {
                try {
                    Side side = new Side(node, line, near);
                    script.play(side);
                    side.meet();
                    node.assertAllRead();
                    side.meet();
                } catch (Exception | AssertionError e) {
                    // If the other side failed first, that is the cause. If not, it must know before this one closes.
                    line.check();
                    line.sendEnd(e);
                    throw e;
                }
            }
        }
    }
}
