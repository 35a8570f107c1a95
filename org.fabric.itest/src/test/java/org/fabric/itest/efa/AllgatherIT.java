package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.MemoryRegion;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Noise;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The allgather that stale registrations broke in the C provider (libfabric PR 8854). The emulator pins nothing, so
 * there a stale registration would still give the right bytes: its ledger must also show that none outlives its memory.
 */
class AllgatherIT {
    private static final int TOTAL = 9_437_184;
    private static final int RANKS = 8;
    private static final int PER_HOST = RANKS / 2;
    private static final int BLOCK = TOTAL / RANKS;

    @RegisterExtension
    final Network network = new Network();

    @ParameterizedTest(name = "{0}, shm {1}")
    @CsvSource({"WRITE, true", "READ, false"})
    void buffersAreFreedAndAllocatedAgainBetweenRounds(Level level, boolean shm) throws Exception {
        Trace trace =
                network.level(level).shm(shm).set("EFA_SIM_REORDER", Soak.SEED).trace();
        Team.play(network.hosts("a", "b"), team -> {
            Host host = new Host(team);
            int rounds = Soak.count(8, 200);
            for (int round = 0; round < rounds; round++) {
                host.play(round);
            }
            assertThat(host.addresses)
                    .as("buffer addresses, some of which recur")
                    .hasSizeLessThan(rounds * PER_HOST);
        });
        assertThat(trace.initiators("read"))
                .as("endpoints that read registered buffers")
                .isEqualTo(RANKS);
    }

    /** Four endpoints in one domain, which so share one cache. */
    private static final class Host {
        final Set<Long> addresses = new HashSet<>();

        private final Random random = Soak.random();
        private final List<Station> stations = new ArrayList<>();
        private final List<List<Peer>> peers = new ArrayList<>();
        private final int first;

        Host(Team team) throws InterruptedException {
            first = team.rank * PER_HOST;
            stations.add(team.open());
            while (stations.size() < PER_HOST) {
                stations.add(team.keep(stations.get(0).sibling()));
            }
            List<String> all = team.shareAddresses(stations);
            stations.forEach(
                    station -> peers.add(all.stream().map(station::insert).toList()));
        }

        /**
         * Recursive doubling, whose ranges grow over earlier ones. Ranks are dealt anew, so any step may cross hosts.
         */
        void play(int round) throws IOException, InterruptedException {
            List<Integer> endpoints =
                    new ArrayList<>(IntStream.range(0, RANKS).boxed().toList());
            Collections.shuffle(endpoints, random);
            List<Buffer> buffers = new ArrayList<>();
            for (int i = 0; i < PER_HOST; i++) {
                int rank = endpoints.indexOf(first + i);
                buffers.add(stations.get(i).domain.buffers().allocate(TOTAL));
                block(round, rank).fill(buffers.get(i), (long) rank * BLOCK);
            }
            for (int width = 1; width < RANKS; width *= 2) {
                List<Operation> operations = new ArrayList<>();
                for (int i = 0; i < PER_HOST; i++) {
                    int rank = endpoints.indexOf(first + i);
                    Peer partner = peers.get(i).get(endpoints.get(rank ^ width));
                    operations.addAll(swap(stations.get(i), partner, buffers.get(i), rank, width, round));
                }
                for (Operation operation : operations) {
                    operation.succeeds();
                }
            }
            for (Buffer buffer : buffers) {
                IntStream.range(0, RANKS).forEach(rank -> block(round, rank).check(buffer, (long) rank * BLOCK));
                free(buffer);
            }
        }

        private static List<Operation> swap(
                Station station, Peer partner, Buffer buffer, int rank, int width, int round)
                throws InterruptedException {
            long tag = (long) round * RANKS + width;
            long length = (long) width * BLOCK;
            long ours = rank / width * length;
            long theirs = (rank ^ width) / width * length;
            return List.of(
                    station.start(context -> station.endpoint.receiveTagged(tag, buffer, theirs, length, context)),
                    station.start(context -> station.endpoint.sendTagged(partner, tag, buffer, ours, length, context)));
        }

        private void free(Buffer buffer) throws IOException {
            long address;
            try (MemoryRegion start = stations.get(0).domain.register(buffer.span(0, 1), Set.of(Access.REMOTE_READ))) {
                address = start.remote().base();
                assertThat(Ledger.registrationsIn(address, TOTAL)).isNotEmpty();
            }
            addresses.add(address);
            buffer.close();
            assertThat(Ledger.registrationsIn(address, TOTAL))
                    .as("registrations of freed memory")
                    .isEmpty();
        }

        private static Noise block(int round, int rank) {
            return new Noise((long) round * RANKS + rank, BLOCK);
        }
    }
}
