package org.fabric.itest.conformance;

import java.io.Serializable;
import java.util.List;

/**
 * Runs a test's two scripts at the same time, each with a {@link Side} in a domain of its own. The second is serialized
 * and may run in another process, so it can capture only values such as numbers, enums and serializable records.
 */
final class Pair {
    enum Placement {
        THREADS,
        PROCESSES
    }

    interface Script extends Serializable {
        void play(Side side) throws Exception;
    }

    private final Entry entry;
    private final Placement placement;
    private final FarProcess process;

    Pair(Entry entry, Placement placement, FarProcess process) {
        this.entry = entry;
        this.placement = placement;
        this.process = process;
    }

    void run(Script near, Script far) throws Exception {
        run(new Setup(), near, far);
    }

    void run(Setup setup, Script near, Script far) throws Exception {
        Part nearPart = new Part(entry, setup, near);
        Part farPart = new Part(entry, setup, far);
        if (placement == Placement.PROCESSES) {
            process.run(nearPart, farPart);
            return;
        }
        List<Line> ends = Line.betweenThreads();
        Thread thread = new Thread(() -> farPart.playFar(ends.get(1)), "far side");
        thread.setDaemon(true);
        thread.start();
        nearPart.playNear(ends.get(0));
    }

    /** One side's share of a test. */
    record Part(Entry entry, Setup setup, Script script) implements Serializable {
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
            try (Node node = new Node(entry, setup, line::check)) {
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
