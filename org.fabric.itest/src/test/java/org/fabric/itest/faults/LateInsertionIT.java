package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.EndpointType.RDM;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Senders that the receiver inserts only after they have begun. Their messages match directed receives in order, even
 * if the sender has died.
 */
class LateInsertionIT {
    private static final int COUNT = 60;
    private static final int SECOND_SENDER = 1000;

    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry(on = RDM)
    void messagesMatchInOrderWheneverTheirSenderIsInserted(Entry entry) throws Exception {
        Station receiver = stage.open(entry);
        String target = receiver.endpoint.address().toString();
        ChildJvm senders = stage.start(() -> {
            while (Parent.receive().equals("again")) {
                sendFromTwoNewEndpoints(entry, target);
            }
        });
        Buffer buffer = receiver.domain.buffers().allocate(Messages.LARGEST);
        Random random = Soak.random();
        for (int round = 0; round < Soak.count(10, 500); round++) {
            senders.send("again");
            Map<Integer, String> addresses = Map.of(0, senders.receive(), SECOND_SENDER, senders.receive());
            for (int first : List.of(SECOND_SENDER, 0)) {
                receiver.runFor(Soak.upTo(Duration.ofMillis(20), random));
                Peer peer = receiver.insert(addresses.get(first));
                for (int number = first; number < first + COUNT; number++) {
                    receiver.receive(peer, Station.ANY, buffer).delivers(number, Messages.length(number));
                }
            }
            assertThat(receiver.hear(Line.to(senders))).isEqualTo("sent");
        }
        receiver.assertSettled();
    }

    @ForEachEntry(on = RDM)
    void messagesOfASenderThatDiedUninsertedStillMatch(Entry entry) throws Exception {
        Station receiver = stage.open(entry);
        String target = receiver.endpoint.address().toString();
        ChildJvm sender = stage.start(() -> {
            Station station = entry.open();
            Peer peer = station.insert(target);
            for (int number = 0; number < COUNT; number++) {
                station.send(peer, number, 100).succeeds();
            }
            Line.PARENT.send(station.endpoint.address());
            Parent.receive();
        });
        String address = receiver.hear(Line.to(sender));
        sender.kill();
        receiver.runFor(Duration.ofMillis(50));

        Peer peer = receiver.insert(address);

        for (int number = 0; number < COUNT; number++) {
            receiver.receive(peer, Station.ANY, 100).delivers(number, 100);
        }
        receiver.receive(peer, Station.ANY, 100).findsThePeerGone();
    }

    private static void sendFromTwoNewEndpoints(Entry entry, String target) throws InterruptedException {
        try (Station first = entry.open()) {
            Station second = first.sibling();
            Line.PARENT.send(first.endpoint.address());
            Line.PARENT.send(second.endpoint.address());
            List<Operation> sends = new ArrayList<>();
            for (int number = 0; number < COUNT; number++) {
                sends.add(first.send(first.insert(target), number, Messages.length(number)));
                sends.add(second.send(
                        second.insert(target), SECOND_SENDER + number, Messages.length(SECOND_SENDER + number)));
            }
            for (Operation send : sends) {
                send.succeeds();
            }
        }
        Parent.send("sent");
    }
}
