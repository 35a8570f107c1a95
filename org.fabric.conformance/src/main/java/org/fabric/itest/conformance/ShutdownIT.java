package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.EndpointType.MSG;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.CONNECTION_ABORTED;
import static org.fabric.api.ErrorCode.KEY_REJECTED;
import static org.fabric.api.ErrorCode.PEER_GONE;
import static org.fabric.api.ErrorCode.SHUT_DOWN;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.api.Event.Kind.FAILED;
import static org.fabric.api.Event.Kind.SHUTDOWN;
import static org.fabric.itest.conformance.Messaging.UNTAGGED;
import static org.fabric.itest.conformance.Payloads.capped;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.CARRIES_LARGE;
import static org.fabric.itest.conformance.Trait.FRAGILE;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.support.Scale;

/** How a connection ends: by the will of one side, or by an error that breaks it. */
@Conformance(on = MSG)
class ShutdownIT {
    enum Ending {
        SHUT,
        CLOSED;

        void end(Port port) {
            if (this == SHUT) {
                port.connection().shutdown();
            } else {
                port.endpoint.close();
            }
        }

        ErrorCode error() {
            return this == SHUT ? SHUT_DOWN : CANCELED;
        }
    }

    enum Role {
        SERVER,
        CLIENT
    }

    @Conformance
    void peerIsToldOnceAndItsOperationsEnd(Pair pair, Ending ending, Role role) throws Exception {
        Pair.Script leaver = side -> {
            Operation receive = side.receive(UNTAGGED, 8);
            side.meet();
            ending.end(side);
            ending.end(side);
            receive.fails(ending.error());
            if (ending == Ending.SHUT) {
                assertEnded(side, SHUT_DOWN);
            }
            side.connector.assertQuiet(Node.MOMENT);
        };
        Pair.Script survivor = side -> {
            List<Operation> receives = side.receiveAll(UNTAGGED, List.of(0, 8, 100_000));
            side.meet();
            assertEnded(side, PEER_GONE);
            for (Operation receive : receives) {
                receive.fails(PEER_GONE);
                receive.block.assertUntouched();
            }
        };
        pair.run(role == Role.SERVER ? leaver : survivor, role == Role.SERVER ? survivor : leaver);
    }

    @Conformance
    void everyNewOperationFailsOnTheQueue(Node node, Call call) throws Exception {
        Port port = node.unlinked(new Setup().selective());
        node.partnerOf(port).endpoint.close();
        port.connector.expect(port.connection(), SHUTDOWN, PEER_GONE);
        Block block = node.block(8);
        assertTrue(call.make(port.endpoint, port.peer, block.buffer, Block.GUARD, 8, new RemoteRegion(0, 1, 8), block));
        Outcome outcome = port.inbox.take(call.injects() ? null : block);
        assertEquals(PEER_GONE, outcome.error(), outcome::toString);
        assertSame(port.peer, outcome.peer());
    }

    @Conformance(given = INJECTS)
    void whatWasAcceptedArrivesBeforeTheEnd(Pair pair, Ending ending) throws Exception {
        pair.run(
                new Setup().setting("FI_LINGER_MS", Node.PATIENCE.toMillis()),
                sender -> {
                    List<Operation> sends = sender.sendAll(UNTAGGED, Payloads.of(Payloads.few(sender.info)));
                    sender.meet();
                    sender.inject(UNTAGGED, payload(1));
                    ending.end(sender);
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    receiver.meet();
                    List<Operation> receives = receiver.receiveAll(UNTAGGED, Payloads.few(receiver.info));
                    receives.add(receiver.receive(UNTAGGED, 1));
                    assertEndedAfter(receiver, receives);
                });
    }

    /** Bytes that an end has not read when it closes must not cost the peer those that it was sent. */
    @Conformance
    void unreadMessageDoesNotSpoilTheFarewell(Pair pair, Ending ending) throws Exception {
        pair.run(
                leaver -> {
                    leaver.meet();
                    leaver.send(UNTAGGED, payload(capped(leaver.info, 20_000))).succeeds();
                    ending.end(leaver);
                },
                survivor -> {
                    Operation unread = survivor.send(UNTAGGED, payload(largest(survivor.info)));
                    Operation receive = survivor.receive(UNTAGGED, 20_000);
                    survivor.meet();
                    assertEndedAfter(survivor, List.of(receive));
                    assertThat(unread.ends().error()).isIn(PEER_GONE, null);
                });
    }

    @Conformance
    void bothEndsMayShutDownAtOnce(Pair pair) throws Exception {
        Pair.Script script = side -> {
            for (int round = 0; round < Scale.count(20); round++) {
                Operation receive = side.receive(UNTAGGED, 8);
                side.meet();
                side.connection().shutdown();
                Event event = side.connector.next(side.connection());
                assertEquals(SHUTDOWN, event.kind());
                assertThat(event.error()).isIn(SHUT_DOWN, PEER_GONE);
                receive.fails(event.error());
                side.relink();
            }
            side.connector.assertQuiet(Node.MOMENT);
        };
        pair.run(script, script);
    }

    @Conformance
    void shutdownGivesUpAnAttempt(Node node) throws Exception {
        Port port = ConnectIT.dial(node, node.unlinked().connector.listen().address());
        Operation receive = port.receive(UNTAGGED, 8);
        port.connection().shutdown();
        port.connector.expect(port.connection(), FAILED, SHUT_DOWN);
        receive.fails(SHUT_DOWN);
        port.endpoint.close();
        port.connector.assertQuiet(Node.MOMENT);
    }

    @Conformance
    void otherConnectionsOfTheSameQueuesCarryOn(Node node, Ending ending) throws Exception {
        Port stays = node.loopback();
        Port goes = new Port(node, node.setup, stays.peers, stays.inbox);
        goes.use(stays.connector.join(stays.connector).toArray(MsgEndpoint[]::new));
        Operation receive = stays.receive(UNTAGGED, 8);
        ending.end(goes);
        node.progress(Node.MOMENT);
        stays.send(UNTAGGED, payload(8)).succeeds();
        receive.delivers(payload(8));
    }

    /** With a linger longer than the test may take, a call that waited would never return. */
    @Conformance(given = CARRIES_LARGE)
    void shutdownAmongOthersLingersInThePolls(Node node) throws Exception {
        Node loop = node.another(new Setup().setting("FI_LINGER_MS", 3_600_000));
        Port server = loop.unlinked();
        Port client = loop.partnerOf(server);
        Operation untaken = server.send(UNTAGGED, payload(largest(node.info)));

        server.connection().shutdown();
        server.send(UNTAGGED, payload(8)).fails(SHUT_DOWN);
        server.connector.assertQuiet(Node.MOMENT);
        untaken.assertPending();

        Operation receive = client.receive(UNTAGGED, largest(node.info));
        server.connector.expect(server.connection(), SHUTDOWN, SHUT_DOWN);
        untaken.succeeds();
        assertEndedAfter(client, List.of(receive));
    }

    @Conformance(given = CARRIES_LARGE)
    void shutdownAmongOthersGivesUpOnAPeerThatTakesNothing(Node node) throws Exception {
        Node loop = node.another(new Setup().setting("FI_LINGER_MS", 200));
        Port server = loop.unlinked();
        loop.partnerOf(server);
        Operation untaken = server.send(UNTAGGED, payload(largest(node.info)));

        server.connection().shutdown();
        untaken.assertPending();
        assertEnded(server, SHUT_DOWN);
        untaken.fails(SHUT_DOWN);
    }

    /** With a linger longer than the test may take, a call that waited would never return. */
    @Conformance(given = CARRIES_LARGE)
    void abortEndsAConnectionAtOnceEvenDuringItsShutdown(Node node) throws Exception {
        Node loop = node.another(new Setup().setting("FI_LINGER_MS", 3_600_000));
        for (boolean shuttingDown : new boolean[] {false, true}) {
            Port server = loop.unlinked();
            loop.partnerOf(server);
            Operation untaken = server.send(UNTAGGED, payload(largest(node.info)));
            if (shuttingDown) {
                server.connection().shutdown();
            }

            server.connection().abort();
            server.connection().abort();

            server.connector.expect(server.connection(), SHUTDOWN, CONNECTION_ABORTED);
            server.endpoint.close();
            untaken.fails(CONNECTION_ABORTED);
        }
    }

    @Conformance(given = CARRIES_LARGE)
    void closeDoesNotWaitAgainForAPeerThatHasLongTakenNothing(Node node) throws Exception {
        Duration linger = Scale.patience(Duration.ofMillis(600));
        Node loop = node.another(new Setup().setting("FI_LINGER_MS", linger.toMillis()));
        Port server = loop.unlinked();
        loop.partnerOf(server);
        Operation untaken = server.send(UNTAGGED, payload(largest(node.info)));
        loop.progress(linger.plusMillis(400));

        long start = System.nanoTime();
        server.endpoint.close();
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(linger);
        untaken.fails(CANCELED);
    }

    @Conformance(given = FRAGILE)
    void messageThatIsTooLongBreaksItsConnectionAndBothEndsSayWhy(Pair pair) throws Exception {
        pair.run(
                sender -> {
                    Port spared = sender.visitFrom(sender.node);
                    Operation receive = sender.receive(UNTAGGED, 8);
                    sender.meet();
                    List<Operation> sends = sender.sendAll(UNTAGGED, Payloads.of(List.of(1001, 8)));
                    assertBroken(sender, sends.get(0).ends(), List.of(sends.get(1), receive));
                    spared.send(UNTAGGED, payload(8)).succeeds();
                },
                receiver -> {
                    Port spared = receiver.host();
                    List<Operation> receives = receiver.receiveAll(UNTAGGED, List.of(1000, 8, 8));
                    receiver.meet();
                    assertBroken(receiver, receives.get(0).fails(TRUNCATED), receives.subList(1, 3));
                    receives.get(0).block.assertGuarded();
                    spared.receive(UNTAGGED, 8).delivers(payload(8));
                });
    }

    @Conformance(
            needs = {RMA, READ, REMOTE_READ},
            given = FRAGILE)
    void refusedAccessBreaksItsConnectionAndLaterOperationsSayWhy(Node node) throws Exception {
        Port port = node.unlinked();
        Port target = node.partnerOf(port);
        Operation waiting = target.receive(UNTAGGED, 8);
        Operation receive = port.receive(UNTAGGED, 8);
        RemoteRegion real = target.expose(node.block(8));
        Outcome refusal = port.read(8, new RemoteRegion(real.base(), real.key() ^ 0x5A00, 8), 0)
                .ends();
        refusal.isRefusal(KEY_REJECTED);
        assertBroken(port, refusal, List.of(receive, port.read(8, real, 0)));
        assertEquals(SHUTDOWN, target.connector.next(target.connection()).kind());
        assertNotNull(waiting.ends().error());
    }

    /** The device cannot give the receive back, so the connection may be the price. */
    @Conformance(given = FRAGILE)
    void memoryOfAClosedBufferIsLeftAlone(Node node) throws Exception {
        Port port = node.another(new Setup().setting("FI_LINGER_MS", 0)).loopback();
        ByteBuffer memory = ByteBuffer.allocateDirect(largest(node.info) + 2 * Block.GUARD);
        Block doomed = new Block(node.domain.buffers().wrap(memory));
        Operation receive = port.receive(UNTAGGED, null, doomed, ReceiveFlags.NONE);
        doomed.buffer.close();
        receive.fails(CANCELED);
        Block reused = new Block(node.domain.buffers().wrap(memory));
        Operation send = port.send(UNTAGGED, payload(reused.length));
        port.node.progress(Node.MOMENT.multipliedBy(10));
        port.endpoint.close();
        send.ends();
        reused.assertUntouched();
    }

    private static void assertEnded(Port port, ErrorCode error) throws InterruptedException {
        port.connector.expect(port.connection(), SHUTDOWN, error);
        assertTrue(port.peer.hasFailed());
        port.send(UNTAGGED, payload(8)).fails(error);
        port.receive(UNTAGGED, 8).fails(error);
        port.connection().shutdown();
        port.connector.assertQuiet(Node.MOMENT);
    }

    /** The event does not overtake the messages. */
    private static void assertEndedAfter(Port port, List<Operation> receives) throws InterruptedException {
        port.connector.expect(port.connection(), SHUTDOWN, PEER_GONE);
        for (Operation receive : receives) {
            assertTrue(port.inbox.hasEnded(receive), receive::toString);
            receive.delivers(payload(receive.block.length));
        }
    }

    /** The event and the flushed operations quote the first error. */
    private static void assertBroken(Port port, Outcome first, List<Operation> flushed) throws InterruptedException {
        assertNotNull(first.error(), first::toString);
        Event event = port.connector.next(port.connection());
        assertEquals(SHUTDOWN, event.kind());
        assertThat(event.errorMessage()).contains(first.errorMessage());
        for (Operation operation : flushed) {
            assertThat(operation.ends().errorMessage()).contains(first.errorMessage());
        }
    }
}
