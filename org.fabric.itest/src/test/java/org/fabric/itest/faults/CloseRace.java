package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.fabric.api.Buffer;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.Threading;
import org.fabric.api.TransmitFlags;

/** One round of {@link CloseRaceIT}: threads send, receive, poll and wait on a new station, while others close it. */
final class CloseRace {
    static final int LONGEST = 40_000;

    private final Station station;
    private final Random random;
    private final Peer sink;
    private final Peer self;
    private final Peer origin;
    private final Buffer source;
    private final Buffer target;
    private final List<Operation> operations = new ArrayList<>();
    private final AtomicInteger attempts = new AtomicInteger();

    enum Victim {
        ENDPOINT,
        QUEUE,
        VECTOR_OR_EVENTS,
        DOMAIN,
        FABRIC,
        SOURCE_BUFFER,
        TARGET_BUFFER
    }

    CloseRace(Station station, String sinkAddress, long seed) {
        this.station = station;
        random = new Random(seed);
        if (station.isConnected()) {
            sink = station.add(station.connector.join(sinkAddress));
            List<MsgEndpoint> ends = station.connector.join(station.connector);
            self = station.add(ends.get(0));
            origin = station.add(ends.get(1));
        } else {
            sink = station.insert(sinkAddress);
            self = station.peers.insert(station.endpoint.address());
            origin = self;
        }
        source = station.domain.buffers().allocate(Footprint.CONSPICUOUS);
        target = station.domain.buffers().allocate(Footprint.CONSPICUOUS);
        Messages.fillWithText(source, LONGEST);
    }

    static int length(long number) {
        return Messages.length(number) % LONGEST;
    }

    /** Returns how many operations were cut short. */
    long run(Victim victim) throws InterruptedException {
        int head = 1 + random.nextInt(40);
        long delayNanos = random.nextInt(100_000);
        boolean twoClosers = random.nextInt(4) == 0;
        List<Task<Void>> tasks = new ArrayList<>(startUsers());
        while (attempts.get() < head && !tasks.get(0).isDone()) {
            LockSupport.parkNanos(10_000);
        }
        if (twoClosers) {
            tasks.add(Task.run("second closer", station.domain::close));
        }
        Soak.spin(delayNanos);
        close(victim);
        // Whatever was closed must itself have stopped the thread that makes calls.
        tasks.get(0).join();
        station.close();
        for (Task<Void> task : tasks) {
            task.join();
        }
        station.drain();
        station.assertSettled();
        check(victim);
        source.close();
        target.close();
        return operations.stream().filter(operation -> operation.error != null).count();
    }

    private List<Task<Void>> startUsers() {
        if (station.info.threading() == Threading.DOMAIN) {
            return List.of(untilClosed("user", () -> {
                transmit();
                station.poll();
                station.await(Duration.ofNanos(attempts.get() % 4 == 0 ? 100_000 : 0));
            }));
        }
        return List.of(
                untilClosed("sender", this::transmit),
                untilClosed("poller", station::poll),
                untilClosed("waiter", () -> station.await(Duration.ofDays(1))));
    }

    static Task<Void> untilClosed(String name, Script step) {
        return Task.run(
                name,
                () -> assertThatThrownBy(() -> {
                            while (true) {
                                step.run();
                                Thread.yield();
                            }
                        })
                        .isInstanceOf(ClosedException.class)
                        .hasMessageContaining("closed"));
    }

    /** Receives outnumber the messages for them, and each has a place of its own, so that all can be checked later. */
    private void transmit() {
        int number = random.nextInt(1 << 20);
        Peer peer = attempts.incrementAndGet() % 2 == 0 ? self : sink;
        long place = (long) operations.size() * LONGEST;
        if (place + LONGEST > target.size()) {
            // The closer is late; these calls still find out when it comes.
            station.endpoint.cancel(this);
            source.getByte(0);
            target.getByte(0);
            return;
        }
        attempt(context -> station.post(origin, Station.ANY, target.span(place, LONGEST), context));
        attempt(station.sending(
                peer, number, source.span(Messages.offset(number), length(number)), TransmitFlags.NONE));
    }

    private void attempt(Predicate<Operation> call) {
        Optional.ofNullable(station.attempt(call)).ifPresent(operations::add);
    }

    private void close(Victim victim) {
        Runnable close = switch (victim) {
            case ENDPOINT -> station.endpoint::close;
            case QUEUE -> station.queue::close;
            case VECTOR_OR_EVENTS -> station.isConnected() ? station.connector.events::close : station.peers::close;
            case DOMAIN -> station.domain::close;
            case FABRIC -> station.fabric::close;
            case SOURCE_BUFFER -> source::close;
            case TARGET_BUFFER -> target::close;
        };
        close.run();
    }

    private void check(Victim victim) throws InterruptedException {
        for (int i = 0; i < operations.size(); i++) {
            Operation operation = operations.get(i);
            if (station.isConnected() && operation.error == ErrorCode.PEER_GONE) {
                // It has both ends of a connection, and the other was the first to go.
                assertThat(operation.peer).isNotSameAs(sink);
            } else if (operation.error != null) {
                operation.fails(ErrorCode.CANCELED, "closed");
            } else if (operation.kind == Completion.Kind.RECEIVE && victim != Victim.TARGET_BUFFER) {
                assertThat(operation.length).isEqualTo(length(operation.tag));
                Messages.check(target, (long) i * LONGEST, operation.tag, length(operation.tag));
            }
        }
    }
}
