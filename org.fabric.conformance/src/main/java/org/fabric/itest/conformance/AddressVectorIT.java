package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.AV_USER_ID;
import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.itest.conformance.Payloads.capped;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.AddressVector;
import org.fabric.api.Peer;
import org.fabric.itest.support.Scale;

/** Inserting, numbering and removing peers. */
@Conformance(on = RDM)
class AddressVectorIT {
    @Conformance
    void addressGivesOnePeerUntilItIsRemoved(Node node) {
        AddressVector peers = node.domain.openAddressVector();
        Address address = node.open().endpoint.address();
        assertEquals(Optional.empty(), peers.lookup(address));

        Peer peer = peers.insert(address);
        assertEquals(address, peer.address());
        assertSame(peer, peers.insert(Address.parse(address.toString())));
        assertSame(peer, peers.lookup(address).orElseThrow());
        assertEquals(1, peers.size());

        peers.remove(peer);
        assertEquals(Optional.empty(), peers.lookup(address));
        assertEquals(0, peers.size());
        assertNotSame(peer, peers.insert(address));
        assertRefused(() -> peers.remove(peer));
        assertEquals(1, peers.size());
    }

    @Conformance
    void idIsTheLowestFreeIndex(Node node) {
        AddressVector peers = node.domain.openAddressVector();
        Supplier<Peer> insert = () -> peers.insert(node.open().endpoint.address());
        List<Peer> first = Stream.generate(insert).limit(4).toList();
        assertThat(first).extracting(Peer::id).containsExactly(0L, 1L, 2L, 3L);

        peers.remove(first.get(0));
        peers.remove(first.get(2));
        assertThat(Stream.generate(insert).limit(3).toList())
                .extracting(Peer::id)
                .containsExactly(0L, 2L, 4L);
    }

    @Conformance(needs = {AV_USER_ID, SOURCE})
    void completionCarriesTheIdThatWasGiven(Node node, Messaging messaging) throws Exception {
        Port receiver = node.open();
        for (long id : List.of(Long.MIN_VALUE, -1L, 0L, 1L << 40)) {
            Port sender = node.open();
            sender.connect(receiver.endpoint.address());
            receiver.peers.insert(sender.endpoint.address(), id);
            Operation send = sender.send(messaging, payload(8));

            assertEquals(
                    id,
                    receiver.receive(messaging, 8).delivers(payload(8)).peer().id());
            send.succeeds();
        }
    }

    @Conformance(needs = AV_USER_ID)
    void idCanBeSetOnAPeerThatIsAlreadyThere(Node node) {
        Port port = node.loopback();

        assertSame(port.peer, port.peers.insert(port.endpoint.address(), 99));
        assertEquals(99, port.peer.id());
    }

    @Conformance
    void addressOfAnotherFormatIsRefused(Node node) {
        AddressVector peers = node.domain.openAddressVector();
        boolean text = node.info.addressFormat() == AddressFormat.STRING;

        assertRefused(() -> peers.insert(Address.parse(text ? "fi_sockaddr_in://127.0.0.1:1" : "fi_shm://nobody")));
        assertEquals(0, peers.size());
    }

    @Conformance(needs = DIRECTED_RECV)
    void removalCancelsOnlyTheReceivesThatWaitForThePeer(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        Port sibling = new Port(node, node.setup, port.peers, port.inbox);
        Port sender = node.partnerOf(port);
        List<Operation> directed =
                List.of(port.receiveFrom(port.peer, messaging, 8), sibling.receiveFrom(port.peer, messaging, 8));
        Operation open = port.receive(messaging, 8);

        port.peers.remove(port.peer);
        for (Operation receive : directed) {
            receive.fails(CANCELED);
        }
        sender.send(messaging, payload(8)).succeeds();
        assertNull(open.delivers(payload(8)).peer());
    }

    @Conformance(given = ORDERED)
    void acceptedTransfersCarryOnAfterRemoval(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    List<Operation> sends = sender.sendAll(messaging, Payloads.of(Payloads.few(sender.info)));
                    sender.peers.remove(sender.peer);
                    sender.meet();
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    receiver.meet();
                    for (int size : Payloads.few(receiver.info)) {
                        receiver.receive(messaging, size).delivers(payload(size));
                    }
                });
    }

    @Conformance(needs = DIRECTED_RECV, given = ORDERED)
    void waitingMessagesOfARemovedPeerBelongToNobodyUntilItReturns(Pair pair, Messaging messaging) throws Exception {
        pair.run(sender -> Arrival.UNEXPECTED.sendAll(sender, messaging, Payloads.of(List.of(8, 9))), receiver -> {
            receiver.settle();
            Address address = receiver.peer.address();
            receiver.peers.remove(receiver.peer);
            Peer heirOfTheIndex = receiver.peers.insert(receiver.endpoint.address());
            Operation wrong = receiver.receiveFrom(heirOfTheIndex, messaging, 8);

            assertNull(receiver.receive(messaging, 8).delivers(payload(8)).peer());
            receiver.receiveFrom(receiver.connect(address), messaging, 9).delivers(payload(9));
            wrong.cancel();
        });
    }

    @Conformance(given = ORDERED)
    void reinsertionKeepsMessagesInOrder(Pair pair, Messaging messaging) throws Exception {
        int count = Scale.count(50);
        int length = capped(pair.info(), 3000);
        pair.run(
                sender -> {
                    Address address = sender.peer.address();
                    List<Operation> sends = new ArrayList<>();
                    for (int i = 0; i < count; i++) {
                        sends.add(sender.send(messaging, payload(i, length)));
                        sender.peers.remove(sender.peer);
                        sender.connect(address);
                    }
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    for (int i = 0; i < count; i++) {
                        receiver.receive(messaging, length).delivers(payload(i, length));
                    }
                });
    }
}
