package org.fabric.util.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.util.mesh.FakeNetwork.CONNECT_TIMEOUT;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.fabric.api.Address;
import org.fabric.api.AuthKey;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.FakeEndpoint.Send;
import org.fabric.util.progress.Driver;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MeshTest {
    private final FakeNetwork network = new FakeNetwork(1);
    private final FakeEndpoint low = network.open(1000);
    private final FakeEndpoint high = network.open(2000);

    @AfterEach
    void close() {
        network.close();
    }

    /** Each endpoint starts at a random moment, and knows its peers by their whole addresses or without the secrets. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everyPairEndsWithOneConnectionWhoeverDialsWhen(boolean keyed) {
        AuthKey key = keyed ? AuthKey.of("the key that all four share") : null;
        for (int seed = 0; seed < 300; seed++) {
            try (FakeNetwork seeded = new FakeNetwork(seed)) {
                allToAll(
                        seeded,
                        IntStream.rangeClosed(1, 4)
                                .mapToObj(port -> seeded.open(port, key))
                                .toList());
            } catch (AssertionError e) {
                throw new AssertionError("seed " + seed, e);
            }
        }
    }

    private static void allToAll(FakeNetwork network, List<FakeEndpoint> ends) {
        List<Send> sends = new ArrayList<>();
        for (FakeEndpoint from : ends) {
            for (FakeEndpoint to : ends) {
                Peer peer = from.insert(
                        network.random.nextBoolean()
                                ? to.address()
                                : to.address().withoutSecret());
                sends.add(from.send(peer, 2L * ends.indexOf(from)));
                sends.add(from.send(peer, 2L * ends.indexOf(from) + 1));
            }
            network.runFor(Duration.ofMillis(network.random.nextInt(4)));
        }
        network.runUntil(() -> sends.stream().allMatch(send -> send.ended));
        network.runFor(Duration.ofSeconds(1));

        assertThat(sends).map(send -> send.error).containsOnlyNulls();
        for (FakeEndpoint end : ends) {
            assertThat(end.received).containsExactlyInAnyOrder(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L);
            assertThat(end.received).containsSubsequence(0L, 1L).containsSubsequence(6L, 7L);
            // The connection to itself has both of its ends here.
            assertThat(end.mesh.links()).hasSize(5).allMatch(link -> link.state == LinkState.ESTABLISHED);
            assertThat(end.mesh.waitingRequests()).isZero();
            assertThat(end.mesh.prepareToSleep()).isEqualTo(Driver.FOREVER);
        }
    }

    @Test
    void endpointsThatCallEachOtherAtSeveralAddressesGetThroughAtEach() {
        for (int seed = 0; seed < 200; seed++) {
            try (FakeNetwork seeded = new FakeNetwork(seed)) {
                List<FakeEndpoint> ends =
                        List.of(seeded.open(FakeNetwork.address(1)), seeded.open(FakeNetwork.address(2)));
                ends.get(0).firewalled = seed % 4 == 0;
                List<Send> sends = new ArrayList<>();
                for (int tag = 0; tag < 8; tag++) {
                    int from = ends.get(0).firewalled ? 0 : tag % 2;
                    byte[] host = {127, 0, 0, (byte) (1 + seeded.random.nextInt(3))};
                    sends.add(ends.get(from).send(SocketAddresses.of(host, 2 - from), tag));
                    seeded.runFor(Duration.ofMillis(seeded.random.nextInt(4)));
                }
                seeded.runUntil(() -> sends.stream().allMatch(send -> send.ended));

                assertThat(sends).as("seed %d", seed).map(send -> send.error).containsOnlyNulls();
                assertThat(ends.stream().flatMap(end -> end.received.stream()))
                        .containsExactlyInAnyOrder(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L);
            }
        }
    }

    @Test
    void callerWithTheSecretNeedsNoInsertion() {
        succeeds(low.send(high.address(), 7));

        assertThat(high.received).containsExactly(7L);
    }

    @Test
    void callerWithoutTheSecretGetsInOnceItIsInserted() {
        Send send = low.send(high.address().withoutSecret(), 7);
        network.runFor(Duration.ofSeconds(10));
        assertThat(send.ended).isFalse();

        high.insert(low.address());

        assertThat(network.runUntil(() -> send.ended)).isLessThan(Duration.ofSeconds(1));
        assertThat(high.received).containsExactly(7L);
    }

    @Test
    void callerThatIsNeverInsertedBacksOffAndIsRefusedAtItsDeadline() {
        Send send = low.send(high.address().withoutSecret(), 7);

        assertThat(network.runUntil(() -> send.ended)).isBetween(CONNECT_TIMEOUT, CONNECT_TIMEOUT.plusSeconds(1));
        fails(send, ErrorCode.CONNECTION_REFUSED, "admits only callers that have its secret");
        assertThat(low.dials).as("about two a second").isBetween(55, 70);
        assertThat(high.mesh.links()).isEmpty();
    }

    @Test
    void pausedPeerIsWaitedForBeyondTheDeadline() {
        high.pause();
        Send send = low.send(high.address(), 7);
        network.runFor(CONNECT_TIMEOUT.multipliedBy(10));
        assertThat(send.ended).isFalse();

        high.resume();

        succeeds(send);
    }

    @Test
    void hostThatNeverAnswersFailsAtTheDeadline() {
        high.firewalled = true;
        Send send = low.send(high.address(), 7);

        assertThat(network.runUntil(() -> send.ended)).isEqualTo(CONNECT_TIMEOUT);
        fails(send, ErrorCode.PEER_GONE, "did not accept a connection within 30000 ms");
    }

    @Test
    void invitedCallerBehindAFirewallIsTrustedAfterAWhile() {
        low.firewalled = true;
        Send send = low.send(high.address(), 7);

        assertThat(network.runUntil(() -> send.ended)).isBetween(Duration.ofMillis(1500), Duration.ofSeconds(2));
        assertThat(high.received).containsExactly(7L);
    }

    @Test
    void insertedCallerBehindAFirewallIsToldWhyItIsRefused() {
        low.firewalled = true;
        high.insert(low.address());

        fails(low.send(high.address().withoutSecret(), 7), ErrorCode.CONNECTION_REFUSED, "cannot call back");
    }

    @Test
    void addressOfAPredecessorDoesNotReachItsSuccessor() {
        high.closeEndpoint();
        FakeEndpoint successor = network.open(2000);

        fails(low.send(high.address(), 7), ErrorCode.PEER_GONE, "is now another endpoint");
        assertThat(successor.received).isEmpty();
    }

    @Test
    void successorGetsInOnceTheOldConnectionHasEnded() {
        succeeds(low.send(high.address(), 1));
        network.runFor(Duration.ofSeconds(1));
        low.closeEndpoint();

        succeeds(network.open(1000).send(high.address(), 2));

        assertThat(high.received).containsExactly(1L, 2L);
        assertThat(high.mesh.links()).hasSize(1);
    }

    @Test
    void callerThatClaimsAnotherEndpointsPortNeitherGetsInNorEndsItsConnection() {
        succeeds(low.send(high.address(), 1));
        FakeEndpoint impostor = network.open(1000);
        network.listeners.put(FakeNetwork.address(1000), low);

        fails(impostor.send(high.address(), 2), ErrorCode.PEER_GONE, "did not accept");
        succeeds(low.send(high.address(), 3));

        assertThat(high.received).containsExactly(1L, 3L);
    }

    @Test
    void shortageIsReportedOnceAndItsCallerGetsInLater() {
        high.starved = true;
        Send send = low.send(high.address(), 7);
        network.runFor(Duration.ofSeconds(5));

        high.starved = false;

        succeeds(send);
        assertThat(high.faults).isEqualTo(1);
    }

    @Test
    void yieldedAttemptIsMadeAgain() {
        high.pause();
        Send send = low.send(high.address(), 7);
        network.runFor(Duration.ofSeconds(1));

        network.locked(() -> assertThat(low.mesh.yieldAttempt()).isTrue());
        network.locked(() -> assertThat(low.mesh.yieldAttempt()).isFalse());
        high.resume();

        succeeds(send);
    }

    @Test
    void waitingRequestsAreBoundedAndThoseWithoutAnInvitationMakeRoomFirst() {
        low.pause();
        Send invited = low.send(high.address(), 7);
        network.runFor(Duration.ofMillis(10));
        List<LibfabricRequest> strangers = IntStream.range(0, 2 * PendingRequests.MAX_COUNT)
                .mapToObj(port -> new LibfabricRequest(FakeNetwork.address(3000 + port)))
                .toList();

        network.locked(() -> strangers.forEach(high.mesh::request));

        assertThat(high.mesh.waitingRequests()).isEqualTo(PendingRequests.MAX_COUNT);
        assertThat(strangers.subList(0, PendingRequests.MAX_COUNT + 1)).allMatch(request -> request.rejected);
        low.resume();
        succeeds(invited);
        assertThat(low.dials).isEqualTo(1);
        network.runFor(CONNECT_TIMEOUT.plusSeconds(1));
        assertThat(strangers).allMatch(request -> request.rejected);
    }

    @Test
    void libfabricCallerIsAcceptedWhenItRejectsTheCallBackInFavourOfItsOwnRequest() {
        LibfabricRequest request = new LibfabricRequest(FakeNetwork.address(3000));
        network.locked(() -> high.mesh.request(request));
        assertThat(high.mesh.links())
                .as("links to a caller that is not inserted")
                .isEmpty();

        high.insert(request.from());
        network.locked(() -> {
            high.mesh.tick(high.host.engine().clock().nanoTime());
            FakeLink callBack = high.mesh.links().get(0);
            callBack.call = null;
            high.mesh.rejected(callBack, null);
        });

        assertThat(request.acceptedBy.state).isEqualTo(LinkState.ACCEPTING);
    }

    @Test
    void eachOfManyAttemptsEndsAtItsOwnDeadline() {
        List<Send> sends = new ArrayList<>();
        for (int port = 3000; port < 3050; port++) {
            FakeEndpoint silent = network.open(port);
            silent.firewalled = true;
            sends.add(low.send(silent.address(), 7));
            network.runFor(Duration.ofMillis(100));
        }

        network.runUntil(() -> sends.get(0).ended);

        for (Send send : sends.subList(1, sends.size())) {
            assertThat(network.runUntil(() -> send.ended)).isEqualTo(Duration.ofMillis(100));
        }
        assertThat(low.mesh.links()).isEmpty();
    }

    private void succeeds(Send send) {
        network.runUntil(() -> send.ended);
        assertThat(send.error).as(send.message).isNull();
    }

    private void fails(Send send, ErrorCode error, String text) {
        network.runUntil(() -> send.ended);
        assertThat(send.error).as(send.message).isEqualTo(error);
        assertThat(send.message).contains(text);
    }

    /** A request without credentials, whose caller never gives up. */
    private final class LibfabricRequest implements ConnectRequest<FakeLink> {
        private final Address from;
        private boolean rejected;
        private FakeLink acceptedBy;

        LibfabricRequest(Address from) {
            this.from = from;
        }

        @Override
        public Address from() {
            return from;
        }

        @Override
        public Address to() {
            return high.address().withoutSecret();
        }

        @Override
        public long token() {
            return 4711;
        }

        @Override
        public Credentials credentials() {
            return null;
        }

        @Override
        public boolean hasLeft() {
            return false;
        }

        @Override
        public void accept(FakeLink link) {
            acceptedBy = link;
        }

        @Override
        public void reject(Rejection why) {
            rejected = true;
        }
    }
}
