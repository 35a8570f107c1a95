package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Optional;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.Threading;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Closing under traffic. It happens in a child, where a crash shows and a footprint can be measured. Callers see only
 * correct data or "closed" errors, and threads, descriptors and mappings return to their baseline.
 */
class CloseRaceIT {
    private static final String DONE = "done";

    @RegisterExtension
    final Stage stage = new Stage();

    @ForEachEntry
    void closeRacingWithSendPollAndWaitGivesOnlyClosedErrorsAndCorrectData(Entry entry, Threading threading)
            throws Exception {
        Station sink = stage.open(entry);
        String address = (entry.isConnected() ? sink.connector.listen().address() : sink.endpoint.address()).toString();
        sink.warmUp(8);
        Footprint before = Footprint.now();
        Script script = () -> race(entry, threading, address);
        ChildJvm racer =
                script.start(stage.child().options(Footprint.FIXED_HEAP).options("-XX:TieredStopAtLevel=1"));
        int intact = entry.isConnected() ? serveConnections(sink, racer) : serve(sink, racer);
        assertThat(intact).isPositive();
        assertThat(sink.strays).isEmpty();
        sink.runUntil(
                "the sink to let go of its senders", () -> before.newHandles().isEmpty());
    }

    /** Takes messages until the racer is done, and returns how many came intact. */
    private static int serve(Station sink, ChildJvm racer) throws InterruptedException {
        Buffer buffer = sink.domain.buffers().allocate(CloseRace.LONGEST);
        int intact = 0;
        Operation receive = sink.receive(null, Station.ANY, buffer);
        while (receive.hasEnded() || racer.poll(Duration.ZERO).isEmpty()) {
            if (receive.hasEnded()) {
                intact += isIntact(receive) ? 1 : 0;
                receive = sink.receive(null, Station.ANY, buffer);
            } else {
                sink.await(Duration.ofMillis(10));
            }
        }
        return intact;
    }

    private static int serveConnections(Station sink, ChildJvm racer) throws InterruptedException {
        Buffer buffer = sink.domain.buffers().allocate(CloseRace.LONGEST);
        int intact = 0;
        while (racer.poll(Duration.ZERO).isEmpty()) {
            Optional<Event> event = sink.connector.events.await(Duration.ofMillis(10));
            if (event.isPresent() && event.get().kind() == Event.Kind.REQUESTED) {
                Peer peer = sink.add(sink.connector.accept(event.get().request(), Connector.NO_DATA));
                while (isIntact(sink.receive(peer, Station.ANY, buffer).ends())) {
                    intact++;
                }
                sink.forget(peer);
            }
        }
        return intact;
    }

    private static boolean isIntact(Operation receive) throws InterruptedException {
        if (receive.error != null) {
            assertThat(receive.error).as("%s", receive).isIn(ErrorCode.PEER_GONE, ErrorCode.CANCELED);
            return false;
        }
        receive.delivers(receive.tag, CloseRace.length(receive.tag));
        return true;
    }

    private static void race(Entry entry, Threading threading, String sink) throws Exception {
        Info info = entry.info().toBuilder().threading(threading).build();
        Footprint baseline = null;
        long cutShort = 0;
        for (int round = 0; round <= Soak.count(210, 10_000); round++) {
            CloseRace.Victim victim = CloseRace.Victim.values()[round % CloseRace.Victim.values().length];
            Station station = entry.with("FI_LINGER_MS", round % 3)
                    .with("FI_WAIT_SPIN_US", round % 2 * 20)
                    .open(info, Station.CAPACITY);
            try {
                cutShort += new CloseRace(station, sink, Soak.SEED * 1_000_003 + round).run(victim);
            } catch (AssertionError e) {
                throw new AssertionError("closing " + victim + " in round " + round + " of seed " + Soak.SEED, e);
            }
            if (round == 0) {
                baseline = Footprint.now();
            }
        }
        assertThat(cutShort).isPositive();
        baseline.assertRestored();
        Parent.send(DONE);
    }
}
