package org.fabric.itest.faults;

import java.io.IOException;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Parent;

/** Children that play one script after another. Starting a JVM costs more than most scripts do. */
final class Troupe {
    private static final String PLAYED = "played it";
    private static final Set<ChildJvm> BUSY = ConcurrentHashMap.newKeySet();
    private static final Queue<ChildJvm> IDLE = new ConcurrentLinkedQueue<>();

    /** In a child, what the current script has opened. Null elsewhere. */
    private static volatile Queue<Station> opened;

    private Troupe() {}

    /** They are short of work, and so are better off without the optimizing compiler. */
    static ChildJvm cast(Script script) throws IOException, InterruptedException {
        ChildJvm child = IDLE.poll();
        if (child == null) {
            child = Entries.awaitLoading(ChildJvm.running(Troupe.class)
                    .options("-XX:TieredStopAtLevel=1")
                    .start());
        }
        BUSY.add(child);
        child.send(script.encode());
        return child;
    }

    static boolean isPlaying(ChildJvm child) {
        return BUSY.contains(child);
    }

    /** Waits until a child's script has ended well, which frees the child for another. */
    static void release(ChildJvm child) throws InterruptedException {
        child.expect(PLAYED);
        if (BUSY.remove(child)) {
            IDLE.add(child);
        }
    }

    /** Kills the children whose scripts were not seen to end. */
    static void dismiss(boolean showOutput) {
        for (ChildJvm child : BUSY) {
            BUSY.remove(child);
            child.close();
            System.err.print(showOutput ? child.output() : "");
        }
    }

    /** Has a station closed when the script ends, as the end of its process would. */
    static Station keep(Station station) {
        if (opened != null) {
            opened.add(station);
        }
        return station;
    }

    public static void main(String[] arguments) throws Exception {
        Entries.reportLoaded();
        while (true) {
            opened = new ConcurrentLinkedQueue<>();
            Script.decode(Parent.receive()).run();
            opened.forEach(Station::close);
            Parent.send(PLAYED);
        }
    }
}
