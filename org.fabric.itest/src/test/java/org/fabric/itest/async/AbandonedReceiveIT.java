package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.Hints;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No message vanishes because a caller has stopped waiting. None of this depends on the provider. */
class AbandonedReceiveIT {
    private static final long TAG = 7;
    private static final int ROOM = 100_000;

    private final Hints hints = Hints.builder().provider("shm").build();
    private final AsyncEndpoint sender = Entries.REGISTRY.openAsyncEndpoint(hints);
    private final AsyncEndpoint receiver = Entries.REGISTRY.openAsyncEndpoint(hints);
    private final Peer peer = sender.peers().insert(receiver.address());

    @AfterEach
    void close() {
        sender.close();
        receiver.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aNewReceiveGetsTheMessageAndTheOldFutureTheNext(boolean arrivesFirst) {
        CompletableFuture<Message> old = abandon(receiver.receive(TAG, ROOM));
        if (arrivesFirst) {
            deliver(1);
        }
        CompletableFuture<Message> fresh = receiver.receive(null, 0, -1, ROOM);
        if (!arrivesFirst) {
            deliver(1);
        }
        assertThat(number(fresh)).isOne();
        deliver(2);
        assertThat(number(old)).isEqualTo(2);
    }

    @Test
    void anInterruptedCallerLeavesTheMessageToo() {
        CompletableFuture<Message> old = receiver.receive(TAG, ROOM);
        Thread.currentThread().interrupt();
        assertThatThrownBy(old::get).isInstanceOf(InterruptedException.class);
        assertThat(old.isDone()).isFalse();
        deliver(1);
        assertThat(number(receiver.receive(TAG, ROOM))).isOne();
    }

    @Test
    void aFutureThatIsUsedAgainKeepsItsPlace() {
        CompletableFuture<Message> first = receiver.receive(TAG, ROOM);
        CompletableFuture<Message> second = receiver.receive(TAG, ROOM);
        abandon(first);
        deliver(1);
        deliver(2);
        assertThat(first.isDone()).isTrue();
        assertThat(number(first)).isOne();
        assertThat(number(second)).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anEarlierReceiveGetsTheMessageOnceItIsWaitedFor(boolean waitsFirst) {
        CompletableFuture<Message> first = receiver.receive(TAG, ROOM);
        CompletableFuture<Message> second = receiver.receive(TAG, ROOM);
        abandon(first);
        CompletableFuture<Message> waited = waitsFirst ? second.thenApply(message -> message) : second;
        deliver(1);
        assertThat(number(waited)).isOne();
    }

    @Test
    void aSmallReceiveThatWasAbandonedTruncatesNoLaterMessage() {
        abandon(receiver.receive(TAG, 1));
        deliver(1);
        assertThat(number(receiver.receive(TAG, ROOM))).isOne();
    }

    @Test
    void aStageThatNobodyWaitsForLeavesTheMessageAndGetsTheNextIfItIsUsedAgain() {
        List<Function<CompletableFuture<Message>, CompletableFuture<Message>>> chains = List.of(
                receive -> receive.thenApply(message -> message),
                receive -> receive.copy().whenComplete((message, e) -> {}).thenApplyAsync(message -> message),
                receive -> finishedSend().thenCompose(sent -> receive));
        for (var chain : chains) {
            CompletableFuture<Message> stage = abandon(chain.apply(receiver.receive(TAG, ROOM)));
            deliver(1);
            assertThat(number(receiver.receive(TAG, ROOM))).isOne();
            deliver(2);
            assertThat(number(stage)).isEqualTo(2);
        }
    }

    @Test
    void aReceiveThatAComposingStageStartsTooLateLeavesTheMessage() {
        Queue<Runnable> executor = new ConcurrentLinkedQueue<>();
        CompletableFuture<Message> reply =
                abandon(finishedSend().thenComposeAsync(sent -> receiver.receive(TAG, ROOM), executor::add));
        executor.remove().run();
        deliver(1);
        assertThat(number(receiver.receive(TAG, ROOM))).isOne();
        deliver(2);
        assertThat(number(reply)).isEqualTo(2);
    }

    @Test
    void aStageThatIsCanceledOrTimesOutLeavesTheMessage() {
        assertThat(receiver.receive(TAG, ROOM).thenAccept(message -> {}).cancel(false))
                .isTrue();
        CompletableFuture<byte[]> limited = receiver.receive(TAG, ROOM).thenApply(Message::bytes);
        assertThat(limited.completeExceptionally(new TimeoutException())).isTrue();
        deliver(1);
        assertThat(number(receiver.receive(TAG, ROOM))).isOne();
    }

    @Test
    void aStageThatConsumesTheMessageOrThatOthersDependOnStillGetsIt() {
        CompletableFuture<Message> consumed = new CompletableFuture<>();
        abandon(receiver.receive(TAG, ROOM).thenAccept(consumed::complete));
        deliver(1);
        assertThat(number(consumed)).isOne();

        CompletableFuture<Message> shared = new CompletableFuture<>();
        CompletableFuture<Message> receive = receiver.receive(TAG, ROOM);
        receive.thenApply(shared::complete);
        abandon(receive.thenApply(Message::bytes));
        deliver(2);
        assertThat(number(shared)).isEqualTo(2);
    }

    @Test
    void allOfFindsAFutureThatWasAbandoned() {
        CompletableFuture<Message> held = abandon(receiver.receive(TAG, ROOM));
        deliver(1);
        CompletableFuture.allOf(held).join();
        assertThat(number(held)).isOne();

        CompletableFuture<Message> suspended = abandon(receiver.receive(TAG, ROOM));
        assertThat(receiver.receive(TAG, ROOM).cancel(false)).isTrue();
        deliver(2);
        CompletableFuture.allOf(suspended).join();
        assertThat(number(suspended)).isEqualTo(2);
    }

    @Test
    void theMessageOutlivesTheCancelingOfItsFutureAndTheClosingOfItsBuffer() {
        Buffer buffer = receiver.domain().buffers().allocate(ROOM);
        CompletableFuture<Message> old = abandon(receiver.receive(null, TAG, 0, buffer.span()));
        deliver(1);
        assertThat(old.cancel(false)).isTrue();
        buffer.close();
        assertThat(number(receiver.receive(
                        null, TAG, 0, receiver.domain().buffers().allocate(ROOM).span())))
                .isOne();
    }

    @Test
    void aTimeLimitThatFollowsLeavesTheMessage() {
        CompletableFuture<Message> old = abandon(receiver.receive(TAG, ROOM).orTimeout(200, MILLISECONDS));
        deliver(1);
        LockSupport.parkNanos(MILLISECONDS.toNanos(250));
        assertThat(number(receiver.receive(TAG, ROOM))).isOne();
        assertThatThrownBy(old::join).hasCauseInstanceOf(TimeoutException.class);
    }

    @Test
    void theCloseEndsThemAll() {
        CompletableFuture<Message> suspended = abandon(receiver.receive(TAG, ROOM));
        CompletableFuture<Message> held = receiver.receive(TAG, ROOM);
        CompletableFuture<Message> behind = receiver.receive(TAG, ROOM);
        abandon(held);
        deliver(1);
        receiver.close();
        assertThat(behind).isCompletedExceptionally();
        assertThat(suspended).isCompletedExceptionally();
        assertThat(number(held)).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLoopThatGivesUpInARaceWithArrivalsGetsEveryMessageInOrder(boolean staged)
            throws InterruptedException, ExecutionException {
        int count = 3000;
        CompletableFuture<Void> sending = CompletableFuture.runAsync(() -> {
            SplittableRandom random = new SplittableRandom(1);
            for (int number = 0; number < count; number++) {
                sender.send(
                        peer,
                        TAG,
                        ByteBuffer.allocate(number % 10 == 0 ? ROOM : 4)
                                .putInt(number)
                                .array());
                LockSupport.parkNanos(random.nextInt(3) * 50_000L);
            }
        });
        SplittableRandom random = new SplittableRandom(2);
        for (int next = 0; next < count; ) {
            try {
                CompletableFuture<Message> receive = receiver.receive(TAG, ROOM);
                Message message =
                        (staged ? receive.thenApply(same -> same) : receive).get(random.nextInt(100), MICROSECONDS);
                assertThat(ByteBuffer.wrap(message.bytes()).getInt()).isEqualTo(next++);
            } catch (TimeoutException e) {
                LockSupport.parkNanos(random.nextInt(2) * 30_000L);
            }
        }
        sending.join();
    }

    @Test
    void threadsThatGiveUpInEveryWayGetEachMessageOnce() throws InterruptedException {
        int count = Integer.getInteger("fabric.messages", 3000);
        Queue<Integer> numbers = new ConcurrentLinkedQueue<>();
        AtomicInteger taken = new AtomicInteger();
        List<Thread> takers = IntStream.range(0, 3)
                .mapToObj(seed -> new Thread(() -> {
                    SplittableRandom random = new SplittableRandom(seed);
                    while (taken.get() < count && !Thread.currentThread().isInterrupted()) {
                        Message message = takeOrGiveUp(random);
                        if (message != null) {
                            numbers.add(ByteBuffer.wrap(message.bytes()).getInt());
                            taken.incrementAndGet();
                        }
                    }
                }))
                .toList();
        takers.forEach(Thread::start);
        try {
            for (int number = 0; number < count; number++) {
                sender.send(
                        peer,
                        TAG,
                        ByteBuffer.allocate(number % 10 == 0 ? ROOM : 4)
                                .putInt(number)
                                .array());
                LockSupport.parkNanos(number % 3 * 50_000L);
            }
            for (Thread taker : takers) {
                taker.join();
            }
        } finally {
            takers.forEach(Thread::interrupt);
        }
        assertThat(numbers).hasSize(count).doesNotHaveDuplicates();
    }

    /** Returns null if it has given up, and has then either forgotten its receive or withdrawn it. */
    private Message takeOrGiveUp(SplittableRandom random) {
        CompletableFuture<Message> receive = receiver.receive(null, TAG, random.nextBoolean() ? 0 : 8, ROOM);
        try {
            return receive.get(random.nextInt(100), MICROSECONDS);
        } catch (TimeoutException e) {
            return switch (random.nextInt(4)) {
                case 0 -> receive.cancel(false) ? null : receive.join();
                case 1 -> receive.completeOnTimeout(null, 100, MICROSECONDS).join();
                case 2 ->
                    receive.completeOnTimeout(null, 100, MICROSECONDS)
                            .thenApply(message -> message)
                            .join();
                default -> null;
            };
        } catch (InterruptedException | ExecutionException e) {
            throw new AssertionError(e);
        }
    }

    private CompletableFuture<Void> finishedSend() {
        CompletableFuture<Void> send = sender.send(peer, TAG + 2, new byte[0]);
        send.join();
        return send;
    }

    private static <T> CompletableFuture<T> abandon(CompletableFuture<T> receive) {
        assertThatThrownBy(() -> receive.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);
        return receive;
    }

    /** Returns once the receiver's thread has dealt with the message. */
    private void deliver(int number) {
        CompletableFuture<Message> behind = receiver.receive(TAG + 1, 0);
        sender.send(peer, TAG, ByteBuffer.allocate(4).putInt(number).array());
        sender.send(peer, TAG + 1, new byte[0]);
        behind.join();
    }

    private static int number(CompletableFuture<Message> receive) {
        return ByteBuffer.wrap(receive.join().bytes()).getInt();
    }
}
