package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.fabric.api.Access;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.EndpointStack;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.fabric.api.LateMessageException;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The endpoint with futures, on every provider that is here. */
@ParameterizedClass
@MethodSource("providers")
class AsyncEndpointIT {
    private static final long TAG = 7;
    private static final int LARGE = 1 << 20;

    @Parameter
    Hints hints;

    private final List<AutoCloseable> opened = new ArrayList<>();
    private AsyncEndpoint near;
    private AsyncEndpoint far;
    private Peer toFar;
    private Peer toNear;

    static Stream<Hints> providers() {
        return Entries.distinct()
                .mapToObj(Entries::get)
                .filter(entry -> entry.endpointType() == EndpointType.RDM)
                .map(entry -> Hints.builder()
                        .provider(entry.provider())
                        .fabricName(entry.fabricName())
                        .domainName(entry.domainName())
                        .build());
    }

    @BeforeEach
    void open() {
        near = keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        far = keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        toFar = near.peers().insert(far.address());
        toNear = far.peers().insert(near.address());
    }

    @AfterEach
    void close() {
        assertAll(opened.stream().map(closeable -> closeable::close));
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(thread -> thread.getName().startsWith("fabric-progress"));
    }

    @Test
    void aMessageComesWithItsSenderAndTagAndTheArrayIsFreeAtOnce() {
        for (int length : new int[] {0, 1, 5000, LARGE}) {
            byte[] array = bytes(length);
            CompletableFuture<Void> sent = near.send(toFar, TAG + length, array);
            new Random(0).nextBytes(array);
            Message message = far.receive(null, 0, -1, length + 3).join();
            assertThat(ByteBuffer.wrap(message.bytes())).isEqualTo(ByteBuffer.wrap(bytes(length)));
            assertThat(message.tag()).isEqualTo(TAG + length);
            assertThat(message.source()).isSameAs(toNear);
            sent.join();
        }
    }

    @Test
    void spansAreUsedInPlace() {
        Buffer source = keep(near.domain().buffers().allocate(64));
        Buffer target = keep(far.domain().buffers().allocate(64));
        source.putLong(8, 42);
        near.send(toFar, TAG, source.span(8, 8)).join();
        assertThat(far.receive(toNear, TAG, 0, target.span(16, 32)).join().content())
                .isEqualTo(target.span(16, 8));
        assertThat(target.getLong(16)).isEqualTo(42);
    }

    @Test
    void regionsCanBeWrittenReadAndUpdated() {
        Buffer memory = keep(far.domain().buffers().allocate(LARGE + 8));
        RemoteRegion region = far.domain()
                .register(memory, EnumSet.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
        near.write(toFar, bytes(LARGE), region, 8).join();
        assertThat(ByteBuffer.wrap(near.read(toFar, LARGE, region, 8).join())).isEqualTo(ByteBuffer.wrap(bytes(LARGE)));
        assertThat(near.fetchAtomic(toFar, AtomicOp.SUM, 5, region, 0).join()).isZero();
        assertThat(near.compareAndSwap(toFar, 4, 8, region, 0).join()).isEqualTo(5);
        assertThat(near.compareAndSwap(toFar, 5, 9, region, 0).join()).isEqualTo(5);

        Buffer local = keep(near.domain().buffers().allocate(8));
        near.read(toFar, local.span(), region, 0).join();
        near.write(toFar, local.span(), region, 16).join();
        assertThat(memory.getLong(16)).isEqualTo(9);
        assertFails(near.read(toFar, 9, region, LARGE), ErrorCode.INVALID_ARGUMENT);
    }

    @Test
    void faultsFailTheFutureAndLeaveTheEndpointUsable() {
        near.send(toFar, TAG, bytes(9));
        assertFails(far.receive(TAG, 8), ErrorCode.TRUNCATED);
        assertFails(far.receive(TAG, -1), ErrorCode.INVALID_ARGUMENT);
        near.send(toFar, TAG, bytes(8));
        assertThat(far.receive(TAG, 8).join().bytes()).isEqualTo(bytes(8));

        CompletableFuture<Message> orphan = far.receive(toNear, TAG, 0, 8);
        near.close();
        assertFails(orphan, ErrorCode.PEER_GONE);
    }

    @Test
    void aReceiveThatIsGivenUpTakesNoMessage() {
        CompletableFuture<Message> canceled = far.receive(TAG, 8);
        assertThat(canceled.cancel(false)).isTrue();
        assertThat(canceled).isCancelled();
        assertThatThrownBy(far.receive(TAG, 8).orTimeout(1, MILLISECONDS)::join)
                .hasCauseInstanceOf(TimeoutException.class);
        assertThat(far.receive(TAG, 8).completeOnTimeout(null, 1, MILLISECONDS).join())
                .isNull();
        near.send(toFar, TAG, bytes(8));
        assertThat(far.receive(TAG, 8).join().bytes()).isEqualTo(bytes(8));
    }

    @Test
    void cancelingInARaceWithArrivalsLosesNoMessage() {
        for (int i = 0; i < 1000; i++) {
            CompletableFuture<Message> receive = far.receive(TAG, 20_000);
            int length = i % 10 == 0 ? 20_000 - i : i;
            near.send(toFar, TAG, bytes(length));
            for (int spin = 0; spin < i % 200; spin++) {
                Thread.onSpinWait();
            }
            Message message = (receive.cancel(false) ? far.receive(TAG, 20_000) : receive).join();
            assertThat(message.content().length()).isEqualTo(length);
        }
    }

    @Test
    void manyPlatformThreadsKeepTheirOrder() throws Exception {
        flood(Executors.newCachedThreadPool(), 4, 3000);
    }

    @Test
    void manyVirtualThreadsKeepTheirOrder() throws Exception {
        assumeTrue(Runtime.version().feature() >= 21, "virtual threads need JDK 21");
        flood(
                (ExecutorService) Executors.class
                        .getMethod("newVirtualThreadPerTaskExecutor")
                        .invoke(null),
                500,
                20);
    }

    @Test
    void aStalledPeerMakesCallersWaitAndHoldsUpNoOther() throws Exception {
        EndpointStack stalled = keep(Entries.REGISTRY.openRdmEndpoint(hints, 16));
        System.setProperty("FI_ASYNC_BLOCK_MS", "20");
        AsyncEndpoint sender;
        try {
            sender = keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        } finally {
            System.clearProperty("FI_ASYNC_BLOCK_MS");
        }
        Peer peer = sender.peers().insert(stalled.endpoint().address());
        List<CompletableFuture<Void>> sends = new ArrayList<>();
        do {
            sends.add(sender.send(peer, TAG, new byte[4 << 20]));
        } while (!sends.get(sends.size() - 1).isCompletedExceptionally());
        assertFails(sends.remove(sends.size() - 1), ErrorCode.TRY_AGAIN);
        assertThat(sends).filteredOn(send -> !send.isDone()).hasSize(16);
        assertThatThrownBy(sends.get(15).orTimeout(1, MILLISECONDS)::join).hasCauseInstanceOf(TimeoutException.class);

        sender.send(sender.peers().insert(far.address()), TAG, bytes(8));
        assertThat(far.receive(TAG, 8).join().bytes()).isEqualTo(bytes(8));
        stalled.close();
        sends.subList(0, 15).forEach(send -> assertThatThrownBy(send::join).hasCauseInstanceOf(FabricException.class));
    }

    @Test
    void aRetryAfterATimeLimitNeverHoldsTheTimerThread() {
        Peer peer = fillLaneToAStalledPeer();
        CompletableFuture<Message> limited = near.receive(TAG, 8);
        CompletableFuture<Void> retried =
                limited.handle((message, failure) -> peer).thenCompose(target -> near.send(target, TAG, bytes(8)));
        CompletableFuture<Message> waited =
                limited.exceptionally(failure -> near.receive(TAG, 8).join());
        Phaser ran = new Phaser(2);
        CompletableFuture.allOf(retried, waited).whenComplete((none, failure) -> ran.arrive());
        limited.orTimeout(1, MILLISECONDS);

        // A thread that joins may run the stages itself.
        ran.arriveAndAwaitAdvance();
        assertFails(retried, ErrorCode.TRY_AGAIN);
        assertThatThrownBy(waited::join).hasCauseInstanceOf(IllegalStateException.class);
    }

    @Test
    void callersWaitForRoomInTurnAndCopyNothingMeanwhile() throws Exception {
        CompletableFuture<Void> first = near.send(toFar, TAG, new byte[8 * LARGE]);
        byte[] largest = new byte[64 * LARGE];
        List<Thread> callers = new ArrayList<>();
        for (byte[] array : List.of(largest, new byte[1])) {
            Thread caller = new Thread(() -> near.send(toFar, TAG, array));
            callers.add(caller);
            caller.start();
            while (caller.getState() != Thread.State.TIMED_WAITING) {
                assertThat(caller.isAlive()).isTrue();
                Thread.sleep(1);
            }
        }
        largest[0] = 1;

        far.receive(TAG, 8 * LARGE).join();
        first.join();
        assertThat(far.receive(TAG, largest.length).join().bytes()[0]).isOne();
        assertThat(far.receive(TAG, 8).join().bytes()).hasSize(1);
        for (Thread caller : callers) {
            caller.join();
        }
    }

    @Test
    void theCloseLetsHeldBackSendsBegin() throws Exception {
        near.receive(TAG + 1, 0);
        far.send(toNear, TAG + 1, bytes(0)).join();
        CountDownLatch resume = fillQueueOfFar();
        CompletableFuture<Void> send = far.send(toNear, TAG, bytes(1));
        Thread closer = new Thread(far::close);
        closer.start();
        while (closer.getState() == Thread.State.RUNNABLE) {
            Thread.sleep(1);
        }
        resume.countDown();

        send.join();
        assertThat(near.receive(TAG, 8).join().bytes()).isEqualTo(bytes(1));
        closer.join();
    }

    @Test
    void whatAFullQueueRefusesBeginsInOrderOrIsWithdrawn() throws Exception {
        CountDownLatch resume = fillQueueOfFar();
        List<CompletableFuture<Void>> sends = Stream.of(1, 2, 3)
                .map(length -> far.send(toNear, TAG, bytes(length)))
                .toList();
        assertThat(sends.get(1).cancel(false)).isTrue();
        resume.countDown();
        assertThat(near.receive(TAG, 8).join().bytes()).isEqualTo(bytes(1));
        assertThat(near.receive(TAG, 8).join().bytes()).isEqualTo(bytes(3));
        sends.get(2).join();
    }

    @Test
    void whatNeverBeganIsCanceledByTheClose() throws Exception {
        CountDownLatch resume = fillQueueOfFar();
        CompletableFuture<Void> send = far.send(toNear, TAG, bytes(1));
        far.domain().close();
        resume.countDown();
        assertFails(send, ErrorCode.CANCELED);
    }

    @Test
    void aMessageThatStallsHalfWayIsLateButNotLost() throws Exception {
        EndpointStack stalled = keep(Entries.REGISTRY.openRdmEndpoint(hints, 16));
        Peer peer = stalled.peers().insert(far.address());
        Buffer large = stalled.domain().buffers().wrap(bytes(32 * LARGE));
        Buffer target = far.domain().buffers().wrap(new byte[32 * LARGE]);
        CompletableFuture<Message> receive = far.receive(null, TAG, 0, target.span());
        assertThat(stalled.endpoint().sendTagged(peer, TAG, large, 0, large.size(), null))
                .isTrue();
        while (target.getLong(0) == 0) {
            stalled.queue().poll(Completion::throwIfFailed);
        }
        assertThat(receive.cancel(false)).isFalse();
        Throwable failure = catchThrowable(receive.orTimeout(1, MILLISECONDS)::join);
        CompletableFuture<Message> arrival = ((LateMessageException) failure.getCause()).arrival();
        while (!arrival.isDone()) {
            stalled.queue().poll(Completion::throwIfFailed);
        }
        assertThat(arrival.join().content().length()).isEqualTo(large.size());
    }

    @Test
    void stagesCanCloseEachOthersEndpoints() {
        Phaser together = new Phaser(2);
        CompletableFuture<?> both = CompletableFuture.allOf(
                near.receive(TAG, 8).thenRun(together::arriveAndAwaitAdvance).thenRun(far::close),
                far.receive(TAG, 8).thenRun(together::arriveAndAwaitAdvance).thenRun(near::close));
        near.send(near.peers().insert(near.address()), TAG, bytes(8));
        far.send(far.peers().insert(far.address()), TAG, bytes(8));
        both.join();
    }

    @Test
    void aStageThatWouldWaitForEverThrows() {
        CompletableFuture<Message> never = far.receive(TAG, 8)
                .thenApply(
                        message -> far.receive(TAG, 8).thenApply(next -> next).join());
        near.send(toFar, TAG, bytes(8));
        assertThatThrownBy(never::join).hasCauseInstanceOf(IllegalStateException.class);
    }

    @Test
    void aStageCanWaitForAllOfOrForAnotherStage() {
        CountDownLatch released = new CountDownLatch(1);
        far.receive(TAG + 2, 8).thenRun(released::countDown);
        CompletableFuture<Void> waited = far.receive(TAG, 8).thenRun(() -> {
            CompletableFuture<Message> next = far.receive(TAG + 1, 8);
            near.send(toFar, TAG + 1, bytes(8));
            CompletableFuture.allOf(next).join();
        });
        near.send(toFar, TAG, bytes(8));
        CompletableFuture.allOf(waited).join();

        waited = far.receive(TAG, 8).thenRun(() -> {
            near.send(toFar, TAG + 2, bytes(8));
            assertThatCode(released::await).doesNotThrowAnyException();
        });
        near.send(toFar, TAG, bytes(8));
        CompletableFuture.allOf(waited).join();
    }

    @Test
    void theCloseSaysWhatItCouldNotDeliver() {
        CompletableFuture<Void> send = near.send(toFar, TAG, bytes(LARGE));
        assertThatThrownBy(near::close).isInstanceOf(FabricException.class).hasMessageContaining("1 of its transmits");
        assertFails(send, ErrorCode.CANCELED);

        assertFails(far.receive(toNear, TAG + 1, 0, 8), ErrorCode.PEER_GONE);
        far.send(toNear, TAG, bytes(8));
        assertThatThrownBy(far::close).hasMessageContaining("peer gone");
    }

    @Test
    void aServerThatAllocatesItsReceivesServesOthersWhileAClientIsStalled() throws Exception {
        EndpointStack stalled = Entries.REGISTRY.openRdmEndpoint(hints, 16);
        opened.add(0, stalled);
        Peer peer = stalled.peers().insert(far.address());
        for (int i = 0; i < 3; i++) {
            Buffer request = stalled.domain().buffers().wrap(bytes(LARGE + i));
            assertThat(stalled.endpoint().sendTagged(peer, TAG, request, 0, request.size(), null))
                    .isTrue();
        }
        stalled.queue().await(Completion::throwIfFailed, Duration.ofMillis(200));
        BlockingQueue<Message> served = new LinkedBlockingQueue<>();
        List<CompletableFuture<Message>> receives = new ArrayList<>();
        near.send(toFar, TAG, bytes(8));
        do {
            while (receives.stream().filter(receive -> !receive.isDone()).count() < 3) {
                receives.add(far.receive(TAG, 2 * LARGE).whenComplete((message, e) -> served.offer(message)));
            }
        } while (served.take().content().length() != 8);

        receives.add(far.receive(TAG, 2 * LARGE));
        while (receives.stream().filter(CompletableFuture::isDone).count() < 4) {
            stalled.queue().poll(Completion::throwIfFailed);
        }
        assertThat(receives.stream()
                        .filter(CompletableFuture::isDone)
                        .map(receive -> ByteBuffer.wrap(receive.join().bytes()))
                        .filter(bytes -> bytes.capacity() > 8))
                .containsExactly(
                        ByteBuffer.wrap(bytes(LARGE)),
                        ByteBuffer.wrap(bytes(LARGE + 1)),
                        ByteBuffer.wrap(bytes(LARGE + 2)));
    }

    @Test
    void closingEndsEveryFutureEvenFromAStage() {
        CompletableFuture<Message> pending = far.receive(TAG + 1, 8);
        CompletableFuture<Void> closed = far.receive(TAG, 8).thenRun(far::close);
        near.send(toFar, TAG, bytes(8));
        closed.join();
        assertFails(pending, ErrorCode.CANCELED);
        assertFails(far.receive(TAG, 8), ErrorCode.BAD_STATE);

        pending = near.receive(TAG, 8);
        near.close();
        assertThat(pending).isCompletedExceptionally();
    }

    private Peer fillLaneToAStalledPeer() {
        EndpointStack stalled = Entries.REGISTRY.openRdmEndpoint(hints, 16);
        opened.add(0, stalled);
        Peer peer = near.peers().insert(stalled.endpoint().address());
        CompletableFuture<Void> send = near.send(peer, TAG, new byte[64 * LARGE]);
        opened.add(1, () -> assertThatThrownBy(send::join).hasCauseInstanceOf(FabricException.class));
        return peer;
    }

    /** Holds the endpoint's thread in a stage until the result is counted down, while completions pile up. */
    private CountDownLatch fillQueueOfFar() throws InterruptedException {
        CountDownLatch held = new CountDownLatch(1);
        CountDownLatch resume = new CountDownLatch(1);
        far.receive(TAG, 8).thenRun(() -> {
            held.countDown();
            assertThatCode(resume::await).doesNotThrowAnyException();
        });
        near.send(toFar, TAG, bytes(8));
        held.await();
        for (int i = 0; i < 4096; i++) {
            assertThat(far.receive(TAG, 0).cancel(false)).isTrue();
        }
        return resume;
    }

    private void flood(ExecutorService threads, int senders, int count) throws Exception {
        List<Future<?>> runs = new ArrayList<>();
        for (int i = 0; i < senders; i++) {
            long tag = i;
            runs.add(threads.submit(() -> {
                List<CompletableFuture<Void>> sends = new ArrayList<>();
                for (int number = 0; number < count; number++) {
                    sends.add(near.send(
                            toFar, tag, ByteBuffer.allocate(2000).putInt(number).array()));
                }
                sends.forEach(CompletableFuture::join);
            }));
            runs.add(threads.submit(() -> {
                for (int number = 0; number < count; number++) {
                    assertThat(ByteBuffer.wrap(far.receive(tag, 2000).join().bytes())
                                    .getInt())
                            .isEqualTo(number);
                }
            }));
        }
        try {
            for (Future<?> run : runs) {
                run.get();
            }
        } finally {
            threads.shutdownNow();
        }
    }

    private <T extends AutoCloseable> T keep(T closeable) {
        opened.add(closeable);
        return closeable;
    }

    private static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length + 1).nextBytes(bytes);
        return bytes;
    }

    private static void assertFails(CompletableFuture<?> future, ErrorCode code) {
        assertThatThrownBy(future::join)
                .isInstanceOf(CompletionException.class)
                .cause()
                .isInstanceOfSatisfying(
                        FabricException.class, e -> assertThat(e.code()).isEqualTo(code));
    }
}
