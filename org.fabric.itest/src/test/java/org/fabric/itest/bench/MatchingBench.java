package org.fabric.itest.bench;

import java.util.EnumSet;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Completion;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.api.Threading;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * The cost of one message from an shm endpoint to itself, while many receives or messages with other tags wait. Each
 * message takes the place of one of them, chosen at random.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 8, time = 400, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Fork(value = 3, jvmArgsAppend = "-XX:+UseSerialGC")
public class MatchingBench {
    @Param({"receives", "messages"})
    public String waiting;

    @Param({"100", "10000"})
    public int count;

    private final SplittableRandom random = new SplittableRandom(1);
    private EndpointStack stack;
    private Buffer buffer;
    private Peer self;
    private boolean receivesWait;

    @Setup
    public void open() {
        Hints hints = Hints.builder()
                .provider("shm")
                .caps(EnumSet.of(Capability.TAGGED))
                .threading(Threading.DOMAIN)
                .build();
        stack = FabricRegistry.load().openRdmEndpoint(hints, 1024);
        buffer = stack.domain().buffers().allocate(16);
        self = stack.peers().insert(stack.endpoint().address());
        receivesWait = waiting.equals("receives");
        LongStream.range(0, count).forEach(this::leaveWaiting);
    }

    @TearDown
    public void close() {
        stack.close();
    }

    @Benchmark
    public void matchOne() {
        long tag = random.nextInt(count);
        if (receivesWait) {
            send(tag);
        } else {
            receive(tag);
        }
        int ended;
        do {
            ended = poll();
        } while (ended == 0);
        leaveWaiting(tag);
    }

    private void leaveWaiting(long tag) {
        if (receivesWait) {
            receive(tag);
        } else {
            send(tag);
            poll();
        }
    }

    private void send(long tag) {
        while (!stack.endpoint().injectTagged(self, tag, buffer, 0, 8)) {
            poll();
        }
    }

    private void receive(long tag) {
        if (!stack.endpoint().receiveTagged(tag, buffer, 8, 8, null)) {
            throw new IllegalStateException("a receive was refused");
        }
    }

    private int poll() {
        return stack.queue().poll(Completion::throwIfFailed);
    }
}
