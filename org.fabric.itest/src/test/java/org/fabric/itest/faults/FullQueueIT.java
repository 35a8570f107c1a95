package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Completion queues that are full, under traffic and when a peer dies. No completion is lost.
 */
class FullQueueIT {
    private static final int COUNT = 100;

    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry
    void mixedTrafficBetweenQueuesOfOneLosesNothing(Entry entry) throws Exception {
        Station station = stage.keep(entry.open(entry.info(), 1));
        ChildJvm partner = stage.start(() -> {
            Station far = entry.open(entry.info(), 1);
            new Conversation(far, Line.PARENT).follow();
            far.assertSettled();
        });
        Conversation conversation = new Conversation(station, Line.to(partner));
        for (int round = 0; round < Soak.count(5, 500); round++) {
            conversation.advance(100);
        }
        conversation.finish();
        station.assertSettled();
        Stage.succeeds(partner);
    }

    @ForEachEntry
    void peerThatDiesWhileTheQueueIsFullLosesNeitherMessagesNorErrors(Entry entry) throws Exception {
        Station station = stage.keep(entry.open(entry.info(), 2));
        Station clock = station.sibling();
        ChildJvm victim = stage.start(() -> {
            Station far = entry.open();
            Peer peer = far.meet(Line.PARENT);
            far.serve(Line.PARENT);
            for (int number = 0; number < COUNT; number++) {
                far.send(peer, number, 8).succeeds();
            }
            Parent.send("sent");
            far.serve(Line.PARENT);
        });
        Peer peer = station.meet(Line.to(victim));
        List<Operation> receives = new ArrayList<>();
        for (int i = 0; i < 2 * COUNT; i++) {
            receives.add(station.receive(peer, Station.ANY, 8));
        }
        victim.send("send");
        clock.hear(Line.to(victim));
        clock.runFor(Duration.ofMillis(20));
        assertThat(station.attempt(
                        station.receiving(null, 0, station.domain.buffers().wrap(new byte[8]))))
                .as("a receive on a full queue")
                .isNull();

        victim.kill();
        clock.runUntil("the death to be noticed", peer::hasFailed);

        for (int number = 0; number < COUNT; number++) {
            receives.get(number).delivers(number, 8);
            receives.get(COUNT + number).findsThePeerGone();
        }
        station.assertSettled();
    }
}
