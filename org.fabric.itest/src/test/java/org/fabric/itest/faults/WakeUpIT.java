package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.ClosedException;
import org.fabric.api.Counter;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Waits that sleep until there is a reason to wake, and no longer. An idle waiter has no context switch, and no wake-up
 * is lost.
 */
class WakeUpIT {
    private static final Duration FOREVER = Duration.ofDays(1);

    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry
    void idleWaitersNeverRunUntilAMessageAnInterruptOrACloseWakesThem(Entry entry) throws Exception {
        Station station = stage.open(entry);
        ChildJvm partner = stage.start(() -> {
            Station far = entry.open();
            Conversation conversation = new Conversation(far, Line.PARENT);
            conversation.follow();
            far.serve(Line.PARENT);
            far.send(conversation.peer, 1, 8).succeeds();
            far.serve(Line.PARENT);
        });
        Conversation conversation = new Conversation(station, Line.to(partner));
        conversation.advance(Scale.count(2000));
        conversation.finish();
        Station second = station.sibling();
        Counter counter = station.domain.openCounter();
        // A connection's receive names its peer, which may then be probed; so it is posted only when it is needed.
        CompletableFuture<Operation> receive = new CompletableFuture<>();
        if (!entry.isConnected()) {
            receive.complete(station.receive(null, 1, 8));
        }
        Waiter forMessage = new Waiter(() -> {
            while (!receive.isDone() || !receive.join().hasEnded()) {
                station.await(FOREVER);
            }
        });
        Waiter forInterrupt = new Waiter(
                () -> assertThatThrownBy(() -> counter.await(1, FOREVER)).isInstanceOf(InterruptedException.class));
        Waiter forClose =
                new Waiter(() -> assertThatThrownBy(() -> second.await(FOREVER)).isInstanceOf(ClosedException.class));

        assertIdle(forMessage, forInterrupt, forClose);
        if (entry.isConnected()) {
            receive.complete(station.receive(null, 1, 8));
        }
        partner.send("send");
        forMessage.task.join();
        receive.join().delivers(1, 8);

        assertIdle(forInterrupt, forClose);
        forInterrupt.task.thread.interrupt();
        forInterrupt.task.join();

        assertIdle(forClose);
        second.queue.close();
        forClose.task.join();
        partner.send("finish");
        Stage.succeeds(partner);
    }

    @ForEachEntry
    void noWakeUpIsLost(Entry entry) throws Exception {
        Script script = () -> playAll(entry, Line.PARENT, false);
        ChildJvm partner = Scale.isReduced() ? stage.start(script) : script.start(stage.child());
        playAll(entry, Line.to(partner), true);
        Stage.succeeds(partner);
    }

    private static void playAll(Entry entry, Line line, boolean first) throws Exception {
        for (int spinMicros : List.of(0, 2, 30)) {
            for (int waiters : List.of(1, 3)) {
                Volley.play(entry, line, first, spinMicros, waiters);
            }
        }
    }

    /** Lets the waiters settle, and then expects that none of them gets a processor at all. */
    private static void assertIdle(Waiter... waiters) throws InterruptedException, IOException {
        List<Long> before;
        int patience = 40;
        do {
            before = activity(waiters);
            Thread.sleep(100);
        } while (!activity(waiters).equals(before) && --patience > 0);
        Thread.sleep(Soak.count(waiters.length == 3 ? 1200 : 100, 10_000));
        assertThat(activity(waiters)).as("context switches and processor time").isEqualTo(before);
        assertThat(waiters).noneMatch(waiter -> waiter.task.isDone());
    }

    private static List<Long> activity(Waiter... waiters) throws IOException {
        List<Long> numbers = new ArrayList<>();
        for (Waiter waiter : waiters) {
            numbers.add(Footprint.status(waiter.directory, "voluntary_ctxt_switches"));
            numbers.add(Footprint.status(waiter.directory, "nonvoluntary_ctxt_switches"));
            // A thread that spins on a processor of its own is never switched.
            numbers.add(Long.valueOf(Files.readString(waiter.directory.resolve("stat"))
                    .replaceFirst("(?s).*\\) (\\S+ ){11}(\\d+) .*", "$2")));
        }
        return numbers;
    }

    /** A thread, and its directory in /proc. */
    private static final class Waiter {
        final Task<Void> task;
        final Path directory;

        Waiter(Script wait) {
            CompletableFuture<Path> found = new CompletableFuture<>();
            task = Task.run("waiter", () -> {
                found.complete(Path.of("/proc/thread-self").toRealPath());
                wait.run();
            });
            directory = found.join();
        }
    }
}
