package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.verbs.Rxm.count;
import static org.fabric.itest.verbs.Rxm.finish;
import static org.fabric.itest.verbs.Rxm.introduce;

import java.time.Duration;
import org.fabric.api.Address;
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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Whom an unconnected endpoint connects to, and how long it waits for that. */
class AdmissionOnDevice {
    private static final String TIMEOUT = "FI_CONNECT_TIMEOUT_MS";

    @RegisterExtension
    final Roce roce = new Roce();

    @Test
    void callerThatOnlyFoundThePortIsToldWhatItLacksAndAnInvitedOneIsHeard() throws Exception {
        Station server = roce.open(EndpointType.RDM, TIMEOUT, 1000);
        Station stranger = server.sibling();
        Station friend = server.sibling();
        Operation receive = server.receive(null, Station.ANY, 8);

        stranger.send(stranger.peers.insert(bare(server)), 1, 8).fails(ErrorCode.CONNECTION_REFUSED, "secret");
        friend.send(friend.insert(server.endpoint.address().toString()), 2, 8).succeeds();

        receive.delivers(2, 8);
    }

    @Test
    void callerWithoutTheSecretGetsInOnceItIsInserted() throws Exception {
        Station server = roce.open(EndpointType.RDM);
        Station client = server.sibling();
        Operation send = client.send(client.peers.insert(bare(server)), 1, 8);
        client.runUntil("a second try", () -> count(client, "connections.dialed") > 1);
        assertThat(send.hasEnded()).isFalse();

        Peer peer = server.peers.insert(bare(client));

        send.succeeds();
        server.receive(peer, 1, 8).delivers(1, 8);
    }

    @Test
    void namedPortIsPublicAndAStaleSecretDoesNotFitIt() throws Exception {
        Station client = roce.open(EndpointType.RDM);
        Station predecessor = roce.open(EndpointType.RDM);
        Address stale = predecessor.endpoint.address();
        predecessor.close();
        Station server = roce.openAt(stale.withoutSecret());
        assertThat(server.endpoint.address()).hasToString(stale.withoutSecret().toString());

        Operation lost = client.send(client.peers.insert(stale), 1, 8);
        finish(lost, client, server);

        lost.findsThePeerGone();
        Rxm.pass(client, introduce(client, server), server, 8);
    }

    @Test
    void connectedCallerOfAnUnconnectedEndpointIsRefusedWithTheReason() throws Exception {
        Station server = roce.open(EndpointType.RDM);
        Connector connector = Roce.connector(roce.open(EndpointType.MSG));

        MsgEndpoint caller = connector.connect(server.endpoint.address(), new byte[] {1, 2, 3});
        Task<Event> event = new Task<>("caller", () -> connector.next(caller));
        server.runUntil("the refusal", event::isDone);

        assertThat(event.join().error()).isEqualTo(ErrorCode.CONNECTION_REFUSED);
        assertThat(event.join().errorMessage()).contains("is an unconnected endpoint (FI_EP_RDM)");
        assertThat(count(server, "connections.refused")).isOne();
    }

    @Test
    void unconnectedCallerOfAPassiveEndpointIsRefusedWithTheReason() throws Exception {
        Station server = roce.open(EndpointType.MSG);
        Connector connector = Roce.connector(server);
        PassiveEndpoint listener = connector.listen();
        Station caller = roce.open(EndpointType.RDM);

        Operation send = caller.send(caller.peers.insert(listener.address()), 1, 8);
        finish(send, caller, server);

        send.fails(ErrorCode.CONNECTION_REFUSED, "listens for connected endpoints (FI_EP_MSG)");
        connector.assertQuiet(Duration.ZERO);
    }

    /** First the target does not poll, and then the caller does not, whom the target calls back. */
    @Test
    void peerThatDoesNotPollIsWaitedForBeyondTheTimeLimit() throws Exception {
        Station caller = roce.open(EndpointType.RDM, TIMEOUT, 1000);
        Station target = roce.open(EndpointType.RDM, TIMEOUT, 1000);
        Operation send = caller.send(introduce(caller, target), 1, 8);

        caller.runFor(Duration.ofMillis(2500));
        Operation receive = target.receive(introduce(target, caller), 1, 8);
        target.runFor(Duration.ofMillis(2500));
        finish(send, caller, target);

        send.succeeds();
        receive.delivers(1, 8);
    }

    @Test
    void peerThatClosesWithoutHavingPolledIsGone() throws Exception {
        Station caller = roce.open(EndpointType.RDM);
        Station target = roce.open(EndpointType.RDM);
        Operation send = caller.send(introduce(caller, target), 1, 8);
        caller.runFor(Duration.ofMillis(200));

        target.close();

        send.findsThePeerGone();
    }

    @Test
    void hostThatIsNotThereIsGoneWithinTheTimeLimit() throws Exception {
        Station caller = roce.open(EndpointType.RDM, TIMEOUT, 500);

        Operation send = caller.send(caller.insert("fi_sockaddr_in://198.51.100.77:4000"), 1, 8);

        send.fails(ErrorCode.PEER_GONE, "198.51.100.77:4000");
    }

    @Test
    void requestThatWasGivenUpDoesNotFailItsSenderAtTheTarget() throws Exception {
        Station hasty = roce.open(EndpointType.RDM, "FI_LINGER_MS", 0);
        Station busy = roce.open(EndpointType.RDM);
        Peer back = introduce(busy, hasty);
        hasty.receive(introduce(hasty, busy), 1, 8);
        hasty.runFor(Duration.ofMillis(200));
        hasty.close();

        busy.runFor(Duration.ofMillis(200));

        assertThat(back.hasFailed()).isFalse();
        assertThat(count(busy, "peers")).isZero();
        assertThat(count(busy, "connections.dialed")).isZero();
    }

    private static Address bare(Station station) {
        return station.endpoint.address().withoutSecret();
    }
}
