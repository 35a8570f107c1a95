package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * Peers that get SIGKILL. Their pending and new operations fail as "peer gone" within a second, what they had reported
 * as sent arrives intact and in order, and a third peer is unaffected.
 */
class KillIT {
    static final Duration NOTICE = Scale.patience(Duration.ofSeconds(1));

    private static final int JOURNAL_BYTES = 1 << 20;

    @RegisterExtension
    final Stage stage = new Stage();

    @TempDir
    Path directory;

    @ForEachEntry
    void killAtAnyMomentFailsWhatInvolvesThePeerAndNothingElse(Entry entry) throws Exception {
        Station survivor = stage.open(entry);
        ChildJvm bystander = stage.start(() -> {
            Station station = entry.open();
            while (Parent.receive().equals("again")) {
                new Conversation(station, Line.PARENT).follow();
                station.assertSettled();
            }
        });
        Random random = Soak.random();
        for (int round = 0; round < Soak.count(Scale.isBrief() ? 3 : 5, 200); round++) {
            Path file = directory.resolve("journal" + round);
            ByteBuffer journal = map(file.toString());
            ChildJvm victim = stage.start(victim(entry, file.toString()));
            victim.expect("ready");
            bystander.send("again");
            Conversation unaffected = new Conversation(survivor, Line.to(bystander));
            Conversation doomed = new Conversation(survivor, Line.to(victim));
            // The other rounds hit first contact.
            if (round % 4 != 1) {
                doomed.advance(random.nextInt(200));
            }

            killUnderTraffic(survivor, doomed, victim, Soak.upTo(Duration.ofMillis(100), random));

            assertThat(IntStream.range(0, JOURNAL_BYTES).filter(n -> journal.get(n) != 0 && !doomed.received.get(n)))
                    .as("messages that were sent in full and then lost, in round %d of seed %d", round, Soak.SEED)
                    .isEmpty();
            unaffected.advance(20);
            unaffected.finish();
            // A peer path that never met the victim tries its owner's, and reports the messages that it finds lost.
            survivor.strays.removeIf(stray -> stray.kind == Completion.Kind.FAULT
                    && stray.error == ErrorCode.PEER_GONE
                    && stray.peer == doomed.peer);
            survivor.assertSettled();
            survivor.forget(doomed.peer);
        }
        bystander.send("enough");
        Stage.succeeds(bystander);
    }

    @ForEachEntry
    void killWakesASleeperThatHasOnlyADirectedReceiveAndHasNeverHeardFromThePeer(Entry entry) throws Exception {
        Station survivor = stage.open(entry);
        ChildJvm victim = stage.start(() -> {
            entry.open().meet(Line.PARENT);
            Parent.receive();
        });
        Peer peer = survivor.meet(Line.to(victim));
        Operation receive = survivor.receive(peer, 1, 8);
        Task<Long> killer = kill(victim, Duration.ofMillis(100));

        receive.findsThePeerGone();
        assertThat(Duration.ofNanos(receive.endNanos - killer.join())).isLessThan(NOTICE);

        survivor.send(peer, 1, 8).findsThePeerGone();
        assertThat(survivor.inject(peer, 1, 8)).isTrue();
        survivor.sleepUntil("the inject's failure", () -> !survivor.strays.isEmpty());
        survivor.strays.remove().findsThePeerGone();
        survivor.assertSettled();
    }

    /** It notes each successful send in a mapped file, which outlives it. */
    private static Script victim(Entry entry, String file) {
        return () -> {
            ByteBuffer journal = map(file);
            Station station = entry.open();
            Parent.send("ready");
            Conversation conversation = new Conversation(station, Line.PARENT);
            conversation.onSent(number -> journal.put(number, (byte) 1));
            conversation.follow();
        };
    }

    private static void killUnderTraffic(Station survivor, Conversation doomed, ChildJvm victim, Duration delay)
            throws InterruptedException {
        Task<Long> killer = kill(victim, delay);
        doomed.outlivePeer();
        survivor.runUntil("the kill", killer::isDone);
        long death = killer.join();
        assertThat(victim.awaitExit()).as(victim::output).isEqualTo(128 + 9);
        for (Operation failure : doomed.failures()) {
            assertThat(Duration.ofNanos(failure.endNanos - death))
                    .as("%s", failure)
                    .isLessThan(NOTICE);
        }
    }

    /** The task's result is the time of death. */
    private static Task<Long> kill(ChildJvm victim, Duration delay) {
        return new Task<>("killer", () -> {
            LockSupport.parkNanos(delay.toNanos());
            victim.kill();
            return System.nanoTime();
        });
    }

    private static ByteBuffer map(String file) throws IOException {
        try (FileChannel channel = FileChannel.open(
                Path.of(file), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            return channel.map(FileChannel.MapMode.READ_WRITE, 0, JOURNAL_BYTES);
        }
    }
}
