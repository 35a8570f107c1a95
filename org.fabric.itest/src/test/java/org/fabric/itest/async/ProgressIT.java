package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Message;
import org.fabric.api.RemoteRegion;
import org.junit.jupiter.api.Test;

/** A thread that waits for a future polls for it, and the endpoint's own thread polls whenever no such thread does. */
class ProgressIT extends EndpointPair {
    @Test
    void theEndpointServesPeersAndUnseenStagesOnceItsCallerStopsPolling() {
        Buffer memory = keep(far.domain().buffers().allocate(8));
        memory.putByte(0, (byte) 42);
        RemoteRegion region =
                far.domain().register(memory, EnumSet.of(Access.REMOTE_READ)).remote();
        exchangeUntilThisThreadPolls();
        assertThat(near.read(toFar, 1, region, 0).join()).containsExactly(42);

        exchangeUntilThisThreadPolls();
        CompletableFuture<Message> receive = far.receive(TAG, 8);
        near.send(toFar, TAG, bytes(8));
        CompletableFuture.allOf(receive).join();
        assertThat(receive.join().bytes()).isEqualTo(bytes(8));
    }

    @Test
    void aParkedThreadWakesHoweverItsFutureIsCompleted() throws Exception {
        List<Consumer<CompletableFuture<Message>>> ways = List.of(
                future -> future.cancel(false),
                future -> future.completeOnTimeout(null, 1, MILLISECONDS),
                future -> future.completeAsync(() -> null),
                future -> future.obtrudeException(new CancellationException()));
        for (Consumer<CompletableFuture<Message>> way : ways) {
            CompletableFuture<Message> receive = far.receive(TAG, 8);
            FutureTask<Message> wait = new FutureTask<>(receive::join);
            Thread waiter = new Thread(wait);
            waiter.start();
            while (waiter.getState() != Thread.State.TIMED_WAITING) {
                Thread.sleep(1);
            }
            way.accept(receive);
            waiter.join();
            assertThat(receive).isDone();
        }
    }

    @Test
    void joinKeepsAnInterruptAndStillGetsItsMessage() {
        exchangeUntilThisThreadPolls();
        CompletableFuture<Message> receive = far.receive(TAG, 8);
        CompletableFuture.delayedExecutor(5, MILLISECONDS).execute(() -> near.send(toFar, TAG, bytes(8)));
        Thread.currentThread().interrupt();
        assertThat(receive.join().bytes()).isEqualTo(bytes(8));
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void aLackOfHeapInACallersPollClosesTheEndpointAndFailsItsFutures() {
        CompletableFuture<Message> pending = far.receive(TAG + 1, 8);
        Thread caller = Thread.currentThread();
        farStack.beforeEachWait(() -> {
            if (Thread.currentThread().equals(caller)) {
                throw new OutOfMemoryError("as a test");
            }
            return null;
        });
        assertThatThrownBy(() -> {
                    while (true) {
                        exchange();
                    }
                })
                .hasMessageContaining("closed");
        assertThatThrownBy(pending::join).hasMessageContaining("closed");
        assertFails(far.nextFault(), ErrorCode.NO_MEMORY);
    }

    private void exchangeUntilThisThreadPolls() {
        Thread caller = Thread.currentThread();
        AtomicBoolean polled = new AtomicBoolean();
        farStack.beforeEachWait(
                () -> polled.compareAndSet(false, Thread.currentThread().equals(caller)));
        while (!polled.get()) {
            exchange();
        }
    }

    private void exchange() {
        CompletableFuture<Message> receive = far.receive(TAG, 0);
        CompletableFuture<Void> send = near.send(toFar, TAG, bytes(0)).exceptionally(failure -> null);
        try {
            receive.join();
        } finally {
            send.join();
        }
    }
}
