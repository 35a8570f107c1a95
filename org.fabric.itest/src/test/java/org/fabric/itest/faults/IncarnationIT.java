package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.EndpointType.RDM;

import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.Address;
import org.fabric.api.Peer;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Whom a peer stands for, when it is inserted after an endpoint at its address has left messages and gone. */
class IncarnationIT {
    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry(on = RDM)
    void withNoSuccessorThePeerIsTheSenderThatHasGone(Entry entry) throws Exception {
        Station receiver = stage.open(entry);
        Peer peer = receiver.peers.insert(sendAndClose(stage.open(entry), receiver));

        receiver.receive(peer, Station.ANY, 100).delivers(1, 100);
        receiver.receive(peer, Station.ANY, 100).findsThePeerGone();
    }

    @ForEachEntry(on = RDM, choosingAddresses = true)
    void withASuccessorThePeerIsThatAndTheOldMessageIsAStrangers(Entry entry) throws Exception {
        Station receiver = stage.open(entry);
        Address address = sendAndClose(stage.open(entry), receiver);
        Station successor = stage.keep(entry.openAt(address));
        receiver.chores.add(successor::poll);

        Peer peer = receiver.peers.insert(address);
        Operation receive = receiver.receive(peer, Station.ANY, 100);
        successor.send(successor.peers.insert(receiver.endpoint.address()), 2, 100);
        receiver.runUntil("the successor's message", receive::hasEnded);

        receive.delivers(2, 100);
        assertThat(peer.hasFailed()).isFalse();
        Operation old = receiver.receive(null, Station.ANY, 100);
        old.delivers(1, 100);
        assertThat(old.peer).isNull();
    }

    @ForEachEntry(on = RDM)
    void aReceiveThatNamesASenderAsItClosesGetsItsMessage(Entry entry) throws Exception {
        SplittableRandom random = new SplittableRandom(Soak.SEED);
        Station receiver = stage.open(entry);
        for (int round = 0; round < Soak.count(30, 3000); round++) {
            Station sender = entry.open();
            Operation send = sender.send(sender.peers.insert(receiver.endpoint.address()), round, 100);
            receiver.runUntil("the end of the send", () -> sender.poll() >= 0 && send.hasEnded());
            Task<Void> closing = Task.run("closer", sender::close);
            long pause = random.nextInt(1_000_000);
            for (long start = System.nanoTime(); System.nanoTime() - start < pause; LockSupport.parkNanos(1)) {
                receiver.poll();
            }
            Peer peer = receiver.peers.insert(sender.endpoint.address());
            receiver.receive(peer, Station.ANY, 100).delivers(round, 100);
            closing.join();
            receiver.peers.remove(peer);
        }
    }

    private static Address sendAndClose(Station sender, Station receiver) throws InterruptedException {
        Operation send = sender.send(sender.peers.insert(receiver.endpoint.address()), 1, 100);
        receiver.runUntil(
                "the message",
                () -> sender.poll() >= 0
                        && send.hasEnded()
                        && receiver.endpoint.statistics().get("unexpected.messages") == 1);
        sender.close();
        receiver.runFor(Duration.ofMillis(50));
        return sender.endpoint.address();
    }
}
