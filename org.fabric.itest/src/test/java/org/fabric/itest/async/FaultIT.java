package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** An error that belongs to no future reaches the application through {@link AsyncEndpoint#nextFault()}. */
class FaultIT {
    private static final Hints HINTS = Hints.builder().provider("shm").build();

    private final StackSpy spy = new StackSpy();
    private final AsyncEndpoint endpoint = spy.open(HINTS);

    @AfterEach
    void close() {
        endpoint.close();
    }

    @Test
    void eachFaultIsGivenOnceAndInOrderWhetherOrNotAFutureWaits() {
        CompletableFuture<FabricException> early = endpoint.nextFault();
        assertThat(early).isNotDone();
        String first = provokeFault();
        String second = provokeFault();
        String third = provokeFault();

        assertThat(early.join().code()).isEqualTo(ErrorCode.PEER_GONE);
        assertThat(early.join()).hasMessageContainingAll(first, "injected");
        assertThat(endpoint.nextFault().join()).hasMessageContaining(second);
        assertThat(endpoint.nextFault().join()).hasMessageContaining(third);
        assertThat(endpoint.nextFault()).isNotDone();
    }

    @Test
    void aFutureThatWasGivenUpSwallowsNoFault() {
        assertThat(endpoint.nextFault().cancel(false)).isTrue();
        CompletableFuture<FabricException> abandoned = endpoint.nextFault();
        assertThatThrownBy(() -> abandoned.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);

        String first = provokeFault();
        assertThat(endpoint.nextFault().join()).hasMessageContaining(first);
        String second = provokeFault();
        assertThat(abandoned.join()).hasMessageContaining(second);
    }

    @Test
    void theCloseFailsAFutureThatWaits() {
        CompletableFuture<FabricException> waiting = endpoint.nextFault();
        endpoint.close();
        assertThat(waiting).isCompletedExceptionally();
        assertThatThrownBy(endpoint.nextFault()::join).hasMessageContaining("closed");
    }

    @Test
    void aFaultThatNobodyAskedForFailsTheCloseAndCanStillBeAskedFor() {
        String peer = provokeFault();
        assertThatThrownBy(endpoint::close).hasMessageContainingAll("may not have arrived", peer);
        assertThat(endpoint.nextFault().join()).hasMessageContaining(peer);
    }

    /**
     * Injects a message that its receiver never reads, and returns the name of that receiver once it has failed. A lost
     * inject is the easiest fault to provoke, and only the stack under the endpoint can make one.
     */
    private String provokeFault() {
        EndpointStack mortal = Entries.REGISTRY.openRdmEndpoint(HINTS, 16);
        Peer peer = endpoint.peers().insert(mortal.endpoint().address());
        CompletableFuture<Message> death = endpoint.receive(peer, 0, 0, 0);
        Buffer message = endpoint.domain().buffers().wrap(new byte[1]);
        assertThat(spy.stack().endpoint().injectTagged(peer, 0, message, 0, 1)).isTrue();
        mortal.close();
        assertThatThrownBy(death::join).hasCauseInstanceOf(FabricException.class);
        return peer.address().withoutSecret().toString();
    }
}
