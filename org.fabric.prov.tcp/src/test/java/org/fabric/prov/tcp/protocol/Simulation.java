package org.fabric.prov.tcp.protocol;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.prov.tcp.stream.MemoryStream;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.util.progress.Clock;

/**
 * Two endpoints whose connection exists only in memory, with a clock of their own. Each step delivers a few bytes or
 * polls one side, as a seed decides.
 */
final class Simulation implements AutoCloseable {
    static final int PEER_TIMEOUT_MILLIS = 30_000;

    private static final int MAX_STEPS = 2_000_000;
    private static final long STEP_NANOS = 10_000;

    final Random random;
    final Side a;
    final Side b;

    /** The most bytes that arrive in one step. Lengths are spread evenly over the powers of two below it. */
    int maxFragment = 1 << 20;

    /** It wraps around early in each test. */
    private long nanoTime = Long.MAX_VALUE - 100 * STEP_NANOS;

    /** Takes the bytes that the connection holds in each direction, and each side's {@code FI_UNEXPECTED_LIMIT}. */
    Simulation(Dialect dialect, long seed, int capacity, long unexpectedLimit) {
        random = new Random(seed);
        Clock clock = () -> nanoTime;
        List<MemoryStream> ends = MemoryStream.pair(capacity, clock);
        Address first = Address.parse("fi_sockaddr_in://192.0.2.1:1");
        Address second = Address.parse("fi_sockaddr_in://192.0.2.2:2");
        a = new Side(new MemoryProvider(first, second, ends.get(0), dialect, clock), unexpectedLimit);
        b = new Side(new MemoryProvider(second, first, ends.get(1), dialect, clock), unexpectedLimit);
    }

    Side other(Side side) {
        return side.equals(a) ? b : a;
    }

    Side either() {
        return random.nextBoolean() ? a : b;
    }

    void step() {
        nanoTime += STEP_NANOS;
        if (random.nextBoolean()) {
            either().stream.deliver(1 + random.nextInt(Math.min(maxFragment, 2 << random.nextInt(20))));
        } else {
            either().poll();
        }
    }

    void runUntil(BooleanSupplier condition) {
        for (int steps = 0; !condition.getAsBoolean(); steps++) {
            if (steps == MAX_STEPS) {
                throw new AssertionError("stuck with " + a.endpoint.statistics() + " and " + b.endpoint.statistics());
            }
            step();
        }
    }

    void finish(Transfer... transfers) {
        runUntil(() -> Stream.of(transfers).allMatch(Transfer::hasEnded));
    }

    /** Lets everything arrive, and polls only some sides, for long enough that nothing more can happen. */
    void settle(Side... awake) {
        for (int i = 0; i < 100; i++) {
            nanoTime += STEP_NANOS;
            a.stream.deliver(Integer.MAX_VALUE);
            b.stream.deliver(Integer.MAX_VALUE);
            Stream.of(awake).forEach(Side::poll);
        }
    }

    /** Lets time pass while nobody polls. */
    void skip(Duration time) {
        nanoTime += time.toNanos();
    }

    /** Lets time pass while one side polls now and then. */
    void pass(Duration time, Side awake) {
        for (long left = time.toMillis(); left > 0; left -= 10) {
            nanoTime += TimeUnit.MILLISECONDS.toNanos(10);
            awake.poll();
        }
    }

    @Override
    public void close() {
        a.close();
        b.close();
    }
}
