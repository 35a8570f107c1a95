package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.EndpointStack;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.Span;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A receive that was abandoned spoils no later use of its memory. */
class AbandonedMemoryIT extends EndpointPair {
    /** So large that a message stops half way when its sender stops polling. */
    private static final int SIZE = 32 * LARGE;

    private Span span;

    @BeforeEach
    void allocate() {
        span = far.domain().buffers().wrap(new byte[SIZE]).span();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReceiveThatNoMessageHasMatchedLetsGoOfItsMemory(boolean lookedAt) {
        CompletableFuture<Message> receive = far.receive(null, TAG, 0, span);
        giveUp(receive);
        assertThat(lookedAt && receive.isDone()).isFalse();
        near.send(toFar, TAG, filled(8, 'A'));
        near.send(toFar, TAG + 1, new byte[0]);
        far.receive(TAG + 1, 0).join();
        assertThat(span.buffer().getLong(0)).isZero();
        assertThat(far.receive(TAG, 8).join().bytes()).isEqualTo(filled(8, 'A'));

        near.send(toFar, TAG, filled(8, 'B'));
        while (!receive.isDone()) {
            Thread.yield();
        }
        assertThat(receive.join().content()).isEqualTo(span.buffer().span(0, 8));
        assertHolds(receive.join(), 8, 'B');
    }

    @Test
    void aRetryWithTheSameMemoryGetsAMessageThatStaysWhole() throws InterruptedException {
        EndpointStack first = stallIn(far.receive(null, TAG, 0, span), 'A');
        giveUp(far.receive(null, TAG, 0, span));
        finish(first);
        near.send(toFar, TAG, filled(8, 'B'));
        near.send(toFar, TAG + 1, new byte[0]);
        far.receive(TAG + 1, 0).join();
        assertThat(span.buffer().getByte(0)).isEqualTo((byte) 'A');

        assertHolds(far.receive(null, TAG, 0, span).join(), SIZE, 'A');
        assertHolds(far.receive(null, TAG, 0, span).join(), 8, 'B');
    }

    @Test
    void aReceiveWithAnotherTagWaitsUntilTheMemoryIsFree() throws InterruptedException {
        EndpointStack first = stallIn(far.receive(null, TAG, 0, span), 'A');
        Span tail = span.buffer().span(SIZE - 8, 8);
        CompletableFuture<Message> other = far.receive(null, TAG + 1, 0, tail);
        near.send(toFar, TAG + 1, filled(8, 'B')).join();
        finish(first);
        assertHolds(far.receive(TAG, SIZE).join(), SIZE, 'A');
        assertHolds(other.join(), 8, 'B');
    }

    /** Returns a sender whose message has begun to fill a receive, which is then abandoned. */
    private EndpointStack stallIn(CompletableFuture<Message> receive, char letter) {
        EndpointStack sender = keep(Entries.REGISTRY.openRdmEndpoint(hints, 16));
        Peer peer = sender.peers().insert(far.address());
        Buffer message = sender.domain().buffers().wrap(filled(SIZE, letter));
        assertThat(sender.endpoint().sendTagged(peer, TAG, message, 0, SIZE, null))
                .isTrue();
        while (span.buffer().getByte(0) != letter) {
            sender.queue().poll(Completion::throwIfFailed);
        }
        giveUp(receive);
        return sender;
    }

    private static void finish(EndpointStack sender) throws InterruptedException {
        int ended;
        do {
            ended = sender.queue().await(Completion::throwIfFailed, Duration.ofSeconds(1));
        } while (ended == 0);
    }

    private static void giveUp(CompletableFuture<Message> receive) {
        assertThatThrownBy(() -> receive.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    }

    private static void assertHolds(Message message, int length, char letter) {
        assertThat(Arrays.mismatch(message.bytes(), filled(length, letter))).isNegative();
    }

    private static byte[] filled(int length, char letter) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) letter);
        return bytes;
    }
}
