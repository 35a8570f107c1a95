package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * More unexpected messages than an endpoint may hold. The receiver is a child, whose heap can be measured. That heap
 * stays within 1 MiB of {@code FI_UNEXPECTED_LIMIT}, the sender is refused, another peer gets through, and draining
 * loses nothing.
 */
class FloodIT {
    /** For what a connection, and the classes that it loads, take beside the messages. */
    private static final long HEAP_SLACK = 1 << 20;

    private static final long EXPECTED = 1L << 30;

    /** Each flood is drained before the next, so whatever one leaves behind counts against the next. */
    private static final List<Integer> LENGTHS = Scale.isReduced() ? List.of(1024) : List.of(8, 1024, 33);

    @RegisterExtension
    final Stage stage = new Stage();

    enum Cap {
        DEFAULT(64 << 20, Soak.count(200_000, 1_000_000)),
        CONFIGURED(2 << 20, Soak.count(20_000, 1_000_000));

        final long bytes;
        final int messages;

        Cap(long bytes, int messages) {
            this.bytes = Scale.isReduced() ? 64 << 10 : bytes;
            this.messages = Scale.isReduced() ? 2000 : messages;
        }
    }

    @ForEachEntry
    void memoryStopsAtTheCapAndNothingIsLost(Entry entry, Cap cap) throws Exception {
        Entry capped = cap == Cap.DEFAULT && !Scale.isReduced() ? entry : entry.with("FI_UNEXPECTED_LIMIT", cap.bytes);
        ChildJvm receiver = stage.start(() -> receive(capped.open(), cap));
        Line line = Line.to(receiver);
        Station flooder = stage.open(entry);
        Station other = stage.open(entry);
        Peer target = flooder.meet(line);
        Peer sameTarget = other.meet(line);
        for (int length : LENGTHS) {
            int accepted = sendUntilHeldBack(flooder, target, line, length, cap);
            assertThat(accepted)
                    .as("messages before the sender was refused")
                    .isBetween(entry.isConnected() ? 1 : (int) (cap.bytes / 8192), cap.messages - 1);

            line.send("measure");
            assertThat(Long.parseLong(flooder.hear(line)))
                    .as("heap for %d messages of %d bytes", accepted, length)
                    .isLessThan(cap.bytes + HEAP_SLACK);
            other.send(sameTarget, EXPECTED, 100).succeeds();
            other.send(sameTarget, EXPECTED + 1, Messages.LARGEST).succeeds();

            for (int number = accepted; number < cap.messages; number++) {
                int next = number;
                flooder.sleepUntil("room", () -> flooder.inject(target, next, length));
            }
            flooder.send(target, EXPECTED, 100).succeeds();
            assertThat(flooder.hear(line)).isEqualTo("drained");
        }
        flooder.assertSettled();
        line.send("finish");
        Stage.succeeds(receiver);
    }

    /**
     * Being held back is being refused after the receiver has had time to take all that it would. Every message has a
     * tag of its own, which is what costs a matcher most.
     */
    private static int sendUntilHeldBack(Station flooder, Peer target, Line line, int length, Cap cap)
            throws InterruptedException {
        int accepted = 0;
        int before;
        do {
            before = accepted;
            line.send("take");
            flooder.hear(line);
            for (int refusals = 0; refusals < 2 && accepted < cap.messages; ) {
                if (flooder.inject(target, accepted, length)) {
                    accepted++;
                    refusals = 0;
                } else {
                    refusals++;
                    flooder.await(Duration.ofMillis(10));
                }
            }
        } while (accepted > before);
        return accepted;
    }

    private static void receive(Station station, Cap cap) throws InterruptedException {
        Peer flooder = station.meet(Line.PARENT);
        Peer other = station.meet(Line.PARENT);
        Buffer large = station.domain.buffers().allocate(Messages.LARGEST);
        assertThat(station.poll()).isZero();
        long baseline = Footprint.liveHeap();
        for (int length : LENGTHS) {
            // Only a tag lets a receive wait for a message behind others.
            Operation behindTheFlood = station.isConnected() ? null : station.receive(flooder, EXPECTED, 100);
            Operation small = station.receive(other, EXPECTED, 100);
            Operation big = station.receive(other, EXPECTED + 1, large);
            while (station.serve(Line.PARENT).equals("take")) {
                station.runFor(Duration.ofMillis(20));
                Parent.send("taken");
            }
            Line.PARENT.send(Footprint.liveHeap() - baseline);
            small.delivers(EXPECTED, 100);
            big.delivers(EXPECTED + 1, Messages.LARGEST);

            Buffer buffer = station.domain.buffers().wrap(new byte[length]);
            for (int number = 0; number < cap.messages; number++) {
                station.receive(flooder, Station.ANY, buffer).delivers(number, length);
            }
            (behindTheFlood != null ? behindTheFlood : station.receive(flooder, EXPECTED, 100)).delivers(EXPECTED, 100);
            station.assertSettled();
            Parent.send("drained");
        }
        station.serve(Line.PARENT);
    }
}
