package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.PassiveEndpoint;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.support.Connector;
import org.fabric.util.inet.SocketAddresses;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Peers that are not there, send nonsense, or go without a word. */
class OddPeerOnDevice {
    @RegisterExtension
    final Roce roce = new Roce();

    @Test
    void malformedRequestIsRejectedAndTheListenerCarriesOn() throws Exception {
        Station station = roce.open(EndpointType.MSG);
        Connector connector = Roce.connector(station);
        PassiveEndpoint listener = connector.listen();
        BufferedReader peer = roce.oddPeer("ask", Roce.HOST, SocketAddresses.port(listener.address()));

        assertThat(answer(station, peer)).isEqualTo("RDMA_CM_EVENT_REJECTED");
        connector.assertQuiet(Duration.ZERO);
        MsgEndpoint client = connector.connect(listener.address(), Connector.NO_DATA);
        connector.accept(connector.request(listener).request(), Connector.NO_DATA);
        connector.established(client);
    }

    @Test
    void malformedAcceptanceFailsThatConnectionAlone() throws Exception {
        Connector connector = Roce.connector(roce.open(EndpointType.MSG));
        MsgEndpoint client = connector.connect(addressOf(roce.oddPeer("garble", Roce.HOST)), Connector.NO_DATA);

        assertThat(connector
                        .expect(client, Event.Kind.FAILED, ErrorCode.PROTOCOL_ERROR)
                        .errorMessage())
                .contains("private data");
        assertThat(connector.join(connector)).hasSize(2);
    }

    @Test
    void hostThatIsNotThereEndsAConnectWithinItsTimeLimit() {
        Connector connector = Roce.connector(roce.open(EndpointType.MSG, "FI_CONNECT_TIMEOUT_MS", 300));
        MsgEndpoint client = connector.connect(Address.parse("fi_sockaddr_in://198.51.100.77:4000"), Connector.NO_DATA);

        Event event = connector.next(client);
        assertThat(event.kind()).isEqualTo(Event.Kind.FAILED);
        assertThat(event.error()).isIn(ErrorCode.TIMED_OUT, ErrorCode.HOST_UNREACHABLE);
        assertThat(event.errorMessage()).contains("198.51.100.77:4000");
    }

    @Test
    void probesGoUnseenByALivePeerAndFindASilentOne() throws Exception {
        Station station = roce.open(EndpointType.MSG, "FI_VERBS_PROBE_MS", 50, "FI_VERBS_ACK_TIMEOUT", 14);
        Connector connector = Roce.connector(station);
        Buffer memory = station.domain.buffers().allocate(8);
        List<MsgEndpoint> live = connector.join(connector);
        Operation patient = station.start(context -> live.get(0).receive(memory, 0, 8, context));
        BufferedReader peer = roce.oddPeer("vanish", Roce.HOST);
        MsgEndpoint client = connector.join(addressOf(peer).toString());

        assertThat(peer.readLine()).as("the read depths that we asked for").isEqualTo(readDepths());
        Operation doomed = station.start(context -> client.receive(memory, 0, 8, context));
        doomed.findsThePeerGone();
        assertThat(doomed.message).contains("a probe");

        assertThat(live.get(0).statistics().get("verbs.probes")).isPositive();
        assertThat(live.get(1).statistics()).as("an end with no receive").containsEntry("verbs.probes", 0L);
        station.start(context -> live.get(1).send(memory, 0, 8, context)).succeeds();
        patient.succeeds();
        station.assertSettled();
    }

    @Test
    void connectionToALostHostThatNothingWaitsForGoesWhenAnotherIsMade() throws Exception {
        Station station = roce.open(EndpointType.RDM, "FI_VERBS_PROBE_MS", 500, "FI_VERBS_ACK_TIMEOUT", 14);
        BufferedReader host = roce.oddPeer("vanish", Roce.HOST);
        Peer lost = station.peers.insert(addressOf(host));
        Operation receive = station.receive(lost, 1, 8);
        answer(station, host);
        station.endpoint.cancel(receive);
        station.runFor(Duration.ofMillis(500));

        Station newcomer = station.sibling();
        Rxm.pass(newcomer, Rxm.introduce(newcomer, station), station, 8);

        station.runUntil("the end of the idle connection", lost::hasFailed);
        assertThat(Rxm.count(station, "peers")).isOne();
    }

    /** All the tries for an acknowledgement take half a second here. */
    @Test
    void peerThatIsSlowToPostAReceiveIsNotTakenForGone() throws Exception {
        Station station = roce.open(EndpointType.MSG, "FI_VERBS_ACK_TIMEOUT", 14);
        Connector connector = Roce.connector(station);
        Buffer memory = station.domain.buffers().allocate(8);
        List<MsgEndpoint> ends = connector.join(connector);
        Operation send = station.start(context -> ends.get(0).send(memory, 0, 8, context));

        station.runFor(Duration.ofSeconds(2));
        assertThat(send.hasEnded()).as("%s", send).isFalse();
        station.start(context -> ends.get(1).receive(memory, 0, 8, context)).succeeds();
        send.succeeds();
    }

    private String readDepths() throws Exception {
        return OffersOnDevice.reported(roce, "max_qp_rd_atom") + " "
                + OffersOnDevice.reported(roce, "max_qp_init_rd_atom");
    }

    private static Address addressOf(BufferedReader server) throws IOException {
        return Address.parse("fi_sockaddr_in://" + Roce.HOST + ":" + server.readLine());
    }

    private static String answer(Station station, BufferedReader peer) throws Exception {
        Task<String> line = new Task<>("odd-peer", peer::readLine);
        station.runUntil("the peer's answer", line::isDone);
        return line.join();
    }
}
