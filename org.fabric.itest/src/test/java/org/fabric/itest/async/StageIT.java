package org.fabric.itest.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Message;
import org.fabric.api.RemoteRegion;
import org.junit.jupiter.api.Test;

/** Where the stages of futures run, and what they may do there. */
class StageIT extends EndpointPair {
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

    @Test
    void aStageThatDoesNotReturnStopsNeitherTransfersNorWaitersAndLaterStagesKeepTheirTurn() throws Exception {
        Buffer memory = keep(far.domain().buffers().allocate(8));
        RemoteRegion region =
                far.domain().register(memory, EnumSet.of(Access.REMOTE_READ)).remote();
        Pipe pipe = Pipe.open();
        keep(pipe.source());
        CountDownLatch entered = new CountDownLatch(1);
        far.receive(TAG, 8).thenRun(() -> {
            entered.countDown();
            assertThatCode(() -> pipe.source().read(ByteBuffer.allocate(1))).doesNotThrowAnyException();
        });
        CompletableFuture<Void> later = far.receive(TAG + 1, 8).thenRun(() -> {});
        try (Pipe.SinkChannel release = pipe.sink()) {
            near.send(toFar, TAG, bytes(8));
            entered.await();
            assertThat(near.read(toFar, 8, region, 0).join()).hasSize(8);

            near.send(toFar, TAG + 1, bytes(8));
            near.send(toFar, TAG + 2, bytes(LARGE));
            assertThat(far.receive(TAG + 2, LARGE).join().content().length()).isEqualTo(LARGE);
            assertThat(later).isNotDone();
            release.write(ByteBuffer.allocate(1));
        }
        later.join();
    }

    @Test
    void stagesSeeMessagesInOrderWhileOtherThreadsPollForTheirOwn() {
        int count = 3000;
        CompletableFuture<Void> joining = CompletableFuture.runAsync(() -> {
            for (int number = 0; number < count; number++) {
                near.send(toFar, TAG, ByteBuffer.allocate(4).putInt(number).array());
                near.send(toFar, TAG + 1, bytes(0));
                far.receive(TAG + 1, 0).join();
            }
        });
        Queue<Integer> seen = new ConcurrentLinkedQueue<>();
        List<CompletableFuture<Void>> stages = new ArrayList<>();
        for (int number = 0; number < count; number++) {
            stages.add(far.receive(TAG, 4)
                    .thenAccept(
                            message -> seen.add(ByteBuffer.wrap(message.bytes()).getInt())));
            if (number % 4 == 3) {
                stages.get(number - 2).join();
            }
        }
        stages.forEach(CompletableFuture::join);
        joining.join();
        assertThat(List.copyOf(seen)).hasSize(count).isSorted();
    }

    @Test
    void aThreadThatWaitsRunsNoStageOfAnotherFuture() {
        for (int i = 0; i < 200; i++) {
            CompletableFuture<String> runner = new CompletableFuture<>();
            far.receive(TAG, 0)
                    .thenRun(() -> runner.complete(Thread.currentThread().getName()));
            near.send(toFar, TAG, bytes(0));
            near.send(toFar, TAG + 1, bytes(0));
            far.receive(TAG + 1, 0).join();
            assertThat(runner.join()).startsWith("fabric-progress");
        }
    }
}
