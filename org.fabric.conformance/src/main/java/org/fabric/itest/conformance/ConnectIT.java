package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.EndpointType.MSG;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.ADDRESS_IN_USE;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.CONNECTION_REFUSED;
import static org.fabric.api.ErrorCode.MESSAGE_TOO_LONG;
import static org.fabric.api.ErrorCode.NOT_SUPPORTED;
import static org.fabric.api.ErrorCode.PEER_GONE;
import static org.fabric.api.ErrorCode.TIMED_OUT;
import static org.fabric.api.ErrorCode.WRONG_DOMAIN;
import static org.fabric.api.Event.Kind.CONNECTED;
import static org.fabric.api.Event.Kind.FAILED;
import static org.fabric.api.Event.Kind.SHUTDOWN;
import static org.fabric.itest.conformance.Messaging.UNTAGGED;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.CARRIES_PRIVATE_DATA;
import static org.fabric.itest.conformance.Trait.CROSSES_DOMAINS;
import static org.fabric.itest.support.Connector.NO_DATA;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.Completion;
import org.fabric.api.CompletionQueue;
import org.fabric.api.ConnectionRequest;
import org.fabric.api.Event;
import org.fabric.api.EventQueue;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.PassiveEndpoint;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Scale;

/** Listening, connecting, accepting and rejecting, as in fi_cm(3). */
@Conformance(on = MSG)
class ConnectIT {
    @Conformance
    void privateDataOfEveryLengthGoesBothWays(Pair pair) throws Exception {
        pair.run(
                server -> {
                    PassiveEndpoint listener = publish(server);
                    for (int length : dataLengths(server.info)) {
                        Event event = server.connector.request(listener);
                        assertArrayEquals(payload(1, length), event.data());
                        MsgEndpoint end = server.connector.accept(event.request(), payload(2, length));
                        assertArrayEquals(
                                NO_DATA,
                                server.connector.expect(end, CONNECTED, null).data());
                    }
                },
                client -> {
                    Address server = client.hearAddress();
                    for (int length : dataLengths(client.info)) {
                        byte[] data = payload(1, length);
                        MsgEndpoint end = client.connector.connect(server, data);
                        Arrays.fill(data, (byte) 0);
                        assertArrayEquals(
                                payload(2, length),
                                client.connector.expect(end, CONNECTED, null).data());
                    }
                });
    }

    @Conformance
    void rejectionCarriesPrivateDataAndEndsTheReceives(Pair pair) throws Exception {
        pair.run(
                server -> {
                    PassiveEndpoint listener = publish(server);
                    for (int length : dataLengths(server.info)) {
                        server.connector.request(listener).request().reject(payload(length));
                    }
                },
                client -> {
                    Address server = client.hearAddress();
                    for (int length : dataLengths(client.info)) {
                        Port port = dial(client.node, server);
                        Operation receive = port.receive(UNTAGGED, 8);
                        assertArrayEquals(
                                payload(length), assertRefusedConnection(port).data());
                        receive.fails(CONNECTION_REFUSED);
                    }
                });
    }

    @Conformance
    void endsKnowEachOthersAddress(Node node) {
        Connector connector = node.unlinked().connector;
        PassiveEndpoint listener = connector.listen();
        MsgEndpoint client = connector.connect(listener.address(), NO_DATA);
        ConnectionRequest request = connector.request(listener).request();
        MsgEndpoint server = connector.established(connector.accept(request, NO_DATA));
        connector.established(client);
        assertEquals(node.info, listener.info());
        assertEquals(listener.address(), client.peer().address());
        assertEquals(listener.address(), server.address());
        assertEquals(client.address(), request.from());
        assertEquals(client.address(), server.peer().address());
        assertFalse(client.peer().hasFailed() || server.peer().hasFailed());
    }

    @Conformance
    void receivesCanBePostedAtOnceAndTransmitsOnlyOnceConnected(Node node) throws Exception {
        Port server = node.unlinked();
        PassiveEndpoint listener = server.connector.listen();
        Port client = dial(node, listener.address());
        Block block = node.block(payload(8));
        assertTrue(client.connection().receive(block.buffer, Block.GUARD, 8, block));
        ConnectionRequest request = server.connector.request(listener).request();
        assertFalse(client.connection().send(block.buffer, 0, 8, null));
        assertFalse(client.connection().inject(block.buffer, 0, 0));

        // The server speaks first, as soon as it may.
        server.use(server.connector.accept(request, NO_DATA));
        Operation receive = server.receive(UNTAGGED, 9);
        server.send(UNTAGGED, payload(1, 8)).succeeds();
        client.send(UNTAGGED, payload(9)).succeeds();
        client.inbox.take(block).is(Completion.Kind.RECEIVE, null);
        block.assertHolds(payload(1, 8));
        receive.delivers(payload(9));
    }

    @Conformance
    void addressWhereNobodyListensRefuses(Node node) throws Exception {
        PassiveEndpoint listener = node.unlinked().connector.listen();
        listener.close();
        Port port = dial(node, listener.address());
        Event event = assertRefusedConnection(port);
        assertArrayEquals(NO_DATA, event.data());
        assertThat(event.errorMessage()).contains(listener.address().toString());
        port.send(UNTAGGED, payload(8)).fails(CONNECTION_REFUSED);
        port.receive(UNTAGGED, 8).fails(CONNECTION_REFUSED);
    }

    @Conformance(given = CROSSES_DOMAINS)
    void requestWithNoAnswerTimesOutAndALateOneConnectsNobody(Node node) throws Exception {
        Duration limit = Scale.patience(Duration.ofMillis(300));
        Connector server = node.unlinked().connector;
        PassiveEndpoint listener = server.listen();
        Node impatient = node.another(new Setup().setting("FI_CONNECT_TIMEOUT_MS", limit.toMillis()));
        long start = System.nanoTime();
        Port client = dial(impatient, listener.address());
        Operation receive = client.receive(UNTAGGED, 8);
        Event request = server.request(listener, client.connector);

        Event failure = client.connector.expect(client.connection(), FAILED, TIMED_OUT);
        assertThat(Duration.ofNanos(System.nanoTime() - start).toMillis()).isGreaterThanOrEqualTo(limit.toMillis());
        assertThat(failure.errorMessage()).contains(Long.toString(limit.toMillis()), "FI_CONNECT_TIMEOUT_MS");
        receive.fails(TIMED_OUT);
        assertComesToNothing(server, server.accept(request.request(), NO_DATA), client.connector);
        client.connector.assertQuiet(Node.MOMENT);
    }

    @Conformance
    void timeLimitDoesNotApplyToAnEstablishedConnection(Node node) throws Exception {
        Duration limit = Scale.patience(Duration.ofSeconds(1));
        Port port = node.another(new Setup().setting("FI_CONNECT_TIMEOUT_MS", limit.toMillis()))
                .loopback();
        port.connector.assertQuiet(limit.plusMillis(100));
        port.assertUsable(UNTAGGED);
    }

    @Conformance
    void clientThatClosesBeforeTheAnswerGetsNoEvent(Node node) throws Exception {
        Connector server = node.unlinked().connector;
        PassiveEndpoint listener = server.listen();
        List<Port> clients = new ArrayList<>();
        List<ConnectionRequest> requests = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            Port client = dial(node, listener.address());
            Operation receive = client.receive(UNTAGGED, 8);
            requests.add(server.request(listener).request());
            client.endpoint.close();
            receive.fails(CANCELED);
            clients.add(client);
        }
        requests.get(0).reject(NO_DATA);
        assertComesToNothing(server, server.accept(requests.get(1), NO_DATA));
        clients.forEach(client -> client.connector.assertQuiet(Node.MOMENT));
    }

    @Conformance
    void closedListenerRejectsWhatWaitsAndLeavesWhatItAccepted(Node node) throws Exception {
        Port server = node.unlinked();
        PassiveEndpoint listener = server.connector.listen();
        Port accepted = dial(node, listener.address());
        server.use(server.connector.accept(server.connector.request(listener).request(), NO_DATA));
        Port waiting = dial(node, listener.address());
        ConnectionRequest request = server.connector.request(listener).request();
        listener.close();
        listener.close();

        assertRefusedConnection(waiting);
        assertClosed(() -> server.connector.accept(request, NO_DATA));
        assertClosed(() -> request.reject(NO_DATA));
        assertCarries(accepted, server);
    }

    @Conformance
    void addressOfAListenerIsRefusedUntilItCloses(Node node) throws Exception {
        Port server = node.unlinked();
        PassiveEndpoint first = server.connector.listen();
        Address address = first.address();
        assertNotEquals(address, server.connector.listen().address());
        assertThat(assertRefused(ADDRESS_IN_USE, () -> server.connector.listenAt(address)))
                .hasMessageContaining(address.toString());
        Port client = dial(node, address);
        server.use(server.connector.accept(server.connector.request(first).request(), NO_DATA));
        assertCarries(client, server);
        server.endpoint.close();
        client.endpoint.close();
        first.close();

        PassiveEndpoint second = server.connector.listenAt(address);
        assertEquals(address, second.address());
        dial(node, address);
        server.connector.request(second);
    }

    @Conformance(given = CROSSES_DOMAINS)
    void anotherDomainCanAcceptAndOutliveTheListeners(Node node) throws Exception {
        Node front = node.another(new Setup());
        Connector door = front.unlinked().connector;
        PassiveEndpoint listener = door.listen();
        Port client = dial(node, listener.address());
        Port server = node.unlinked();
        server.use(
                server.connector.accept(door.request(listener, client.connector).request(), NO_DATA));
        front.fabric.close();
        assertCarries(client, server);
    }

    @Conformance(given = CARRIES_PRIVATE_DATA)
    void manyRequestsAreAnsweredInAnyOrderAndKeepTheirMessagesApart(Pair pair) throws Exception {
        int count = Scale.count(60);
        pair.run(
                server -> {
                    PassiveEndpoint listener = publish(server);
                    List<Event> requests = Stream.generate(() -> server.connector.request(listener))
                            .limit(count)
                            .sorted((a, b) -> b.data()[0] - a.data()[0])
                            .toList();
                    for (Event event : requests) {
                        Port port = new Port(server.node, server.node.setup, server.peers, server.inbox);
                        port.use(port.connector.accept(event.request(), NO_DATA));
                        port.send(UNTAGGED, payload(event.data()[0], 1000)).succeeds();
                    }
                },
                client -> {
                    Address server = client.hearAddress();
                    List<Operation> receives = new ArrayList<>();
                    for (byte number = 0; number < count; number++) {
                        Port port = new Port(client.node, client.node.setup, client.peers, client.inbox);
                        receives.add(port.use(port.connector.connect(server, new byte[] {number}))
                                .receive(UNTAGGED, 1000));
                    }
                    for (int number = 0; number < count; number++) {
                        receives.get(number).delivers(payload(number, 1000));
                    }
                });
    }

    @Conformance
    void completionNamesTheOtherEnd(Pair pair) throws Exception {
        pair.run(
                sender -> sender.send(UNTAGGED, payload(8)).succeeds(),
                receiver -> assertSame(
                        receiver.peer,
                        receiver.receive(UNTAGGED, 8).delivers(payload(8)).peer()));
    }

    @Conformance
    void wrongArgumentsAreRefusedAndLeaveTheRequestUnanswered(Node node) throws Exception {
        Port server = node.unlinked();
        PassiveEndpoint listener = server.connector.listen();
        Port client = dial(node, listener.address());
        ConnectionRequest request = server.connector.request(listener).request();
        EventQueue events = server.connector.events;
        CompletionQueue queue = server.inbox.queue;
        Port foreign = node.another(new Setup()).unlinked();
        Port closed = node.unlinked();
        closed.connector.events.close();
        closed.inbox.queue.close();
        byte[] tooLong = new byte[node.info.connectionDataSize() + 1];
        Info greedy = node.info.toBuilder().connectionDataSize(tooLong.length).build();
        Info unconnected = node.info.toBuilder().endpointType(RDM).build();

        for (Opener opener : List.<Opener>of(
                (info, data, eventQueue, completions) ->
                        node.domain.accept(info, request, data, eventQueue, completions),
                (info, data, eventQueue, completions) ->
                        node.domain.connect(info, listener.address(), data, eventQueue, completions))) {
            assertThat(assertRefused(MESSAGE_TOO_LONG, () -> opener.open(node.info, tooLong, events, queue)))
                    .hasMessageContainingAll(Integer.toString(tooLong.length), Integer.toString(tooLong.length - 1));
            assertRefused(NOT_SUPPORTED, () -> opener.open(greedy, NO_DATA, events, queue));
            assertRefused(NOT_SUPPORTED, () -> opener.open(unconnected, NO_DATA, events, queue));
            assertRefused(WRONG_DOMAIN, () -> opener.open(node.info, NO_DATA, foreign.connector.events, queue));
            assertRefused(WRONG_DOMAIN, () -> opener.open(node.info, NO_DATA, events, foreign.inbox.queue));
            assertClosed(() -> opener.open(node.info, NO_DATA, closed.connector.events, queue));
            assertClosed(() -> opener.open(node.info, NO_DATA, events, closed.inbox.queue));
        }
        assertRefused(MESSAGE_TOO_LONG, () -> request.reject(tooLong));
        assertRefused(WRONG_DOMAIN, () -> node.domain.listen(node.info, foreign.connector.events));
        assertClosed(() -> node.domain.listen(node.info, closed.connector.events));
        assertRefused(() -> server.connector.connect(Address.parse("fi_shm://elsewhere"), NO_DATA));
        assertRefused(() -> server.connector.connect(Address.of(node.info.addressFormat(), new byte[3]), NO_DATA));
        server.connector.assertQuiet(Node.MOMENT);

        server.use(server.connector.accept(request, NO_DATA));
        assertClosed(() -> server.connector.accept(request, NO_DATA));
        assertClosed(() -> request.reject(NO_DATA));
        assertCarries(client, server);
    }

    @Conformance
    void entryOpensNoUnconnectedEndpoint(Node node) {
        Port port = node.unlinked();
        assertRefused(NOT_SUPPORTED, () -> node.domain.openRdmEndpoint(node.info, port.peers, port.inbox.queue));
        assertRefused(NOT_SUPPORTED, () -> node.domain.openDgramEndpoint(node.info, port.peers, port.inbox.queue));
    }

    @Conformance
    void narrowedEntryKeepsItsAttributes(Node node) {
        Info narrow = node.another(new Setup().only(Capability.MSG)).info;
        assertEquals(node.info.connectionDataSize(), narrow.connectionDataSize());
        assertEquals(node.info.errorsBreakConnection(), narrow.errorsBreakConnection());
    }

    /** Opens a port that has started to connect. */
    static Port dial(Node node, Address server) {
        Port port = node.unlinked();
        return port.use(port.connector.connect(server, NO_DATA));
    }

    private static PassiveEndpoint publish(Side server) {
        PassiveEndpoint listener = server.connector.listen();
        server.tell(listener.address().toString());
        return listener;
    }

    private static List<Integer> dataLengths(Info info) {
        int most = info.connectionDataSize();
        return Stream.of(0, Math.min(1, most), most / 2, most).distinct().toList();
    }

    private static Event assertRefusedConnection(Port port) {
        Event event = port.connector.expect(port.connection(), FAILED, CONNECTION_REFUSED);
        assertTrue(port.peer.hasFailed());
        port.connection().shutdown();
        port.connector.assertQuiet(Node.MOMENT);
        return event;
    }

    /** A server may learn that its client has left only after it has announced the connection. */
    private static void assertComesToNothing(Connector connector, MsgEndpoint server, Connector... others) {
        Event event = connector.next(server, others);
        if (event.kind() == CONNECTED) {
            connector.expect(server, SHUTDOWN, PEER_GONE, others);
        } else {
            assertEquals(FAILED, event.kind(), event::toString);
        }
        assertTrue(server.peer().hasFailed());
    }

    private static void assertCarries(Port from, Port to) throws InterruptedException {
        Operation receive = to.receive(UNTAGGED, 100);
        from.send(UNTAGGED, payload(100)).succeeds();
        receive.delivers(payload(100));
    }

    private interface Opener {
        void open(Info info, byte[] data, EventQueue events, CompletionQueue queue);
    }
}
