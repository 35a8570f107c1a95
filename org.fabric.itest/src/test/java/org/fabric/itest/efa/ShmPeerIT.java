package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.Completion;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Footprint;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.support.ChildJvm;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * shm as efa's peer. Rank 0 receives, rank 1 is on its host, and rank 2 is on another. The statistics show the right
 * path, one sleep covers both paths with no timer, and a local flood starves nobody.
 */
class ShmPeerIT {
    private static final List<Integer> LENGTHS = List.of(0, 8, 4096, 9000, 70_000, Messages.LARGEST);
    private static final int LOCAL = 1;
    private static final int REMOTE = 2;
    private static final Duration IDLE = Duration.ofMillis(500);

    @RegisterExtension
    final Network network = new Network();

    enum Link {
        CLASS_PATH(true),
        /** {@code FI_PROVIDER=efa} hides shm's own entry, but not the peer. */
        ONLY_EFA_LISTED(true),
        TURNED_OFF(false),
        TURNED_OFF_AT_THE_RECEIVER(false),
        /** As between containers. */
        ANOTHER_DIRECTORY(false);

        final boolean usesShm;

        Link(boolean usesShm) {
            this.usesShm = usesShm;
        }
    }

    @ParameterizedTest
    @EnumSource
    void wildcardReceivesTakeFromBothPaths(Link link) throws Exception {
        List<ChildJvm.Builder> members = network.hosts("a", "a", "b");
        switch (link) {
            case CLASS_PATH -> {}
            case ONLY_EFA_LISTED -> members.forEach(member -> member.environment("FI_PROVIDER", "efa"));
            case TURNED_OFF -> members.forEach(member -> member.environment("FI_EFA_ENABLE_SHM_TRANSFER", 0));
            case TURNED_OFF_AT_THE_RECEIVER -> members.get(0).environment("FI_EFA_ENABLE_SHM_TRANSFER", 0);
            case ANOTHER_DIRECTORY -> members.get(LOCAL).environment("FI_SHM_DIR", network.file("elsewhere"));
        }
        int each = LENGTHS.size();
        Team.play(members, team -> {
            Station station = team.open();
            List<Peer> peers = team.connect(station);
            if (team.rank == 0) {
                receiveFromBoth(station, peers);
                int throughShm = link.usesShm ? each : 0;
                Efa.assertReceived(station, throughShm, 2L * each - throughShm);
                return;
            }
            for (int i = 0; i < each; i++) {
                station.send(peers.get(0), 100L * team.rank + i, LENGTHS.get(i)).succeeds();
            }
            int throughShm = link.usesShm && team.rank == LOCAL ? each : 0;
            Efa.assertSent(station, throughShm, each - throughShm);
        });
    }

    @Test
    void oneSleepCoversBothPathsAndHasNoTimer() throws Exception {
        Team.play(network.hosts("a", "a", "b"), team -> {
            Station station = team.open();
            Peer receiver = team.connect(station).get(0);
            // The first two are strangers to the sleeper.
            List<Integer> senders = List.of(LOCAL, REMOTE, LOCAL, REMOTE);
            for (int number = 0; number < senders.size(); number++) {
                if (team.rank == 0) {
                    receiveAsleep(team, station, number);
                    continue;
                }
                team.meet();
                if (team.rank == senders.get(number)) {
                    station.send(receiver, number, 8).succeeds();
                }
            }
            if (team.rank == 0) {
                Efa.assertReceived(station, 2, 2);
            }
        });
    }

    /** The flooder shares the receiver's thread and refills the ring before each poll, so shm is never idle. */
    @Test
    void localFloodDoesNotStarveARemotePeer() throws Exception {
        Team.play(network.hosts("a", "b"), team -> {
            Station station = team.open();
            Peer receiver = team.connect(station).get(0);
            Flood flood = team.rank == 0 ? new Flood(team.open(), station) : null;
            for (int number = 0; number < 10; number++) {
                if (flood == null) {
                    team.meet();
                    station.send(receiver, number, 100).succeeds();
                    team.meet();
                } else {
                    Operation receive = station.receive(null, number, 100);
                    flood.runFor(2000);
                    team.meetIdly();
                    team.meetIdly();
                    flood.runUntilEndOf(receive);
                    receive.delivers(number, 100);
                }
            }
            if (flood != null) {
                Efa.assertReceived(station, flood.drain(), 10);
            }
        });
    }

    /** shm has reported them as sent, and hands them to the device, as it cannot tell why their receiver never came. */
    @Test
    void messagesThatALocalPeerNeverTookEndOnceAndTheirLossIsAFault() throws Exception {
        Team.play(network.hosts("a"), team -> {
            Station station = team.open();
            Station absent = team.open();
            Peer peer = station.peers.insert(absent.endpoint.address());
            station.send(peer, 1, 8).succeeds();
            team.drop(absent);

            station.sleepUntil("a fault", () -> !station.strays.isEmpty());
            Operation fault = station.strays.remove();
            fault.findsThePeerGone();
            assertThat(List.of(fault.kind, fault.peer)).containsExactly(Completion.Kind.FAULT, peer);
        });
    }

    @Test
    @Timeout(300)
    void shmBundleStopsUnderTraffic() throws Exception {
        Network.runTests(network.on("a"), HandOverInFelix.class.getSimpleName());
    }

    private static void receiveFromBoth(Station station, List<Peer> peers) throws InterruptedException {
        List<Operation> receives = new ArrayList<>();
        for (int i = 0; i < 2 * LENGTHS.size(); i++) {
            receives.add(
                    station.receive(null, Station.ANY, station.domain.buffers().allocate(Messages.LARGEST)));
        }
        int[] next = new int[peers.size()];
        for (Operation receive : receives) {
            receive.succeeds();
            int sender = peers.indexOf(receive.peer);
            assertThat(sender).isIn(LOCAL, REMOTE);
            receive.delivers(100L * sender + next[sender], LENGTHS.get(next[sender]));
            next[sender]++;
        }
    }

    /** The waiter must come to rest for a while, which one with a timer never does, before the sender is let go. */
    private static void receiveAsleep(Team team, Station station, int number) throws Exception {
        CompletableFuture<Sleeper> started = new CompletableFuture<>();
        Task<Void> task = Task.run("waiter", () -> {
            Operation receive = station.receive(null, Station.ANY, 8);
            started.complete(new Sleeper(
                    Thread.currentThread(), Path.of("/proc/thread-self").toRealPath()));
            receive.delivers(number, 8);
        });
        Sleeper sleeper = started.get();
        List<Long> before;
        int attempts = 0;
        do {
            assertThat(attempts++).as("spells in which the waiter ran").isLessThan(10);
            Thread.sleep(50);
            before = sleeper.activity();
            Thread.sleep(IDLE.toMillis());
        } while (!sleeper.activity().equals(before));
        team.meetIdly();
        task.join();
    }

    private record Sleeper(Thread thread, Path directory) {
        List<Long> activity() throws IOException {
            return List.of(
                    Footprint.status(directory, "voluntary_ctxt_switches"),
                    ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()));
        }
    }

    private static final class Flood {
        private static final long TAG = 1000;
        private static final int BURST = 16;
        private static final int MOST_POLLS = 5000;

        private final Station flooder;
        private final Station receiver;
        private final Peer target;
        private final Queue<Operation> receives = new ArrayDeque<>();
        private long sent;

        Flood(Station flooder, Station receiver) {
            this.flooder = flooder;
            this.receiver = receiver;
            target = flooder.peers.insert(receiver.endpoint.address());
        }

        void runFor(int polls) throws InterruptedException {
            long before = sent;
            for (int poll = 0; poll < polls; poll++) {
                step();
            }
            assertThat(sent - before).as("messages of the flood").isGreaterThan(polls);
        }

        void runUntilEndOf(Operation operation) throws InterruptedException {
            for (int poll = 0; !operation.hasEnded(); poll++) {
                assertThat(poll)
                        .as("polls that missed a message which had arrived")
                        .isLessThan(MOST_POLLS);
                step();
            }
        }

        /** Returns how many messages the flood had. */
        long drain() throws InterruptedException {
            for (Operation receive : receives) {
                receive.delivers(TAG, 8);
            }
            return sent;
        }

        private void step() throws InterruptedException {
            flooder.poll();
            for (int i = 0;
                    i < BURST && flooder.endpoint.injectTagged(target, TAG, flooder.text, Messages.offset(TAG), 8);
                    i++) {
                receives.add(receiver.receive(null, TAG, 8));
                sent++;
            }
            receiver.poll();
            while (!receives.isEmpty() && receives.peek().hasEnded()) {
                receives.remove().delivers(TAG, 8);
            }
        }
    }
}
