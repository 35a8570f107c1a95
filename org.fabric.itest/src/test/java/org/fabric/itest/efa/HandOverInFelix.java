package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Conversation;
import org.fabric.itest.faults.Line;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.osgi.FelixContainer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.Test;
import org.osgi.framework.Bundle;

/**
 * The shm bundle is stopped while it carries efa's traffic with a plain JVM on the same host. The framework needs the
 * emulated device, so {@link ShmPeerIT} runs this class in a child.
 */
public class HandOverInFelix extends FelixContainer {
    private static final String SHM = "org.fabric.prov.shm";

    @Override
    protected List<String> moreBundles() {
        return List.of("org.fabric.jnr", "org.fabric.util", SHM, "org.fabric.prov.efa");
    }

    @Test
    public void stoppedAtTheSender() throws Exception {
        stopWithABacklog(true);
    }

    @Test
    public void stoppedAtTheReceiver() throws Exception {
        stopWithABacklog(false);
    }

    @Test
    public void stoppedAtRandomUnderMixedTraffic() throws Exception {
        Bundle shm = installed(SHM);
        Random random = Soak.random();
        try (ChildJvm partner = start(conversations())) {
            for (int round = 0; round < Soak.count(8, 200); round++) {
                try (Station station = open()) {
                    Conversation conversation = new Conversation(station, Line.to(partner));
                    conversation.advance(20);
                    assertThat(Efa.count(station, "efa.sent.")).isZero();
                    Duration delay = Soak.upTo(Duration.ofMillis(50), random);
                    Task<Void> stop = Task.run("stop", () -> {
                        LockSupport.parkNanos(delay.toNanos());
                        shm.stop();
                    });
                    station.runUntil("the bundle to stop", stop::isDone);
                    stop.join();
                    conversation.advance(40);
                    conversation.finish();
                    assertThat(Efa.count(station, "efa.sent.")).isPositive();
                    assertThat(Efa.count(station, "efa.received.")).isPositive();
                    partner.expect("closed");
                }
                shm.start();
            }
        }
    }

    @Test
    public void newEndpointsUseShmWheneverItIsThere() throws Exception {
        Bundle shm = installed(SHM);
        assertLoopback(1, 0);
        shm.stop();
        assertLoopback(0, 1);
        shm.start();
        assertLoopback(1, 0);
    }

    private void stopWithABacklog(boolean sending) throws Exception {
        Bundle shm = installed(SHM);
        for (Backlog.Fetch fetch : Backlog.Fetch.values()) {
            try (ChildJvm partner = start(backlog(!sending, fetch));
                    Station station = open()) {
                new Backlog(station, Line.to(partner), fetch).play(sending, shm::stop);
                assertThat(partner.awaitExit()).as(partner::output).isZero();
            }
            shm.start();
        }
    }

    private void assertLoopback(int throughShm, int throughDevice) throws InterruptedException {
        try (Station station = open()) {
            Station sibling = station.sibling();
            Peer peer = station.peers.insert(sibling.endpoint.address());
            station.send(peer, 1, 100).succeeds();
            sibling.receive(null, 1, 100).delivers(1, 100);
            Efa.assertSent(station, throughShm, throughDevice);
        }
    }

    private Station open() throws InterruptedException {
        await(() -> !registry.find(Efa.HINTS).isEmpty());
        return Efa.open(registry, Efa.HINTS);
    }

    private static ChildJvm start(Script script) throws Exception {
        return script.start(ChildJvm.running(Script.Runner.class));
    }

    private static Script backlog(boolean sending, Backlog.Fetch fetch) {
        return () -> {
            try (Station station = Efa.open()) {
                new Backlog(station, Line.PARENT, fetch).play(sending, () -> {});
            }
        };
    }

    private static Script conversations() {
        return () -> {
            while (true) {
                try (Station station = Efa.open()) {
                    new Conversation(station, Line.PARENT).follow();
                }
                Parent.send("closed");
            }
        };
    }
}
