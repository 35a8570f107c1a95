package org.fabric.itest.async;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.Request;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.Test;

/** Calls, as their client sees them. */
class CallIT extends EndpointPair {
    private static final int FRAME = 128 << 10;

    @Test
    void requestsAndRepliesOfEverySizeArriveWhole() {
        far.serve(Request::bytes);
        for (int length : new int[] {0, 1, 1024, 1025, 4097, 8193, FRAME, FRAME + 1, 2 * FRAME, 3 * LARGE + 5}) {
            byte[] request = bytes(length);
            CompletableFuture<byte[]> reply = near.call(toFar, request, PATIENCE);
            Arrays.fill(request, (byte) 0);
            assertThat(Arrays.equals(reply.join(), bytes(length)))
                    .as("%d bytes", length)
                    .isTrue();
        }
    }

    @Test
    void theHandlerMayReuseItsReply() {
        byte[] scratch = new byte[20_000];
        far.serve(request -> {
            Arrays.fill(scratch, (byte) request.method());
            return scratch;
        });
        List<CompletableFuture<byte[]>> replies = IntStream.range(0, 200)
                .mapToObj(method -> near.call(toFar, method, bytes(0), PATIENCE))
                .toList();
        for (int method = 0; method < replies.size(); method++) {
            assertThat(replies.get(method).join()).startsWith((byte) method).endsWith((byte) method);
        }
    }

    @Test
    void aClientThatWasNeverInsertedIsAnsweredAndCanBeCalledBack() {
        AsyncEndpoint client = keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        client.serve(request -> bytes(request.method()));
        far.serveAsync(request -> far.call(request.caller(), request.method() / 257, request.bytes(), PATIENCE));
        assertThat(client.call(client.peers().insert(far.address()), 65_535, bytes(0), PATIENCE)
                        .join())
                .isEqualTo(bytes(255));
        assertThat(far.peers().size()).isOne();
    }

    @Test
    void callsAndTaggedMessagesDoNotMeet() {
        CompletableFuture<Message> atServer = far.receive(null, 0, -1);
        CompletableFuture<Message> atClient = near.receive(null, 0, -1);
        far.serve(Request::bytes);
        assertThat(near.call(toFar, bytes(LARGE), PATIENCE).join()).hasSize(LARGE);
        assertThat(List.of(atServer, atClient)).noneMatch(CompletableFuture::isDone);
        near.send(toFar, TAG, bytes(3));
        assertThat(atServer.join().bytes()).isEqualTo(bytes(3));
    }

    @Test
    void whateverAHandlerThrowsReachesTheCaller() {
        far.serveAsync(request -> switch (request.method()) {
            case 1 -> throw new IOException("no such file: é");
            case 2 -> throw new StackOverflowError();
            case 3 -> null;
            case 4 -> CompletableFuture.completedFuture(null);
            case 5 ->
                CompletableFuture.supplyAsync(() -> {
                    throw new IllegalStateException("x".repeat(LARGE));
                });
            case 6 -> CompletableFuture.completedFuture(far.receive(TAG).join().bytes());
            case 7 ->
                throw new IllegalStateException() {
                    private static final long serialVersionUID = 1;

                    @Override
                    public String getMessage() {
                        throw new UnsupportedOperationException();
                    }
                };
            default -> CompletableFuture.completedFuture(request.bytes());
        });
        List<String> causes = List.of(
                "java.io.IOException: no such file: é",
                "StackOverflowError",
                "returned null",
                "reply is null",
                "call: java.lang.IllegalStateException: xxx",
                "a stage cannot wait",
                "CallIT$");
        for (int i = 0; i < causes.size(); i++) {
            assertFails(near.call(toFar, i + 1, bytes(0), PATIENCE), ErrorCode.REMOTE_IO_ERROR, causes.get(i));
        }
        assertThat(near.call(toFar, bytes(1), PATIENCE).join()).isEqualTo(bytes(1));
    }

    @Test
    void aDeadlineOrACancelEndsTheCallAndTellsTheHandler() throws Exception {
        BlockingQueue<Request> started = neverAnswer();
        CompletableFuture<byte[]> canceled = near.call(toFar, bytes(1), ChronoUnit.FOREVER.getDuration());
        Request first = started.take();
        CompletableFuture<Void> told = first.cancellation();
        assertThat(first.isCanceled()).isFalse();
        assertThat(canceled.cancel(false)).isTrue();
        told.join();
        assertThat(first.isCanceled()).isTrue();

        CompletableFuture<byte[]> patient = near.call(toFar, bytes(1), PATIENCE);
        assertFails(
                near.call(toFar, bytes(2), Scale.patience(Duration.ofMillis(300))),
                ErrorCode.TIMED_OUT,
                "has not answered");
        assertThat(started.take().isCanceled()).isFalse();
        // The cancel may have reached the server before the request's turn.
        started.forEach(late -> late.cancellation().join());
        assertThat(patient).isNotDone();
    }

    /** The fallback of any {@code orTimeout} runs on the JDK's one timer thread, which can then keep no other deadline. */
    @Test
    void aDeadlineHoldsWhileTheTimerThreadOfTheJdkWaitsForIt() throws Exception {
        neverAnswer();
        CompletableFuture<byte[]> first = new CompletableFuture<>();
        CompletableFuture<byte[]> fallback = first.exceptionally(
                e -> near.call(toFar, bytes(1), Duration.ofMillis(50)).join());
        first.orTimeout(1, MILLISECONDS);
        assertFails(fallback, ErrorCode.TIMED_OUT, "within 50 ms");
    }

    @Test
    void aCallWithoutTimeOrWithAWrongMethodIsNotSent() throws Exception {
        BlockingQueue<Request> started = neverAnswer();
        assertFails(near.call(toFar, bytes(1), Duration.ZERO), ErrorCode.TIMED_OUT, "could not begin");
        assertFails(near.call(toFar, bytes(1), Duration.ofSeconds(Long.MIN_VALUE)), ErrorCode.TIMED_OUT);
        assertFails(near.call(toFar, 65_536, bytes(1), PATIENCE), ErrorCode.INVALID_ARGUMENT, "65536");
        assertThat(near.call(toNear, bytes(1), PATIENCE)).isCompletedExceptionally();
        near.call(toFar, bytes(2), PATIENCE);
        assertThat(started.take().bytes()).isEqualTo(bytes(2));
    }

    @Test
    void lateRepliesLeaveNothingBehind() throws Exception {
        BlockingQueue<CompletableFuture<byte[]>> owed = new LinkedBlockingQueue<>();
        far.serveAsync(request -> {
            CompletableFuture<byte[]> reply = new CompletableFuture<>();
            owed.add(reply);
            return reply;
        });
        List<byte[]> replies = List.of(bytes(8), bytes(8000), bytes(FRAME), bytes(2 * FRAME));
        for (int i = 0; i < Scale.count(1500); i++) {
            CompletableFuture<byte[]> call = near.call(toFar, bytes(0), PATIENCE);
            CompletableFuture<byte[]> reply = owed.take();
            // The two cross on their way.
            assertThat(call.cancel(false)).isTrue();
            reply.complete(replies.get(i % replies.size()));
        }

        // Every slot is free again.
        List<CompletableFuture<byte[]>> calls = IntStream.range(0, 1024)
                .mapToObj(i -> near.call(toFar, bytes(0), PATIENCE))
                .toList();
        List<CompletableFuture<byte[]>> running = new ArrayList<>();
        while (running.size() < calls.size()) {
            running.add(owed.take());
        }
        running.forEach(reply -> reply.complete(bytes(1)));
        calls.forEach(call -> assertThat(call.join()).isEqualTo(bytes(1)));
    }

    @Test
    void randomCallsAndCancelsKeepEachReplyWithItsCall() {
        far.serve(Request::bytes);
        Random random = new Random(14);
        List<Integer> lengths = new ArrayList<>();
        List<CompletableFuture<byte[]>> calls = new ArrayList<>();
        for (int i = 0; i < Scale.count(600); i++) {
            lengths.add(random.nextInt(1 << random.nextInt(20)));
            calls.add(near.call(toFar, bytes(lengths.get(i)), PATIENCE));
            if (random.nextInt(3) == 0) {
                calls.get(Math.max(0, i - random.nextInt(8))).cancel(false);
            }
        }
        assertEchoedOrCanceled(calls, lengths);
    }

    /** They are more than the memory that is pooled for requests holds, and free it in no order. */
    @Test
    void requestsThatWaitAtTheClientKeepTheirBytes() {
        Random random = new Random(15);
        List<Integer> lengths =
                random.ints(Scale.count(400), 8000, FRAME).boxed().toList();
        List<CompletableFuture<byte[]>> calls = new ArrayList<>();
        for (int length : lengths) {
            calls.add(near.call(toFar, bytes(length), PATIENCE));
            if (random.nextInt(4) == 0) {
                calls.get(random.nextInt(calls.size())).cancel(false);
            }
        }
        far.serve(Request::bytes);
        assertEchoedOrCanceled(calls, lengths);
    }

    @Test
    void whatIsBeyondTheLimitFailsAloneAndNamesTheSetting() {
        for (int limit : new int[] {100, 2 * FRAME}) {
            AsyncEndpoint strict = openWith("FI_ASYNC_MESSAGE_LIMIT", limit);
            Peer toStrict = near.peers().insert(strict.address());
            Peer fromStrict = strict.peers().insert(near.address());
            strict.serve(Request::bytes);
            var service = near.serve(request -> bytes(limit + request.method()));

            assertFails(
                    near.call(toStrict, bytes(limit + 1), PATIENCE),
                    ErrorCode.MESSAGE_TOO_LONG,
                    "FI_ASYNC_MESSAGE_LIMIT");
            assertFails(
                    strict.call(fromStrict, 1, bytes(0), PATIENCE),
                    ErrorCode.MESSAGE_TOO_LONG,
                    "FI_ASYNC_MESSAGE_LIMIT");
            assertThat(near.call(toStrict, bytes(limit), PATIENCE).join()).hasSize(limit);
            assertThat(strict.call(fromStrict, 0, bytes(0), PATIENCE).join()).hasSize(limit);

            near.send(toStrict, TAG, bytes(limit + 1));
            near.send(toStrict, TAG, bytes(limit));
            assertFails(strict.receive(TAG), ErrorCode.TRUNCATED);
            assertThat(strict.receive(TAG).join().bytes()).hasSize(limit);
            service.stop().join();
        }
    }

    @Test
    void repliesMadeBeforeTheCloseArriveAndOtherCallsFail() throws Exception {
        CountDownLatch handled = new CountDownLatch(1);
        far.serveAsync(request -> {
            if (request.method() == 0) {
                return CompletableFuture.completedFuture(bytes(request.bytes().length * LARGE));
            }
            handled.countDown();
            return new CompletableFuture<>();
        });
        CompletableFuture<byte[]> small = near.call(toFar, bytes(0), PATIENCE);
        CompletableFuture<byte[]> large = near.call(toFar, bytes(5), PATIENCE);
        CompletableFuture<byte[]> unanswered = near.call(toFar, 1, bytes(0), PATIENCE);
        handled.await();
        far.close();

        assertThat(small.join()).isEmpty();
        assertThat(large.join()).hasSize(5 * LARGE);
        assertFails(unanswered, ErrorCode.PEER_GONE);
        assertFails(near.call(toFar, bytes(0), PATIENCE), ErrorCode.PEER_GONE);
    }

    @Test
    void aClientThatClosesCancelsItsCallsAtBothEnds() throws Exception {
        BlockingQueue<Request> started = neverAnswer();
        CompletableFuture<byte[]> call = near.call(toFar, bytes(0), PATIENCE);
        Request request = started.take();
        near.close();
        assertFails(call, ErrorCode.CANCELED);
        assertFails(near.call(toFar, bytes(0), PATIENCE), ErrorCode.BAD_STATE);
        request.cancellation().join();
    }

    @Test
    void aServerThatIsRemovedAndInsertedAgainGivesNoOldReply() throws Exception {
        BlockingQueue<Runnable> answers = new LinkedBlockingQueue<>();
        far.serveAsync(request -> {
            CompletableFuture<byte[]> reply = new CompletableFuture<>();
            answers.add(() -> reply.complete(request.bytes()));
            return reply;
        });
        CompletableFuture<byte[]> old = near.call(toFar, "old".getBytes(UTF_8), PATIENCE);
        Runnable oldAnswer = answers.take();
        near.peers().remove(toFar);
        assertFails(old, ErrorCode.CANCELED);

        CompletableFuture<byte[]> fresh =
                near.call(near.peers().insert(far.address()), "new".getBytes(UTF_8), PATIENCE);
        oldAnswer.run();
        answers.take().run();
        assertThat(fresh.join()).asString(UTF_8).isEqualTo("new");
    }

    @Test
    void slotsComeBackToAClientThatItsServerHasRemoved() throws Exception {
        BlockingQueue<Request> started = neverAnswer();
        List<CompletableFuture<byte[]>> calls = IntStream.range(0, 1024)
                .mapToObj(i -> near.call(toFar, bytes(i % 64 == 0 ? 20_000 : 0), PATIENCE))
                .toList();
        Request last = null;
        for (int i = 0; i < calls.size(); i++) {
            last = started.take();
        }
        far.peers().remove(toNear);
        last.cancellation().join();
        calls.forEach(call -> call.cancel(false));

        calls.forEach(call -> near.call(toFar, bytes(0), PATIENCE));
        for (int i = 0; i < calls.size(); i++) {
            assertThat(started.poll(PATIENCE.toSeconds(), SECONDS))
                    .as("call %d", i)
                    .isNotNull();
        }
    }

    @Test
    void aHandlerCanEvictItsCaller() {
        far.serve(request -> {
            far.peers().evict(request.caller());
            return request.bytes();
        });
        assertThatThrownBy(near.call(toFar, bytes(0), PATIENCE)::join).hasMessageNotContaining("has not answered");
        assertThat(toFar.hasFailed()).isTrue();
    }

    private static void assertEchoedOrCanceled(List<CompletableFuture<byte[]>> calls, List<Integer> lengths) {
        for (int i = 0; i < calls.size(); i++) {
            assertThat(calls.get(i).isCancelled() || Arrays.equals(calls.get(i).join(), bytes(lengths.get(i))))
                    .as("call %d", i)
                    .isTrue();
        }
    }

    private BlockingQueue<Request> neverAnswer() {
        BlockingQueue<Request> started = new LinkedBlockingQueue<>();
        far.serveAsync(request -> {
            started.add(request);
            return new CompletableFuture<>();
        });
        return started;
    }
}
