package org.fabric.group;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.fabric.api.Buffers;
import org.fabric.api.Domain;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.SharedMemory;
import org.fabric.group.bootstrap.Bootstrap;

/** A job whose ranks are threads of this JVM. */
final class Job {
    static final FabricRegistry REGISTRY = FabricRegistry.load();

    private static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("fabric.timeout.seconds", 60));

    private final int size;
    private final CyclicBarrier meeting;
    private IntFunction<String> provider = rank -> "shm";
    private IntUnaryOperator host = rank -> 0;
    private int loner = -1;
    private final Map<Integer, EndpointStack> endpoints = new ConcurrentHashMap<>();

    interface Program {
        void run(Group world) throws Exception;
    }

    private Job(int size) {
        this.size = size;
        meeting = new CyclicBarrier(size);
    }

    static Job of(int size) {
        return new Job(size);
    }

    Job on(String name) {
        return on(rank -> name);
    }

    Job on(IntFunction<String> names) {
        provider = names;
        return this;
    }

    /** Has the algorithms take the ranks for those of several hosts. */
    Job hosts(IntUnaryOperator hostOfRank) {
        host = hostOfRank;
        return this;
    }

    /** Has one rank fail to allocate shared memory, and to attach to it. */
    Job sharingNothingAt(int rank) {
        loner = rank;
        return this;
    }

    /** Closes a rank's endpoint behind its group's back, which the other ranks cannot tell from a death. */
    void kill(int rank) {
        endpoints.get(rank).close();
    }

    /** Waits for all ranks without the fabric, so that a failure cannot reach a rank that is still in an earlier call. */
    void meet() throws Exception {
        meeting.await();
    }

    Map<String, Long> statistics(int rank) {
        return endpoints.get(rank).endpoint().statistics();
    }

    /** Makes enough calls for a group in shared memory to set up its fast boxes. */
    static void warmUp(Group group) {
        IntStream.range(0, 32).forEach(i -> group.barrier());
    }

    /** Runs a program at every rank, and fails with the first failure of any. */
    void run(Program program) {
        List<Bootstrap> bootstraps = Bootstrap.threads(size);
        inParallel(size, rank -> () -> {
            try (Group world = builder(bootstraps.get(rank)).join()) {
                meet();
                program.run(world);
            }
            return null;
        });
    }

    Group.Builder builder(Bootstrap bootstrap) {
        int rank = bootstrap.rank();
        return Group.builder()
                .registry(spyOn(rank))
                .hints(Hints.builder().provider(provider.apply(rank)).build())
                .bootstrap(new Placed(bootstrap, "host" + host.applyAsInt(rank)));
    }

    static <T> List<T> inParallel(int threads, IntFunction<Callable<T>> task) {
        ExecutorService pool = Executors.newCachedThreadPool();
        try {
            var ended = new ExecutorCompletionService<T>(pool);
            List<Future<T>> futures = IntStream.range(0, threads)
                    .mapToObj(i -> ended.submit(task.apply(i)))
                    .toList();
            for (int i = 0; i < threads; i++) {
                Future<T> next = ended.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
                assertThat(next).as("a rank hangs").isNotNull();
                next.get();
            }
            List<T> results = new ArrayList<>();
            for (Future<T> future : futures) {
                results.add(future.get());
            }
            return results;
        } catch (ExecutionException | InterruptedException e) {
            throw new AssertionError(e.getCause() == null ? e : e.getCause());
        } finally {
            pool.shutdownNow();
        }
    }

    private FabricRegistry spyOn(int rank) {
        return intercept(FabricRegistry.class, REGISTRY, result -> {
            if (result instanceof EndpointStack stack) {
                endpoints.put(rank, stack);
                return rank == loner ? withoutSharedMemory(stack) : stack;
            }
            return result;
        });
    }

    private static Object withoutSharedMemory(Object part) {
        if (part instanceof EndpointStack stack) {
            return intercept(EndpointStack.class, stack, Job::withoutSharedMemory);
        } else if (part instanceof Domain domain) {
            return intercept(Domain.class, domain, Job::withoutSharedMemory);
        } else if (part instanceof Buffers buffers) {
            return intercept(Buffers.class, buffers, Job::withoutSharedMemory);
        } else if (part instanceof SharedMemory memory) {
            memory.close();
            throw new FabricException(ErrorCode.NO_MEMORY, "this rank shares no memory");
        }
        return part;
    }

    /** Returns a proxy that passes what each method returns through a filter. */
    private static <T> T intercept(Class<T> type, T real, UnaryOperator<Object> filter) {
        InvocationHandler handler = (proxy, method, arguments) -> {
            try {
                return filter.apply(method.invoke(real, arguments));
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        };
        return type.cast(Proxy.newProxyInstance(Job.class.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private record Placed(Bootstrap inner, String label) implements Bootstrap {
        @Override
        public int rank() {
            return inner.rank();
        }

        @Override
        public int size() {
            return inner.size();
        }

        @Override
        public Optional<String> host() {
            return Optional.of(label);
        }

        @Override
        public List<byte[]> allGather(byte[] value, Duration timeout) {
            return inner.allGather(value, timeout);
        }

        @Override
        public void close() {
            inner.close();
        }
    }
}
