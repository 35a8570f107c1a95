package org.fabric.itest.faults;

import java.time.Duration;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Peers that get SIGSTOP, as a stand-in for a long collection too. A paused peer is not declared dead, holds up no
 * other peer and no close, and loses nothing.
 */
class PauseIT {
    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry
    void pausedPeerIsNotDeadHoldsUpNobodyAndLosesNothing(Entry entry) throws Exception {
        Station station = stage.open(entry);
        ChildJvm sleeper = stage.start(Conversation.partner(entry));
        ChildJvm bystander = stage.start(Conversation.partner(entry));
        Conversation unaffected = new Conversation(station, Line.to(bystander));
        Conversation paused = new Conversation(station, Line.to(sleeper));
        Random random = Soak.random();
        for (int round = 0; round < Soak.count(Scale.isBrief() ? 2 : 6, 200); round++) {
            sleeper.pause();
            unaffected.advance(20);
            // The first pause hits first contact, and the second hits full traffic. Both outlast the notice of a death.
            station.runFor(round < 2 ? KillIT.NOTICE.plusMillis(Soak.count(200, 4000)) : Duration.ZERO);
            sleeper.resume();
            paused.advance(random.nextInt(100));
        }
        paused.finish();
        unaffected.finish();
        station.assertSettled();
        Stage.succeeds(sleeper);
        Stage.succeeds(bystander);
    }

    @ForEachEntry
    void closeDoesNotWaitForEverForAPausedPeer(Entry entry) throws Exception {
        Station station = stage.open(entry.with("FI_LINGER_MS", 50));
        ChildJvm sleeper = stage.start(() -> {
            Station far = entry.open();
            Peer peer = far.meet(Line.PARENT);
            far.receive(peer, 1, 8).delivers(1, 8);
            far.serve(Line.PARENT);
            // It is offered memory that has since been freed.
            Operation late = far.receive(peer, 2, far.domain.buffers().allocate(Messages.LARGEST));
            if (far.isConnected() && late.ends().error == null) {
                // A stream had taken all of it.
                late.delivers(2, Messages.LARGEST);
            } else {
                late.findsThePeerGone();
            }
        });
        Peer peer = station.meet(Line.to(sleeper));
        station.send(peer, 1, 8, TransmitFlags.DELIVERY_COMPLETE).succeeds();
        sleeper.pause();
        Buffer source = station.domain.buffers().allocate(Messages.LARGEST);
        source.put(0, Messages.bytes(2, Messages.LARGEST));
        Operation send = station.start(station.sending(peer, 2, source.span(), TransmitFlags.NONE));

        Task.run("close", station.endpoint::close).join();

        send.fails(ErrorCode.CANCELED, "closed");
        source.close();
        sleeper.send("look");
        sleeper.resume();
        Stage.succeeds(sleeper);
    }
}
