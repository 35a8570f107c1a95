package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.fabric.api.Address;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.EventQueue;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A call that reaches the wrong kind of listener, or none, is refused with the reason. */
class WrongCallerIT {
    @RegisterExtension
    final Tcp tcp = new Tcp();

    private final Info connected = Tcp.entryAt("127.0.0.1", EndpointType.MSG);

    @ParameterizedTest
    @ValueSource(ints = {0, 8, 24, 32})
    void connectedEndpointIsRefusedByAnUnconnectedOneWhateverItsData(int length) throws Exception {
        Station server = tcp.openPublic();
        Event event = connect(server, connected, server.endpoint.address(), Tcp.message(server, 1, length));
        assertThat(event.error()).isEqualTo(ErrorCode.CONNECTION_REFUSED);
        assertThat(event.errorMessage()).contains("FI_EP_RDM");
    }

    @Test
    void rxmIsRefusedByAnUnconnectedEndpoint() throws Exception {
        Mock caller = tcp.call(tcp.openPublic());
        caller.write(Wire.handshake(Wire.REQUEST, false, 0, Wire.concat(new byte[] {1, 1, 4, 3}, new byte[20])));
        assertThat(caller.readHandshake()[1]).isEqualTo((byte) Wire.REJECTION);
    }

    @Test
    void unconnectedEndpointIsRefusedByAPassiveOneWithoutAnEvent() throws Exception {
        Domain domain = open(connected);
        EventQueue events = domain.openEventQueue();
        Station caller = tcp.open();
        Operation send =
                caller.send(caller.peers.insert(domain.listen(connected, events).address()), 1, 8);
        caller.runUntil("the refusal", () -> {
            assertThat(events.poll()).isEmpty();
            return send.hasEnded();
        });
        send.fails(ErrorCode.CONNECTION_REFUSED, "FI_EP_MSG");
    }

    @Test
    void answersOfRxmAndOfLibfabricsPassiveEndpointEndTheAttempt() throws Exception {
        Station caller = tcp.open();
        for (byte[] answer : List.of(
                Wire.handshake(Wire.REJECTION, false, 0, new byte[] {1, 1}),
                Wire.handshake(Wire.ACCEPTANCE, false, 0, new byte[16]),
                Wire.handshake(Wire.ACCEPTANCE, false, 0, new byte[0]))) {
            Door door = tcp.keep(new Door(caller, "127.0.0.1"));
            Operation send = caller.send(door.peer, 1, 8);
            tcp.keep(door.answer()).write(answer);
            send.fails(ErrorCode.CONNECTION_REFUSED, "ofi_rxm");
        }
    }

    /** A client that retries for long enough is given the server's port by the kernel. This one names it. */
    @Test
    void callThatReachesItselfIsRefusedLikeAnyOtherToNobody() throws Exception {
        Station station = tcp.open();
        Address nobody;
        try (Station gone = tcp.open()) {
            nobody = gone.endpoint.address().withoutSecret();
        }
        Info there = Entries.REGISTRY.select(Hints.builder()
                .provider("tcp")
                .endpointType(EndpointType.MSG)
                .source(nobody)
                .build());
        Event event = connect(station, there, nobody, new byte[0]);
        assertThat(event.error()).isEqualTo(ErrorCode.CONNECTION_REFUSED);
        assertThat(event.errorMessage()).contains("Connection refused");
    }

    private Domain open(Info info) {
        return tcp.keep(Entries.REGISTRY.openFabric(info)).openDomain(info);
    }

    private Event connect(Station station, Info info, Address to, byte[] data) throws InterruptedException {
        Domain domain = open(info);
        EventQueue events = domain.openEventQueue();
        domain.connect(info, to, data, events, domain.openCompletionQueue(1));
        AtomicReference<Event> event = new AtomicReference<>();
        station.runUntil("the outcome", () -> {
            events.poll().ifPresent(event::set);
            return event.get() != null;
        });
        return event.get();
    }
}
