package org.fabric.itest.conformance;

import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.prefix;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.Arrays;
import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.Peer;

/** Who sent a message, and receives that ask for one sender. */
@Conformance(on = RDM)
class SourceIT {
    @Conformance(needs = SOURCE)
    void completionNamesTheSenderIfItIsInserted(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    Port stranger = sender.node.open();
                    stranger.connect(sender.peer.address());
                    for (int size : Payloads.few(sender.info)) {
                        for (Port port : List.of(sender, stranger)) {
                            port.send(messaging, payload(size)).succeeds();
                            sender.meet();
                        }
                    }
                },
                receiver -> {
                    for (int size : Payloads.few(receiver.info)) {
                        for (Peer expected : Arrays.asList(receiver.peer, null)) {
                            assertSame(
                                    expected,
                                    receiver.receive(messaging, size)
                                            .delivers(payload(size))
                                            .peer());
                            receiver.meet();
                        }
                    }
                });
    }

    @Conformance(needs = SOURCE)
    void completionNamesTheSender(Pair pair, Messaging messaging) throws Exception {
        pair.run(sender -> sender.send(messaging, payload(100)).succeeds(), receiver -> {
            Outcome outcome = receiver.receive(messaging, 100).delivers(payload(100));
            assertSame(receiver.peer, outcome.peer());
        });
    }

    @Conformance(needs = DIRECTED_RECV)
    void directedReceiveTakesOnlyItsSource(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(
                sender -> {
                    Port second = secondSender(sender);
                    Operation.allSucceed(arrival.sending(
                            sender,
                            () -> List.of(
                                    sender.send(messaging, payload(1, 64)), second.send(messaging, payload(2, 64)))));
                },
                receiver -> {
                    Peer second = receiver.peers.insert(receiver.hearAddress());
                    Peer silent =
                            receiver.peers.insert(receiver.node.open().endpoint.address());
                    List<Operation> receives = arrival.receiving(
                            receiver,
                            () -> List.of(
                                    receiver.receiveFrom(silent, messaging, 64),
                                    receiver.receiveFrom(second, messaging, 64),
                                    receiver.receiveFrom(receiver.peer, messaging, 64)));

                    assertSame(second, receives.get(1).delivers(payload(2, 64)).peer());
                    assertSame(
                            receiver.peer,
                            receives.get(2).delivers(payload(1, 64)).peer());
                    assertSame(silent, receives.get(0).cancel().peer());
                });
    }

    @Conformance(needs = DIRECTED_RECV, given = ORDERED)
    void olderReceiveWinsWhetherDirectedOrNot(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        List<Integer> lengths = List.of(10, 11, 12, 13);
        pair.run(sender -> arrival.sendAll(sender, messaging, Payloads.of(lengths)), receiver -> {
            List<Operation> receives = arrival.receiving(
                    receiver,
                    () -> List.of(
                            receiver.receive(messaging, 64),
                            receiver.receiveFrom(receiver.peer, messaging, 64),
                            receiver.receive(messaging, 64),
                            receiver.receiveFrom(receiver.peer, messaging, 64)));
            for (int i = 0; i < lengths.size(); i++) {
                receives.get(i).delivers(payload(lengths.get(i)));
            }
        });
    }

    @Conformance(needs = DIRECTED_RECV, given = ORDERED)
    void messagesFromBeforeAnInsertionCountAsThePeers(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    Port late = secondSender(sender);
                    List<Operation> sends = late.sendAll(messaging, Payloads.of(Payloads.few(sender.info)));
                    sender.settle();
                    sender.meet();
                    sends.add(late.send(messaging, payload(5)));
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    Address address = receiver.hearAddress();
                    Operation other = receiver.receiveFrom(receiver.peer, messaging, 8);
                    receiver.settle();
                    Peer late = receiver.peers.insert(address);
                    receiver.meet();
                    for (int size : Payloads.few(receiver.info)) {
                        assertSame(
                                late,
                                receiver.receiveFrom(late, messaging, size)
                                        .delivers(payload(size))
                                        .peer());
                    }
                    receiver.receiveFrom(late, messaging, 5).delivers(payload(5));
                    other.cancel();
                });
    }

    /** The same pair of endpoints must work whichever of them spoke first. */
    @Conformance
    void receiverCanAnswerASenderThatItInsertsAfterwards(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                client -> {
                    Port caller = client.node.open();
                    caller.connect(client.peer.address());
                    caller.send(messaging, caller.endpoint.address().bytes()).succeeds();
                    caller.receive(messaging, 8).delivers(payload(8));
                },
                server -> {
                    Operation hello = server.receive(messaging, Address.MAX_LENGTH);
                    int length = (int) hello.succeeds().length();
                    server.connect(Address.of(server.info.addressFormat(), prefix(hello.block.contents(), length)));
                    server.send(messaging, payload(8)).succeeds();
                });
    }

    @Conformance(needs = DIRECTED_RECV)
    void senderThatClosedBeforeItsInsertionStillOwnsItsMessage(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    Port brief = secondSender(sender);
                    brief.send(messaging, payload(8)).succeeds();
                    brief.endpoint.close();
                    sender.settle();
                },
                receiver -> {
                    Address address = receiver.hearAddress();
                    receiver.settle();
                    Peer gone = receiver.peers.insert(address);

                    assertSame(
                            gone,
                            receiver.receiveFrom(gone, messaging, 8)
                                    .delivers(payload(8))
                                    .peer());
                    assertNotNull(
                            receiver.receiveFrom(gone, messaging, 8).ends().error());
                });
    }

    private static Port secondSender(Side side) {
        Port port = side.node.open();
        port.connect(side.peer.address());
        side.introduce(port);
        return port;
    }
}
