package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeoutException;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.LateMessageException;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;

/** The operations of the endpoint with futures, and giving them up. */
class AsyncEndpointIT extends EndpointPair {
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
}
