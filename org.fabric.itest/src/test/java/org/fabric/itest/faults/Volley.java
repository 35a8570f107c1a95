package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.itest.support.Scale;

/**
 * Requests and answers with only one side active at a time, so that a lost wake-up stops both for good. Pauses are
 * aimed at the moment when the other side goes to sleep. Bursts of thousands come between single messages, because a
 * busy path may go to sleep in another way than a quiet one.
 */
final class Volley {
    private static final int ROUNDS_PER_BURST = 100;

    private final Station station;
    private final Peer peer;
    private final Buffer buffer;
    private final int spinMicros;

    /** Both sides draw the same plan. */
    private final Random plan;

    private Volley(Station station, Peer peer, int spinMicros, long seed) {
        this.station = station;
        this.peer = peer;
        this.spinMicros = spinMicros;
        buffer = station.domain.buffers().allocate(20_000);
        plan = new Random(seed);
    }

    /** Plays against the other process, with each waiter on a thread and a queue of its own in one domain. */
    static void play(Entry entry, Line line, boolean first, int spinMicros, int waiters) throws Exception {
        try (Station host = entry.with("FI_WAIT_SPIN_US", spinMicros).open()) {
            List<Volley> volleys = new ArrayList<>();
            for (int i = 0; i < waiters; i++) {
                Station station = host.sibling();
                volleys.add(new Volley(station, station.meet(line), spinMicros, Soak.SEED + i));
            }
            int rounds = Soak.costly(1200, 120_000) / waiters;
            List<Task<Void>> tasks = volleys.stream()
                    .map(volley -> Task.run("waiter", () -> volley.play(first, rounds)))
                    .toList();
            for (Task<Void> task : tasks) {
                // Each of its waits has a time limit of its own.
                task.thread.join();
                task.join();
            }
            line.send("played");
            assertThat(host.hear(line)).isEqualTo("played");
        }
    }

    private void play(boolean first, int rounds) throws InterruptedException {
        for (int turn = 0; turn < 2 * rounds; turn++) {
            int count = plan.nextInt(2 * ROUNDS_PER_BURST) == 0 ? Scale.count(1100 + plan.nextInt(3000)) : 1;
            int length = count == 1 && plan.nextInt(10) == 0 ? (int) buffer.size() : 8;
            long pauseNanos = plan.nextInt(2000 * spinMicros + 20_000);
            if (first == (turn % 2 == 0)) {
                send(count, length, pauseNanos);
            } else {
                receive(count, length);
            }
        }
        station.assertSettled();
    }

    /** The pause comes before the last message, so after a burst it meets a side that has just been streaming. */
    private void send(int count, int length, long pauseNanos) throws InterruptedException {
        List<Operation> sends = new ArrayList<>();
        for (int number = 0; number < count; number++) {
            Soak.spin(number == count - 1 ? pauseNanos : 0);
            sends.add(station.send(peer, number, length));
        }
        for (Operation send : sends) {
            send.succeeds();
        }
    }

    private void receive(int count, int length) throws InterruptedException {
        for (int number = 0; number < count; number++) {
            station.receive(null, number, buffer).delivers(number, length);
        }
    }
}
