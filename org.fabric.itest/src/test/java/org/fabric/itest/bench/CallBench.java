package org.fabric.itest.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.fabric.shell.bench.CacheLine;
import org.fabric.shell.pair.Compilers;

/**
 * One of the two processes of {@code rigs/bench/calls}. The leader keeps a number of calls in flight, each started by the
 * reply to the one before. For each measured spell it prints to standard error: the stack, the size, that number, the
 * calls in a second, and the nanoseconds that a cache line took to cross before and after the spell.
 */
public final class CallBench {
    /** C2 takes a method up only after thousands of calls, and a stack that is still being compiled runs at half its speed. */
    private static final int WARM_UP_CALLS = 40_000;

    private static final int QUIET_SPELLS = 3;
    private static final int MAX_WARM_UP_SPELLS = 80;
    private static final int MEASURED_SPELLS = 7;
    private static final int BOUNCES = 1000;
    private static final Duration SPELL = Duration.ofMillis(150);
    private static final Duration REST_LIMIT = Duration.ofSeconds(2);

    private final Partner partner = new Partner();
    private final AtomicLong replies = new AtomicLong();
    private final EchoService service;
    private final boolean leads;
    private final byte[] request;
    private final int inFlight;
    private volatile boolean stopping;

    private CallBench(EchoService service, boolean leads, int size, int inFlight) {
        this.service = service;
        this.leads = leads;
        this.inFlight = inFlight;
        request = new byte[size];
    }

    /** Takes {@code STACK-SIZE-IN_FLIGHT}, {@code lead} or {@code follow}, and an empty file that the two share. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        String[] row = arguments[0].split("-", -1);
        boolean leads = arguments[1].equals("lead");
        try (EchoService service = open(row[0])) {
            CallBench bench = new CallBench(service, leads, Integer.parseInt(row[1]), Integer.parseInt(row[2]));
            List<double[]> samples = bench.run(new CacheLine(Path.of(arguments[2]), leads));
            for (double[] sample : leads ? samples : List.<double[]>of()) {
                System.err.printf(
                        Locale.ROOT, "%s %.0f %.0f %.0f%n", String.join(" ", row), sample[1], sample[0], sample[2]);
            }
        }
    }

    private static EchoService open(String stack) {
        return switch (stack) {
            case "netty" -> new NettyEcho(false);
            case "merging" -> new NettyEcho(true);
            case "default" -> new FabricEcho();
            case "wire" -> {
                System.setProperty("FI_TCP_ENABLE_SHM_TRANSFER", "0");
                yield new FabricEcho();
            }
            default -> throw new IllegalArgumentException("no such stack: " + stack);
        };
    }

    private List<double[]> run(CacheLine line) throws InterruptedException {
        if (leads) {
            service.connect(partner.swap("ready"));
        } else {
            partner.swap(service.listen());
        }
        warmUp(line);
        List<double[]> samples = new ArrayList<>();
        while (samples.size() < MEASURED_SPELLS) {
            samples.add(new double[] {line.crossing(BOUNCES), spell(), line.crossing(BOUNCES)});
        }
        partner.swap("done");
        return samples;
    }

    /** The compilers share the one core of their process, so both sides rest until they have nothing left to do. */
    private void warmUp(CacheLine line) throws InterruptedException {
        Compilers compilers = new Compilers();
        long calls = 0;
        int quiet = 0;
        for (int i = 0; i < MAX_WARM_UP_SPELLS && quiet < QUIET_SPELLS; i++) {
            line.crossing(BOUNCES);
            spell();
            calls += replies.get();
            boolean cold = compilers.catchUp(() -> {}, REST_LIMIT) || (leads && calls < WARM_UP_CALLS);
            boolean partnerIsCold = Boolean.parseBoolean(partner.swap(Boolean.toString(cold)));
            quiet = cold || partnerIsCold ? 0 : quiet + 1;
        }
    }

    /** Returns the calls in a second, which only the leader knows. */
    private double spell() throws InterruptedException {
        double rate = Double.NaN;
        if (leads) {
            stopping = false;
            replies.set(0);
            long start = System.nanoTime();
            List<CompletableFuture<Void>> chains =
                    Stream.generate(this::startChain).limit(inFlight).toList();
            Thread.sleep(SPELL.toMillis());
            stopping = true;
            chains.forEach(CompletableFuture::join);
            rate = 1e9 * replies.get() / (System.nanoTime() - start);
        }
        partner.swap("spell over");
        return rate;
    }

    private CompletableFuture<Void> startChain() {
        CompletableFuture<Void> end = new CompletableFuture<>();
        callAgain(end);
        return end;
    }

    private void callAgain(CompletableFuture<Void> end) {
        service.call(request).whenComplete((reply, failure) -> {
            replies.incrementAndGet();
            if (failure != null || reply.length != request.length) {
                end.completeExceptionally(new IllegalStateException("a call has failed", failure));
            } else if (stopping) {
                end.complete(null);
            } else {
                callAgain(end);
            }
        });
    }
}
