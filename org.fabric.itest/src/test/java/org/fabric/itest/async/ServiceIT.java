package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.Request;
import org.fabric.api.RequestHandler;
import org.fabric.api.Service;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A service's life, and how it shares itself among clients. */
class ServiceIT extends EndpointPair {
    private static final int SLOTS = 1024;
    private static final long REQUEST = 0x10L << 56;

    @Test
    void callsWaitForTheFirstHandler() {
        CompletableFuture<byte[]> early = near.call(toFar, bytes(1), PATIENCE);
        CompletableFuture<byte[]> large = near.call(toFar, bytes(LARGE), PATIENCE);
        roundTrip();
        far.serve(Request::bytes);
        assertThat(early.join()).isEqualTo(bytes(1));
        assertThat(large.join()).hasSize(LARGE);
    }

    @Test
    void aStopAnswersWhatHasComeAndRefusesTheRest() throws Exception {
        CompletableFuture<byte[]> reply = new CompletableFuture<>();
        CountDownLatch started = new CountDownLatch(1);
        Service service = far.serveAsync(request -> {
            started.countDown();
            return reply;
        });
        CompletableFuture<byte[]> accepted = near.call(toFar, bytes(0), PATIENCE);
        started.await();
        CompletableFuture<Void> stopped = service.stop();
        assertFails(near.call(toFar, bytes(0), PATIENCE), ErrorCode.SHUT_DOWN, "has not handled");
        assertThatThrownBy(() -> far.serve(Request::bytes)).hasMessageContaining("stop its service first");
        assertThat(stopped).isNotDone();

        reply.complete(bytes(1));
        service.join();
        stopped.join();
        assertThat(accepted.join()).isEqualTo(bytes(1));
        Service second = far.serve(Request::bytes);
        assertThat(near.call(toFar, bytes(2), PATIENCE).join()).isEqualTo(bytes(2));
        far.close();
        second.join();
        second.stop().join();
        assertThatThrownBy(() -> far.serve(Request::bytes)).isInstanceOf(FabricException.class);
    }

    @Test
    void aClientHasABoundedNumberOfRequestsInFlight() throws Exception {
        BlockingQueue<CompletableFuture<byte[]>> owed = new LinkedBlockingQueue<>();
        far.serveAsync(request -> {
            CompletableFuture<byte[]> reply = new CompletableFuture<>();
            owed.add(reply);
            return reply;
        });
        List<CompletableFuture<byte[]>> calls = callMany(near, toFar, SLOTS + 100, bytes(1));
        List<CompletableFuture<byte[]>> running = new ArrayList<>();
        while (running.size() < SLOTS) {
            running.add(owed.take());
        }
        assertFails(near.call(toFar, bytes(1), Duration.ofMillis(50)), ErrorCode.TIMED_OUT, "could not begin");
        assertThat(owed).isEmpty();

        running.forEach(reply -> reply.complete(bytes(2)));
        for (int i = 0; i < 100; i++) {
            owed.take().complete(bytes(2));
        }
        calls.forEach(call -> assertThat(call.join()).isEqualTo(bytes(2)));
    }

    @Test
    void aClientsLargeRequestsStayWithItWhileEarlierOnesAreUnanswered() throws Exception {
        CompletableFuture<byte[]> reply = new CompletableFuture<>();
        Semaphore started = new Semaphore(0);
        far.serveAsync(request -> {
            started.release();
            return request.method() == 0 ? reply : CompletableFuture.completedFuture(bytes(0));
        });
        List<CompletableFuture<byte[]>> calls = new ArrayList<>(callMany(near, toFar, 6, bytes(2 * LARGE)));
        started.acquire(4);
        // Most of these are sent unasked, so the server drops them and pulls them later. A short call passes them all.
        calls.addAll(callMany(near, toFar, 100, bytes(100_000)));
        near.call(toFar, 1, bytes(0), PATIENCE).join();
        assertThat(started.drainPermits()).isOne();

        reply.complete(bytes(1));
        calls.forEach(call -> assertThat(call.join()).isEqualTo(bytes(1)));
        assertThat(started.availablePermits()).isEqualTo(102);
    }

    @Test
    void canceledRequestsCountUntilTheirHandlersAreDoneOrHaveDroppedThem() throws Exception {
        BlockingQueue<CompletableFuture<byte[]>> owed = new LinkedBlockingQueue<>();
        far.serveAsync(request -> {
            CompletableFuture<byte[]> reply = new CompletableFuture<>();
            if (request.method() == 0) {
                owed.add(reply);
            } else {
                reply.complete(bytes(0));
            }
            return reply;
        });
        for (boolean dropped : List.of(false, true)) {
            CompletableFuture<byte[]> canceled = near.call(toFar, bytes(8 * LARGE), PATIENCE);
            List<CompletableFuture<byte[]>> kept = new ArrayList<>(List.of(owed.take()));
            canceled.cancel(false);
            CompletableFuture<byte[]> next = near.call(toFar, 1, bytes(2000), PATIENCE);
            near.call(toFar, 1, bytes(0), PATIENCE).join();
            assertThat(next).isNotDone();

            if (!dropped) {
                kept.get(0).complete(bytes(0));
            }
            kept.clear();
            while (dropped && !next.isDone()) {
                System.gc();
                near.call(toFar, 1, bytes(0), PATIENCE).join();
            }
            next.join();
        }
    }

    @Test
    void aClientIsNotServedWhileHandlersHaveTooManyOfItsCanceledRequests() throws Exception {
        assumeThat(Scale.count(SLOTS))
                .as("a machine that makes 16,384 calls quickly")
                .isEqualTo(SLOTS);
        Queue<CompletableFuture<byte[]>> owed = new ConcurrentLinkedQueue<>();
        Semaphore started = new Semaphore(0);
        far.serveAsync(request -> {
            if (request.method() == 1) {
                return CompletableFuture.completedFuture(bytes(1));
            }
            CompletableFuture<byte[]> reply = new CompletableFuture<>();
            owed.add(reply);
            started.release();
            return reply;
        });
        for (int round = 0; round < 16; round++) {
            List<CompletableFuture<byte[]>> calls = callMany(near, toFar, SLOTS, bytes(0));
            started.acquire(SLOTS);
            calls.forEach(call -> call.cancel(false));
        }
        // A call can take a slot as soon as one cancel is answered, but follows all of them.
        CompletableFuture<byte[]> held = near.call(toFar, 1, bytes(0), PATIENCE);
        AsyncEndpoint other = keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        other.call(other.peers().insert(far.address()), 1, bytes(0), PATIENCE).join();
        assertThatThrownBy(() -> held.get(200, MILLISECONDS)).isInstanceOf(TimeoutException.class);

        owed.remove().complete(bytes(0));
        assertThat(held.join()).isEqualTo(bytes(1));
    }

    /** A server that comes back from a pause has more frames waiting than one poll takes. */
    @ParameterizedTest(name = "executor {0}")
    @ValueSource(booleans = {false, true})
    void noHandlerStartsForARequestWhoseCancelHasArrived(boolean executor) throws Exception {
        assumeThat(far.info().provider())
                .as("a provider whose frames arrive while their receiver does not poll")
                .isIn("shm", "tcp");
        List<Integer> handled = new CopyOnWriteArrayList<>();
        RequestHandler<byte[]> handler = request -> {
            handled.add(request.method());
            return request.bytes();
        };
        Service service = executor ? far.serve(handler, Runnable::run) : far.serve(handler);
        near.call(toFar, 1, bytes(0), PATIENCE).join();

        CountDownLatch resume = farStack.holdPolling();
        callMany(near, toFar, 150, bytes(0)).forEach(call -> call.cancel(false));
        CompletableFuture<byte[]> last = near.call(toFar, 2, bytes(0), PATIENCE);
        Thread.sleep(100);
        resume.countDown();

        last.join();
        service.stop().join();
        assertThat(handled).containsExactly(1, 2);
    }

    @Test
    void aRequestThatItsCancelHasPassedIsNotHandled() throws Exception {
        assumeThat(far.info().provider())
                .as("a provider that sends the bytes of a long request only once its receiver polls")
                .isEqualTo("tcp");
        List<Integer> handled = new CopyOnWriteArrayList<>();
        far.serve(request -> {
            handled.add(request.bytes().length);
            return request.bytes();
        });
        near.call(toFar, bytes(1), PATIENCE).join();

        CountDownLatch resume = farStack.holdPolling();
        near.call(toFar, bytes(120_000), PATIENCE).cancel(false);
        CompletableFuture<byte[]> next = near.call(toFar, bytes(120_001), PATIENCE);
        resume.countDown();

        next.join();
        assertThat(handled).containsExactly(1, 120_001);
    }

    @Test
    void aFullExecutorFailsNoCall() {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(1, 1, 0, SECONDS, new ArrayBlockingQueue<>(1));
        CompletableFuture<byte[]> reply = new CompletableFuture<>();
        far.serve(request -> reply.join(), pool);
        List<CompletableFuture<byte[]>> calls = callMany(near, toFar, 50, bytes(0));
        roundTrip();
        reply.complete(bytes(1));
        calls.forEach(call -> assertThat(call.join()).isEqualTo(bytes(1)));
        pool.shutdown();
    }

    /** The executor's one thread has done the first call, and is not yet ready for the second. */
    @Test
    void anExecutorThatHasJustBeenBusyFailsNoCall() {
        List<CompletableFuture<byte[]>> calls = callMany(near, toFar, 2, bytes(1));
        roundTrip();
        AtomicInteger tasks = new AtomicInteger();
        far.serve(Request::bytes, task -> {
            if (tasks.incrementAndGet() == 2) {
                throw new RejectedExecutionException();
            }
            task.run();
        });
        calls.forEach(call -> assertThat(call.join()).isEqualTo(bytes(1)));
    }

    /** The first handler keeps its thread until the third call, which was rejected, has been handled. */
    @Test
    void aRejectedCallDoesNotWaitForAnotherThreadsHandler() {
        List<CompletableFuture<byte[]>> calls = callMany(near, toFar, 3, bytes(1));
        roundTrip();
        AtomicInteger tasks = new AtomicInteger();
        CountDownLatch began = new CountDownLatch(3);
        far.serve(
                request -> {
                    began.countDown();
                    if (Thread.currentThread().getName().equals("slow")) {
                        began.await();
                    }
                    return request.bytes();
                },
                task -> {
                    switch (tasks.incrementAndGet()) {
                        case 1 -> new Thread(task, "slow").start();
                        case 3 -> throw new RejectedExecutionException();
                        default -> task.run();
                    }
                });
        calls.forEach(call -> assertThat(call.join()).isEqualTo(bytes(1)));
    }

    @Test
    void callsToOneServerDoNotKeepACloseWaitingForAnother() throws Exception {
        far.serve(Request::bytes);
        EndpointStack stalled = keep(Entries.REGISTRY.openRdmEndpoint(hints, 16));
        Peer silent = near.peers().insert(stalled.endpoint().address());
        callMany(near, silent, SLOTS, bytes(8000)).forEach(call -> call.cancel(false));
        Thread closer = new Thread(near::close);
        closer.start();
        while (closer.isAlive()) {
            near.call(toFar, bytes(20_000), PATIENCE);
            closer.join(20);
        }
        assertFails(near.call(toFar, bytes(0), PATIENCE), ErrorCode.BAD_STATE);
    }

    @Test
    void aNewClientPassesAnothersBacklog() throws Exception {
        Semaphore started = new Semaphore(0);
        Semaphore mayEnd = new Semaphore(0);
        List<Peer> order = new CopyOnWriteArrayList<>();
        far.serve(request -> {
            order.add(request.caller());
            started.release();
            mayEnd.acquire();
            Thread.sleep(1);
            return request.bytes();
        });
        AsyncEndpoint other = keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        Peer server = other.peers().insert(far.address());
        mayEnd.release();
        other.call(server, bytes(0), PATIENCE).join();

        List<CompletableFuture<byte[]>> backlog = callMany(near, toFar, 500, bytes(0));
        started.acquire(2);
        CompletableFuture<byte[]> light = other.call(server, bytes(0), PATIENCE);
        other.send(server, TAG, bytes(0)).join();
        mayEnd.release(Integer.MAX_VALUE);
        light.join();
        assertThat(order.lastIndexOf(order.get(0))).isLessThan(20);
        backlog.forEach(call -> call.cancel(false));
    }

    @Test
    void anExecutorsTasksTakeClientsInTurnAndSkipWhatIsCanceled() throws Exception {
        BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();
        List<Integer> order = new ArrayList<>();
        far.serve(
                request -> {
                    order.add(request.bytes().length);
                    return request.bytes();
                },
                tasks::add);
        AsyncEndpoint other = keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        List<Runnable> queued = new ArrayList<>();
        List<CompletableFuture<byte[]>> calls = callMany(near, toFar, 5, bytes(1));
        while (queued.size() < 5) {
            queued.add(tasks.take());
        }
        callMany(other, other.peers().insert(far.address()), 2, bytes(2));
        while (queued.size() < 7) {
            queued.add(tasks.take());
        }
        calls.get(4).cancel(false);
        roundTrip();

        queued.forEach(Runnable::run);
        assertThat(order).containsExactly(1, 2, 1, 2, 1, 1);
    }

    @Test
    void anExecutorThatTakesNothingFailsThatCallAlone() {
        AtomicInteger tasks = new AtomicInteger();
        far.serve(Request::bytes, task -> {
            if (tasks.getAndIncrement() == 0) {
                throw new RejectedExecutionException();
            }
            task.run();
        });
        assertFails(near.call(toFar, bytes(1), PATIENCE), ErrorCode.TRY_AGAIN, "RejectedExecutionException");
        assertThat(near.call(toFar, bytes(1), PATIENCE).join()).isEqualTo(bytes(1));
    }

    @Test
    void aHandlerThatWaitsForALaterCallIsPassed() {
        CompletableFuture<byte[]> later = new CompletableFuture<>();
        CompletableFuture<byte[]> first = near.call(toFar, 1, bytes(0), PATIENCE);
        near.call(toFar, bytes(5), PATIENCE);
        roundTrip();
        far.serve(request -> {
            if (request.method() == 0) {
                later.complete(request.bytes());
            }
            return later.join();
        });
        assertThat(first.join()).isEqualTo(bytes(5));
    }

    @Test
    void aClientThatTakesNoRepliesIsNotServedFurtherAndHoldsUpNoOther() throws Exception {
        Semaphore handled = new Semaphore(0);
        far.serve(request -> {
            handled.release();
            return new byte[request.bytes().length == 0 ? 2 * LARGE : 1];
        });
        EndpointStack deaf = keep(Entries.REGISTRY.openRdmEndpoint(hints, 1024));
        Peer server = deaf.peers().insert(far.address());
        for (int id = 0; id < 100; id++) {
            sendRaw(deaf, server, REQUEST | id, 0);
        }
        handled.acquire(4);
        assertThat(near.call(toFar, bytes(1), PATIENCE).join()).hasSize(1);
        assertThat(handled.availablePermits()).isOne();
        deaf.close();
    }

    @Test
    void aClientThatBreaksTheProtocolIsEvicted() throws Exception {
        far.serve(Request::bytes);
        long[][] frames = {
            {0, 1}, // no version
            {0x1fL << 56, 1}, // no such kind
            {0x11L << 56, 4}, // an offer of no bytes
            {0x11L << 56, 1}, // an offer without a length
            {REQUEST | 0x10000L << 32, 1}, // no such method
            {REQUEST, LARGE} // longer than a frame
        };
        for (long[] frame : frames) {
            EndpointStack rogue = keep(Entries.REGISTRY.openRdmEndpoint(hints, 16));
            Peer server = rogue.peers().insert(far.address());
            CompletableFuture<FabricException> failure = server.failure();
            sendRaw(rogue, server, frame[0], (int) frame[1]);
            while (!failure.isDone()) {
                rogue.queue().await(completion -> {}, Duration.ofMillis(5));
            }
        }
        assertThat(near.call(toFar, bytes(1), PATIENCE).join()).isEqualTo(bytes(1));
    }

    private static void sendRaw(EndpointStack from, Peer to, long header, int length) throws InterruptedException {
        Buffer payload = from.domain().buffers().wrap(new byte[length]);
        while (!from.endpoint().send(to, payload, 0, length, TransmitFlags.REMOTE_DATA, header, null)) {
            from.queue().await(completion -> {}, Duration.ofMillis(5));
        }
        int ended = 0;
        while (ended == 0) {
            ended = from.queue().await(completion -> {}, PATIENCE);
        }
    }

    private static List<CompletableFuture<byte[]>> callMany(
            AsyncEndpoint client, Peer server, int count, byte[] request) {
        return Stream.generate(() -> client.call(server, request, PATIENCE))
                .limit(count)
                .toList();
    }

    /** Returns once the far end has taken in all that was sent to it. */
    private void roundTrip() {
        near.send(toFar, TAG, bytes(0));
        far.receive(TAG).join();
    }
}
