package org.fabric.itest.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Closing delivers what was sent, or throws. */
class ClosingIT extends EndpointPair {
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
    void theCloseCountsEveryFailureThatNobodyNoticedHoweverOld() {
        AsyncEndpoint sender = openWithoutLinger();
        Peer peer = sender.peers().insert(far.address());
        far.close();
        for (int i = 0; i < 2000; i++) {
            sender.send(peer, TAG, bytes(8));
        }
        assertThatThrownBy(sender.send(peer, TAG, bytes(8))::join).hasCauseInstanceOf(FabricException.class);
        assertThatThrownBy(sender::close).hasMessageContaining("2000 of its transmits");
    }

    @Test
    void failuresThatWereNoticedDoNotFailTheClose() {
        far.close();
        CompletableFuture<Void> first = near.send(toFar, TAG, bytes(8));
        assertThatThrownBy(near.send(toFar, TAG, bytes(8))::join).hasCauseInstanceOf(FabricException.class);
        assertThat(first.handle((sent, failure) -> failure).join()).isNotNull();
        assertThatCode(near::close).doesNotThrowAnyException();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCloseInAStageThrowsToo(boolean ownStage) {
        AsyncEndpoint sender = openWithoutLinger();
        AsyncEndpoint staged = ownStage ? sender : near;
        CompletableFuture<Void> closed = staged.receive(TAG, 8).thenRun(() -> {
            sender.send(sender.peers().insert(far.address()), TAG, bytes(LARGE));
            sender.close();
        });
        far.send(far.peers().insert(staged.address()), TAG, bytes(8))
                .exceptionally(failure -> null)
                .join();
        assertThatThrownBy(closed::join).hasMessageContaining("1 of its transmits");
    }

    @Test
    void aTimeLimitCanCloseAnEndpointWhoseStageClosesItToo() {
        CompletableFuture<Message> other = far.receive(TAG, 8).whenComplete((message, e) -> far.close());
        CompletableFuture<Message> limited = far.receive(TAG, 8);
        CompletableFuture<Void> closed = limited.handle((message, e) -> e).thenRun(far::close);
        limited.orTimeout(20, TimeUnit.MILLISECONDS);
        closed.join();
        assertFails(other, ErrorCode.CANCELED);
    }

    private AsyncEndpoint openWithoutLinger() {
        System.setProperty("FI_LINGER_MS", "0");
        try {
            return keep(Entries.REGISTRY.openAsyncEndpoint(hints));
        } finally {
            System.clearProperty("FI_LINGER_MS");
        }
    }
}
