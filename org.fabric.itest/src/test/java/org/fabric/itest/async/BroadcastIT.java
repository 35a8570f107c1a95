package org.fabric.itest.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.Span;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;

/** One message to many peers. */
class BroadcastIT extends EndpointPair {
    private final List<CompletableFuture<Void>> stuck = new ArrayList<>();

    @Test
    void everyPeerGetsTheMessageOnceFromOneCopy() {
        List<AsyncEndpoint> receivers = Stream.generate(() -> keep(Entries.REGISTRY.openAsyncEndpoint(hints)))
                .limit(3)
                .toList();
        List<Peer> peers = receivers.stream()
                .map(receiver -> near.peers().insert(receiver.address()))
                .toList();
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long allocated = 0;
        // The last round is measured, once classes are loaded and peers are connected.
        for (int length : new int[] {0, 8, LARGE, LARGE}) {
            byte[] message = bytes(length);
            List<Peer> twice = Stream.concat(peers.stream(), peers.stream()).toList();
            allocated = -threads.getCurrentThreadAllocatedBytes();
            Map<Peer, CompletableFuture<Void>> sends = near.send(twice, TAG, message);
            allocated += threads.getCurrentThreadAllocatedBytes();
            Arrays.fill(message, (byte) 0);

            for (AsyncEndpoint receiver : receivers) {
                assertThat(receiver.receive(TAG).join().asByteBuffer()).isEqualTo(ByteBuffer.wrap(bytes(length)));
            }
            assertThat(sends).containsOnlyKeys(peers);
            sends.values().forEach(CompletableFuture::join);
        }
        assertThat(allocated).isBetween((long) LARGE, 2L * LARGE);
        assertThat(near.send(List.of(), TAG, bytes(8))).isEmpty();
    }

    @Test
    void aFailedPeerFailsItsOwnFutureAlone() {
        Peer removed = near.peers().insert(near.address());
        near.peers().remove(removed);
        Span message = near.domain().buffers().wrap(bytes(8)).span();
        Map<Peer, CompletableFuture<Void>> sends = near.send(List.of(removed, toFar), TAG, message);

        assertThat(far.receive(TAG).join().bytes()).isEqualTo(bytes(8));
        sends.get(toFar).join();
        assertFails(sends.get(removed), ErrorCode.INVALID_ARGUMENT);
    }

    /** If every call waited for the stalled peer, the test would run out of time. */
    @Test
    void aStalledPeerIsWaitedForOnlyOnce() {
        Peer stalled = stalledPeer();
        for (int i = 0; i < 200; i++) {
            Map<Peer, CompletableFuture<Void>> sends = near.send(List.of(stalled, toFar), TAG, bytes(i));

            assertThat(far.receive(TAG).join().bytes()).isEqualTo(bytes(i));
            sends.get(toFar).join();
            assertFails(sends.get(stalled), ErrorCode.TRY_AGAIN);
        }
        evict(stalled);
    }

    /** The wait ends by an eviction, which happens only once the other peer has its message. */
    @Test
    void aPeerWithoutRoomIsWaitedForAfterTheOthersAreServed() {
        near.send(toFar, TAG, bytes(1));
        far.receive(TAG).join();
        Peer stalled = stalledPeer();
        CompletableFuture<Void> evicted = far.receive(TAG).thenRunAsync(() -> evict(stalled));
        Map<Peer, CompletableFuture<Void>> sends = near.send(List.of(stalled, toFar), TAG, bytes(8));

        evicted.join();
        assertThatThrownBy(sends.get(stalled)::join)
                .cause()
                .isInstanceOfSatisfying(
                        FabricException.class, e -> assertThat(e.code()).isNotEqualTo(ErrorCode.TRY_AGAIN));
    }

    /** A charge for each peer would come to more than the quarter of the heap that stages may fill. */
    @Test
    void aStagesSendToFullPeersIsChargedOnce() {
        byte[] message = new byte[(int) (Runtime.getRuntime().maxMemory() / 32)];
        List<Peer> full = Stream.generate(this::stalledPeer).limit(10).toList();
        CompletableFuture<Map<Peer, CompletableFuture<Void>>> sends =
                near.receive(TAG).thenApply(go -> near.send(full, TAG, message));
        CompletableFuture<Void> nextStage = near.receive(TAG).thenRun(() -> {});
        far.send(toNear, TAG, bytes(0));
        far.send(toNear, TAG, bytes(0));

        nextStage.join();
        assertThat(sends.join().values()).noneMatch(CompletableFuture::isDone);
        stuck.addAll(sends.join().values());
        full.forEach(near.peers()::evict);
        evict(full.get(0));
    }

    /** Returns a peer that never polls, and has no room left. */
    private Peer stalledPeer() {
        EndpointStack stack = keep(Entries.REGISTRY.openRdmEndpoint(hints, 16));
        Peer peer = near.peers().insert(stack.endpoint().address());
        Span filler = near.domain().buffers().allocate(LARGE).span();
        for (int i = 0; i < 1024; i++) {
            stuck.add(near.send(peer, TAG, filler));
        }
        return peer;
    }

    private void evict(Peer stalled) {
        near.peers().evict(stalled);
        stuck.forEach(send -> assertThatThrownBy(send::join).hasCauseInstanceOf(FabricException.class));
    }
}
