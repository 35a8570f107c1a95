package org.fabric.itest.conformance;

import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.PEER_GONE;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.CARRIES_LARGE;
import static org.fabric.itest.conformance.Trait.CHOOSES_ADDRESS;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TaggedOperations.PeekAction;

/** Peers that have closed. Those that are killed or paused belong to the fault tests. */
@Conformance(on = RDM)
class PeerFailureIT {
    @Conformance(needs = DIRECTED_RECV)
    void everyOperationWithAnEndpointThatIsNotThereFailsOnTheQueue(Node node, Call call) throws Exception {
        Port port = node.open(new Setup().selective());
        node.partnerOf(port).endpoint.close();
        Block block = node.block(8);
        RemoteRegion region = new RemoteRegion(0, 1, 8);

        for (int attempt = 0; attempt < 2; attempt++) {
            Object context = new Object();
            port.inbox.retry(
                    call, () -> call.make(port.endpoint, port.peer, block.buffer, Block.GUARD, 8, region, context));
            Outcome outcome = port.inbox.take(call.injects() ? null : context);
            assertNotNull(outcome.error(), outcome::toString);
            assertSame(port.peer, outcome.peer());
        }
    }

    @Conformance(needs = DIRECTED_RECV, given = CARRIES_LARGE)
    void closingFailsWhatInvolvesThePeerAndNothingElse(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                survivor -> {
                    survivor.send(messaging, payload(8)).succeeds();
                    Operation send = survivor.send(messaging, payload(largest(survivor.info)));
                    Operation directed = survivor.receiveFrom(survivor.peer, messaging, 8);
                    Operation open = survivor.receive(messaging, 8);
                    survivor.settle();

                    send.fails(PEER_GONE);
                    directed.fails(PEER_GONE);
                    survivor.send(messaging, payload(8)).fails(PEER_GONE);
                    survivor.receiveFrom(survivor.peer, messaging, 8).fails(PEER_GONE);
                    open.cancel();
                    survivor.connect(survivor.endpoint.address());
                    survivor.assertUsable(messaging);
                },
                leaver -> {
                    leaver.receive(messaging, 8).delivers(payload(8));
                    leaver.settle();
                    leaver.endpoint.close();
                });
    }

    @Conformance(needs = {TAGGED, SEND, RECV, DIRECTED_RECV})
    void whatAPeerHadSentOutlastsIt(Pair pair) throws Exception {
        pair.run(
                survivor -> {
                    survivor.receiveFrom(survivor.peer, Messaging.TAGGED, 8).fails(PEER_GONE);

                    survivor.peek(survivor.peer, 1, 0, PeekAction.LEAVE).succeeds();
                    Block block = survivor.node.block(100);
                    survivor.start(
                                    Kind.RECEIVE,
                                    block,
                                    context -> survivor.endpoint.receiveTagged(
                                            survivor.peer, 1, 0, List.of(block.span), ReceiveFlags.NONE, context))
                            .delivers(payload(100));
                    survivor.peek(survivor.peer, 1, 0, PeekAction.LEAVE).fails(PEER_GONE);
                },
                leaver -> {
                    leaver.sendTagged(1, payload(100)).succeeds();
                    leaver.endpoint.close();
                });
    }

    @Conformance(given = {CHOOSES_ADDRESS, CARRIES_LARGE})
    void failedPeerStaysFailedAndInsertionReachesItsSuccessor(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        Port first = node.partnerOf(port);
        Address address = first.endpoint.address();
        Peer failed = port.peer;
        port.send(messaging, payload(8)).succeeds();
        Operation stranded = port.send(messaging, payload(largest(node.info)));
        first.endpoint.close();
        assertNotNull(stranded.ends().error());

        Operation receive = node.open(new Setup().address(address)).receive(messaging, 9);
        assertNotNull(port.send(messaging, payload(8)).ends().error());

        assertNotSame(failed, port.connect(address));
        assertSame(port.peer, port.peers.lookup(address).orElseThrow());
        port.peers.remove(failed);
        assertSame(port.peer, port.peers.lookup(address).orElseThrow());
        port.send(messaging, payload(9)).succeeds();
        receive.delivers(payload(9));
    }

    @Conformance(
            needs = {TAGGED, SEND, RECV},
            given = CARRIES_LARGE)
    void claimOnAMessageThatLeftWithItsSenderEndsInError(Pair pair) throws Exception {
        pair.run(
                new Setup().setting("FI_LINGER_MS", 0),
                survivor -> {
                    survivor.awaitMessage(1);
                    Operation claim = survivor.peek(null, 1, 0, PeekAction.CLAIM);
                    Block block = survivor.node.block((int) claim.succeeds().length());
                    survivor.meet();
                    survivor.meet();

                    claim.start(context ->
                            survivor.endpoint.receiveClaimed(block.buffer, Block.GUARD, block.length, context));
                    claim.ends().is(Kind.RECEIVE, PEER_GONE);
                },
                leaver -> {
                    Operation send = leaver.sendTagged(1, payload(largest(leaver.info)));
                    leaver.meet();
                    leaver.endpoint.close();
                    send.fails(CANCELED);
                    leaver.meet();
                });
    }

    @Conformance(needs = DIRECTED_RECV)
    void peerFailsForEveryEndpointOfItsVector(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        Port leaver = node.partnerOf(port);
        Port sibling = new Port(node, node.setup, port.peers, port.inbox);
        sibling.peer = port.peer;
        Operation directed = port.receiveFrom(port.peer, messaging, 8);
        node.progress(Node.MOMENT);

        leaver.endpoint.close();
        assertNotNull(directed.ends().error());
        assertNotNull(sibling.send(messaging, payload(8)).ends().error());
    }

    @Conformance(given = CHOOSES_ADDRESS)
    void clientsComeAndGoUnderOneAddress(Pair pair, Messaging messaging) throws Exception {
        int clients = 5;
        pair.run(
                server -> {
                    for (int client = 0; client < clients; client++) {
                        Address address = server.hearAddress();
                        server.receive(messaging, 100).delivers(payload(client, 100));
                        server.connect(address);
                        server.send(messaging, payload(~client, 100)).succeeds();
                        server.meet();
                        server.peers.remove(server.peer);
                    }
                },
                side -> {
                    Address address = null;
                    for (int client = 0; client < clients; client++) {
                        Port port = side.node.open(new Setup().address(address));
                        assertTrue(address == null || address.equals(port.endpoint.address()));
                        address = port.endpoint.address();
                        port.connect(side.peer.address());
                        side.introduce(port);
                        port.send(messaging, payload(client, 100)).succeeds();
                        port.receive(messaging, 100).delivers(payload(~client, 100));
                        port.endpoint.close();
                        side.meet();
                    }
                });
    }
}
