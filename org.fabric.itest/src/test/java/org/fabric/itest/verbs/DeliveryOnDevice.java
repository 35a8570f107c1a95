package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.verbs.Rxm.count;
import static org.fabric.itest.verbs.Rxm.introduce;
import static org.fabric.itest.verbs.Rxm.pass;

import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.EndpointType;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Noise;
import org.fabric.itest.support.Connector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A message that was accepted arrives or is reported, whenever its sender closes or pauses. */
class DeliveryOnDevice {
    private static final String LIMIT = "FI_UNEXPECTED_LIMIT";
    private static final String LINGER = "FI_LINGER_MS";
    private static final int PACKET = 16 << 10;
    private static final int LARGE = 200_000;

    @RegisterExtension
    final Roce roce = new Roce();

    @Test
    void injectsOfASenderThatClosesArriveAtAPeerThatWasNotPolling() throws Exception {
        Station receiver = roce.open(EndpointType.RDM);
        Station sender = roce.open(EndpointType.RDM);
        Peer peer = introduce(sender, receiver);
        pass(sender, peer, receiver, 8);

        int accepted = injectUntilRefused(sender, peer);
        sender.close();

        sender.drain();
        sender.assertSettled();
        assertThat(accepted).isGreaterThan(16);
        for (int number = 0; number < accepted; number++) {
            receiver.receive(null, Station.ANY, 4096).delivers(number, 4096);
        }
    }

    @Test
    void injectsThatNeverHadAConnectionAreReported() {
        Station sender = roce.open(EndpointType.RDM, LINGER, 50);

        int accepted = injectUntilRefused(sender, introduce(sender, roce.open(EndpointType.RDM)));
        sender.close();

        sender.drain();
        assertThat(sender.strays).singleElement().matches(fault -> fault.message.startsWith(accepted + " injected"));
    }

    @Test
    void injectsForWhichAConnectedPeerHasNoReceiveAreReported() throws Exception {
        Station station = roce.open(EndpointType.MSG, LINGER, 50);
        Connector connector = Roce.connector(station);
        MsgEndpoint sender = connector.join(connector).get(0);
        for (int number = 0; number < 3; number++) {
            assertThat(sender.inject(station.text, 0, 8)).isTrue();
        }

        sender.close();

        station.poll();
        assertThat(station.strays).hasSize(3).allMatch(stray -> stray.kind == Completion.Kind.FAULT);
    }

    @Test
    void sendersThatComeAndGoPileNothingUpAndLoseNoSendThatSucceeded() throws Exception {
        Station receiver = roce.open(EndpointType.RDM, LIMIT, "64k", LINGER, 100);
        List<Integer> succeeded = new ArrayList<>();
        for (int round = 0; round < 4; round++) {
            Station sender = receiver.sibling();
            Peer peer = introduce(sender, receiver);
            List<Operation> sends = new ArrayList<>();
            for (int number = 0; number < 10; number++) {
                sends.add(sender.send(peer, 10L * round + number, PACKET));
            }
            sender.runUntil("every packet", () -> count(sender, "sent.eager") == sends.size());
            if (round == 0) {
                sends.get(9).succeeds();
            }
            sender.endpoint.close();
            sender.runUntil("the sender's end", () -> count(receiver, "peers") == 0);
            for (int number = 0; number < 10; number++) {
                assertThat(sends.get(number).hasEnded()).isTrue();
                if (sends.get(number).message.isEmpty()) {
                    succeeded.add(10 * round + number);
                }
            }
        }

        assertThat(succeeded).hasSize(10);
        assertThat(receiver.endpoint.statistics()).containsEntry("unexpected.messages", 10L);
        for (int number : succeeded) {
            receiver.receive(null, Station.ANY, PACKET).delivers(number, PACKET);
        }
    }

    /** The receive buffers here hold more than the 16 MiB by which the heap's limit may be passed. */
    @Test
    void whatAClosedSenderLeftBeyondTheOverdraftStaysInItsReceiveBuffers() throws Exception {
        Station receiver = roce.open(EndpointType.RDM, LIMIT, "64k", "FI_OFI_RXM_MSG_RX_SIZE", 1100);
        Station sender = roce.open(EndpointType.RDM);
        Peer peer = introduce(sender, receiver);
        pass(sender, peer, receiver, 8);
        List<Integer> lengths = new ArrayList<>();
        for (int number = 0; number < 1040; number++) {
            lengths.add(number < 1030 || number % 2 == 0 ? PACKET : 2 * PACKET + 1);
            sender.send(peer, number, lengths.get(number)).succeeds();
        }

        sender.close();
        receiver.runUntil("the sender's end", () -> count(receiver, "peers") == 0);

        assertThat(count(receiver, "received.orphaned")).isGreaterThanOrEqualTo(10);
        assertThat(receiver.endpoint.statistics().get("unexpected.bytes")).isLessThan(17 << 20);
        Buffer room = receiver.domain.buffers().allocate(3 * PACKET);
        for (int number = 0; number < lengths.size(); number++) {
            receiver.receive(null, Station.ANY, room).delivers(number, lengths.get(number));
        }
    }

    /** A message on the heap comes in packets, and so only while its sender polls. */
    @Test
    void pausedSenderDoesNotKeepAReceiveFromAnother() throws Exception {
        Station server = roce.open(EndpointType.RDM);
        Station healthy = server.sibling();
        Station paused = roce.open(EndpointType.RDM);
        Peer peer = introduce(paused, server);
        pass(paused, peer, server, 8);
        Noise noise = new Noise(1, LARGE);
        Buffer heap = paused.domain.buffers().wrap(new byte[LARGE]);
        noise.fill(heap, 0);
        Operation only = server.receive(null, 1, LARGE);
        Operation stalled = paused.start(context -> paused.endpoint.sendTagged(peer, 1, heap, 0, LARGE, context));
        server.runUntil("the match", () -> count(server, "received.pulled") == 1);

        healthy.send(introduce(healthy, server), 1, 10).succeeds();

        only.delivers(1, 10);
        Buffer copy = server.domain.buffers().allocate(LARGE);
        Operation later = server.receive(null, 1, copy);
        Rxm.finish(stalled, paused, server);
        stalled.succeeds();
        later.succeeds();
        noise.check(copy, 0);
    }

    /** The device gives no completion before the end, so only its count of packets shows that the peer takes data. */
    @Test
    void closeWaitsForOneLongRequestThatIsAdvancing() throws Exception {
        int length = 8 << 20;
        Station initiator = roce.open(EndpointType.RDM, LINGER, 300);
        Station target = roce.open(EndpointType.RDM);
        Buffer memory = target.domain.buffers().allocate(length);
        RemoteRegion region = Rxm.expose(target, memory);
        pass(target, introduce(target, initiator), initiator, 8);
        Peer peer = introduce(initiator, target);
        Rxm.write(initiator, peer, initiator.text, 8, region).succeeds();
        Buffer local = initiator.domain.buffers().allocate(length);
        local.putLong(length - 8, 42);

        Operation write = Rxm.write(initiator, peer, local, length, region);
        initiator.endpoint.close();

        write.succeeds();
        assertThat(memory.getLong(length - 8)).isEqualTo(42);
    }

    private static int injectUntilRefused(Station sender, Peer peer) {
        int accepted = 0;
        while (sender.endpoint.injectTagged(peer, accepted, sender.text, Messages.offset(accepted), 4096)) {
            accepted++;
        }
        return accepted;
    }
}
