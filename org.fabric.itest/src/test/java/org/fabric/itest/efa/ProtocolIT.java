package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Noise;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each operation takes the protocol that the manual gives it, by the statistics of both ends. */
class ProtocolIT {
    private static final int EAGER = 8832;
    private static final int PACKET = 8928;
    private static final int MEDIUM = 64 << 10;
    private static final int LONG_READ = 1 << 20;

    @RegisterExtension
    final Network network = new Network();

    @ParameterizedTest
    @EnumSource
    void protocolFollowsFromLengthMemoryAndDevice(Level level) throws Exception {
        network.level(level).shm(false);
        Team.play(network.hosts("a"), team -> {
            Ends ends = new Ends(team);
            messages(ends, level.has(Level.READ));
            ends.truncate();
            reads(ends, level.has(Level.READ));
            writes(ends, level.has(Level.WRITE));
            ends.fetchAdd("atomics", "served.atomics");
        });
    }

    private static void messages(Ends ends, boolean rdma) throws InterruptedException {
        for (int length : List.of(0, EAGER)) {
            ends.send(ends.direct, ends.target, length, "sent.eager", "received.eager");
        }
        for (int length : List.of(EAGER + 1, MEDIUM)) {
            ends.send(ends.direct, ends.target, length, "sent.medium", "received.medium");
        }
        String[] longCts = {"sent.longcts", "received.longcts"};
        String[] longRead = {"sent.longread", "received.longread"};
        String[] declined = {"sent.longread", "nacks.sent", "nacks.received", "received.longcts"};
        for (int length : List.of(MEDIUM + 1, LONG_READ - 1)) {
            ends.send(ends.direct, ends.target, length, longCts);
        }
        ends.send(ends.direct, ends.target, LONG_READ, rdma ? longRead : longCts);
        ends.send(ends.heap, ends.target, LONG_READ, longCts);
        ends.send(ends.direct, ends.heap, LONG_READ, rdma ? declined : longCts);
    }

    private static void reads(Ends ends, boolean rdma) throws InterruptedException {
        String[] emulated = {"read.emulated", "served.reads"};
        String[] best = rdma ? new String[] {"read.device"} : emulated;
        for (int length : List.of(1, EAGER, EAGER + 1, PACKET + 1, LONG_READ)) {
            ends.read(ends.direct, length, best);
            ends.read(ends.heap, length, length <= PACKET ? best : emulated);
        }
        ends.read(ends.direct, 0, emulated);
    }

    private static void writes(Ends ends, boolean rdma) throws InterruptedException {
        String[] emulated = {"write.emulated", "served.writes"};
        String[] best = rdma ? new String[] {"write.device"} : emulated;
        for (int length : List.of(1, EAGER, EAGER + 1, PACKET + 1, LONG_READ)) {
            ends.write(ends.direct, length, TransmitFlags.NONE, best);
            ends.write(ends.heap, length, TransmitFlags.NONE, length <= PACKET ? best : emulated);
        }
        ends.write(ends.direct, 0, TransmitFlags.NONE, emulated);
        ends.write(ends.direct, 8, TransmitFlags.REMOTE_DATA, emulated);
        ends.far.sleepUntil("the remote data", () -> ends.far.strays.poll() != null);
    }

    /**
     * Two endpoints of one domain. Each transfer checks its bytes, and that it adds one to the named statistics alone.
     */
    private static final class Ends {
        private static final String PROTOCOLS = "efa\\.((sent|received|read|write|served|nacks)\\..*|atomics)";

        final Station far;
        final Buffer direct;
        final Buffer heap;
        final Buffer target;

        private final Station near;
        private final RdmEndpoint endpoint;
        private final Peer peer;
        private final RemoteRegion region;
        private long seed;

        Ends(Team team) {
            near = team.open();
            far = team.keep(near.sibling());
            endpoint = near.endpoint;
            peer = near.peers.insert(far.endpoint.address());
            direct = near.domain.buffers().allocate(LONG_READ);
            heap = near.domain.buffers().wrap(new byte[LONG_READ]);
            target = near.domain.buffers().allocate(LONG_READ);
            region = Efa.region(Efa.expose(far, target));
        }

        void send(Buffer from, Buffer to, int length, String... statistics) throws InterruptedException {
            Noise noise = fill(from, length);
            List<String> before = counts();
            Operation receive = far.receive(null, 1, to);
            near.start(context -> endpoint.sendTagged(peer, 1, from, 0, length, context))
                    .succeeds();
            receive.succeeds();
            assertAdded(before, length, statistics);
            noise.check(to, 0);
        }

        /** Only what fits the receive is sent, where the whole message would take 118 packets. */
        void truncate() throws InterruptedException {
            long before = Efa.count(far, "efa.packets.received");
            Operation receive = far.receive(null, 1, 100);
            near.start(context -> endpoint.sendTagged(peer, 1, heap, 0, LONG_READ, context))
                    .succeeds();
            receive.fails(ErrorCode.TRUNCATED, "");
            assertThat(Efa.count(far, "efa.packets.received") - before).isLessThan(10);
        }

        void read(Buffer to, int length, String... statistics) throws InterruptedException {
            Noise noise = fill(target, length);
            run(context -> endpoint.read(peer, to, 0, length, region, 0, context), length, statistics);
            noise.check(to, 0);
        }

        void write(Buffer from, int length, TransmitFlags flags, String... statistics) throws InterruptedException {
            Noise noise = fill(from, length);
            run(context -> endpoint.write(peer, from, 0, length, region, 0, flags, 0, context), length, statistics);
            noise.check(target, 0);
        }

        void fetchAdd(String... statistics) throws InterruptedException {
            target.putLong(0, 40);
            direct.putLong(0, 2);
            run(context -> Efa.fetchAdd(near, peer, direct, region, context), 8, statistics);
            assertThat(List.of(direct.getLong(8), target.getLong(0))).containsExactly(40L, 42L);
        }

        private Noise fill(Buffer buffer, int length) {
            Noise noise = new Noise(seed++, length);
            noise.fill(buffer, 0);
            return noise;
        }

        private void run(Predicate<Operation> call, int length, String... statistics) throws InterruptedException {
            List<String> before = counts();
            near.start(call).succeeds();
            assertAdded(before, length, statistics);
        }

        private void assertAdded(List<String> before, int length, String... statistics) {
            List<String> added = counts();
            before.forEach(added::remove);
            assertThat(added).as("protocol for %d bytes", length).containsExactlyInAnyOrder(statistics);
        }

        /** Returns each name as often as it has been counted. */
        private List<String> counts() {
            List<String> names = new ArrayList<>();
            for (Map<String, Long> statistics : List.of(endpoint.statistics(), far.endpoint.statistics())) {
                statistics.forEach((name, count) -> {
                    if (name.matches(PROTOCOLS)) {
                        names.addAll(Collections.nCopies(count.intValue(), name.substring("efa.".length())));
                    }
                });
            }
            return names;
        }
    }
}
