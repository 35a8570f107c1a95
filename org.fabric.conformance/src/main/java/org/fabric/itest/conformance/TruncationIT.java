package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Info;
import org.fabric.api.TransmitFlags;

/** Receives that are too small. {@link Operation#delivers} checks the bytes delivered and lost, and the guard bytes. */
@Conformance(given = {ORDERED, TOLERANT})
class TruncationIT {
    /** How much of a message fits. */
    enum Fit {
        NOTHING,
        HALF,
        ALL_BUT_ONE;

        int of(int size) {
            return switch (this) {
                case NOTHING -> 0;
                case HALF -> size / 2;
                case ALL_BUT_ONE -> Math.max(0, size - 1);
            };
        }
    }

    @Conformance
    void everySizeIsCutAndTheNextMessageIsIntact(Pair pair, Messaging messaging, Arrival arrival, Fit fit)
            throws Exception {
        truncate(pair, new Setup(), messaging, arrival, fit);
    }

    @Conformance
    void heapMemoryIsCutAlike(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        truncate(pair, new Setup().memory(Memory.HEAP), messaging, arrival, Fit.HALF);
    }

    @Conformance(needs = SOURCE, given = CARRIES_DATA)
    void errorStillDescribesTheMessage(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        for (int size : List.of(20, 1000, largest(node.info))) {
            Operation send = port.send(messaging, node.block(payload(size)), TransmitFlags.REMOTE_DATA, 77);
            Outcome outcome =
                    port.receive(messaging, 13).delivers(payload(size)).carries(77);

            messaging.assertMarks(outcome);
            assertSame(port.source(), outcome.peer());
            assertThat(outcome.errorMessage()).contains("13");
            send.succeeds();
        }
    }

    private static void truncate(Pair pair, Setup setup, Messaging messaging, Arrival arrival, Fit fit)
            throws Exception {
        pair.run(setup, sender -> arrival.sendAll(sender, messaging, messages(sender.info)), receiver -> {
            List<Integer> capacities = sizes(receiver.info).stream()
                    .flatMap(size -> Stream.of(fit.of(size), 100))
                    .toList();
            List<Operation> receives = arrival.receiving(receiver, () -> receiver.receiveAll(messaging, capacities));
            List<byte[]> messages = messages(receiver.info);
            for (int i = 0; i < messages.size(); i++) {
                receives.get(i).delivers(messages.get(i));
            }
        });
    }

    /** Each size, with a message that fits behind it. */
    private static List<byte[]> messages(Info info) {
        return sizes(info).stream()
                .flatMap(size -> Stream.of(payload(size), payload(size + 1, 100)))
                .toList();
    }
}
