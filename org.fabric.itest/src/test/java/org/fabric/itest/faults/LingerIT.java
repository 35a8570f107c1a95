package org.fabric.itest.faults;

import static org.fabric.api.EndpointType.RDM;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A close whose peer needs longer than {@code FI_LINGER_MS}, but never stops taking. */
class LingerIT {
    private static final Duration LINGER = Scale.patience(Duration.ofMillis(500));

    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry(on = RDM)
    void messagesThatAreTakenOneByOneAllArrive(Entry entry) throws Exception {
        Station receiver = stage.open(entry);
        Station sender = stage.open(entry.with("FI_LINGER_MS", LINGER.toMillis()));
        Peer peer = sender.peers.insert(receiver.endpoint.address());
        List<Operation> sends = new ArrayList<>();
        for (int number = 0; number < 8; number++) {
            sends.add(sender.send(peer, number, Messages.LARGEST));
        }
        Task<Void> closing = Task.run("closer", sender::close);

        for (int number = 0; number < sends.size(); number++) {
            receiver.receive(null, number, Messages.LARGEST).delivers(number, Messages.LARGEST);
            receiver.runFor(LINGER.dividedBy(5));
        }
        closing.join();
        sender.drain();
        for (Operation send : sends) {
            send.succeeds();
        }
    }

    @ForEachEntry(on = RDM)
    void oneMessageThatIsTakenSlowlyArrives(Entry entry) throws Exception {
        int length = Scale.isReduced() ? 1 << 20 : 16 << 20;
        Station receiver = stage.open(entry);
        Station sender = stage.open(entry.with("FI_LINGER_MS", LINGER.toMillis()));
        try (Buffer source = sender.domain.buffers().allocate(length);
                Buffer target = receiver.domain.buffers().allocate(length)) {
            Peer peer = sender.peers.insert(receiver.endpoint.address());
            Operation send = sender.start(sender.sending(peer, 1, source.span(), TransmitFlags.NONE));
            receiver.runUntil(
                    "the announcement",
                    () -> sender.poll() >= 0 && receiver.endpoint.statistics().get("unexpected.messages") == 1);
            Operation receive = receiver.receive(null, 1, target);
            Task<Void> closing = Task.run("closer", sender::close);

            for (int i = 0; i < 16 && !receive.hasEnded(); i++) {
                Thread.sleep(LINGER.dividedBy(8).toMillis());
                receiver.poll();
            }
            receive.succeeds();
            receiver.runUntil("the close", closing::isDone);
            sender.drain();
            send.succeeds();
        }
    }
}
