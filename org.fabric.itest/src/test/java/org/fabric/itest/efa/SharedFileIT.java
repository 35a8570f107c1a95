package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Noise;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Three processes map one file of more than 2 GiB and each registers all of it, as NVSHMEM does: two on one device, one
 * on another.
 */
@Timeout(180)
class SharedFileIT {
    private static final long GIB = 1L << 30;
    private static final long SIZE = 2 * GIB + (16 << 20);
    private static final long LARGEST_RDMA = 1 << 20;
    private static final int PROCESSES = 3;

    @RegisterExtension
    final Network network = new Network();

    private Path file;

    /** A kernel pins a shared file only if it is in memory. The emulator is slower on a disk, but does not mind. */
    @BeforeEach
    void createFile() throws IOException {
        Path memory = Path.of("/dev/shm");
        file = memory.toFile().getUsableSpace() > 2 * SIZE
                ? Files.createTempFile(memory, "efa", "")
                : network.file("shared");
        try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.setLength(SIZE);
        }
        network.set("EFA_SIM_DEVICES", 2);
    }

    @AfterEach
    void deleteFile() throws IOException {
        if (file != null) {
            Files.deleteIfExists(file);
        }
    }

    @ParameterizedTest(name = "{0}, shm {1}")
    @CsvSource({"WRITE, false", "READ, false", "NONE, false", "WRITE, true"})
    void transfersAroundOneAndTwoGibibytes(Level level, boolean shm) throws Exception {
        Trace trace = network.level(level)
                .shm(shm)
                .set("EFA_SIM_MAX_RDMA", LARGEST_RDMA)
                .trace();
        String name = file.toString();
        Team.play(network.hosts("a", "a", "a"), team -> {
            Mapper mapper = new Mapper(team, name);
            for (int turn = 0; turn < PROCESSES; turn++) {
                if (turn == team.rank) {
                    mapper.copyAroundTheEdges((turn + 1) % PROCESSES);
                    mapper.copyAroundTheEdges((turn + 2) % PROCESSES);
                }
                team.meet();
            }
        });
        assertThat(trace.initiators("read")).isEqualTo(!shm && level.has(Level.READ) ? PROCESSES : 0);
        assertThat(trace.initiators("write")).isEqualTo(!shm && level.has(Level.WRITE) ? PROCESSES : 0);
    }

    @Test
    void transfersBeyondTheUsualLargestRdmaOfOneGibibyte() throws Exception {
        Trace trace = network.shm(false).trace();
        String name = file.toString();
        long length = GIB + 4099;
        Team.play(network.hosts("a", "a", "a"), team -> {
            Mapper mapper = new Mapper(team, name);
            if (team.rank == 0) {
                mapper.write(1, 13, GIB + 8192, length);
                mapper.read(2, 13, GIB + 8192, length);
            }
        });
        for (String operation : List.of("write", "read")) {
            assertThat(trace.of(operation).stream()
                            .mapToLong(Trace.Request::length)
                            .sum())
                    .isEqualTo(length);
        }
    }

    /** Both ends of every transfer are in the file, so the initiator sees what happened at the target. */
    private static final class Mapper {
        private static final Noise GUARD = new Noise(-1, 8);

        private final Station station;
        private final Buffer file;
        private final List<Peer> peers;
        private final List<RemoteRegion> regions;
        private long seed;

        Mapper(Team team, String name) throws InterruptedException {
            String device = team.rank < 2 ? "efa_0-rdm" : "efa_1-rdm";
            station = team.keep(Efa.open(
                    Efa.registry(), Efa.HINTS.toBuilder().domainName(device).build()));
            file = station.domain.buffers().map(Path.of(name), 0, SIZE);
            peers = team.connect(station);
            regions = team.share(Efa.expose(station, file)).stream()
                    .map(Efa::region)
                    .toList();
            seed = (long) team.rank << 32;
        }

        void copyAroundTheEdges(int target) throws InterruptedException {
            for (long length : List.of(8L, 70_001L, LARGEST_RDMA, LARGEST_RDMA + 1, 3 * LARGEST_RDMA + 5)) {
                // Outside a soak, the six pairs of processes share the three ways to meet an edge between them.
                for (int way = 0; way < Soak.count(1, 3); way++) {
                    long lead = length * ((target + way) % 3) / 2;
                    write(target, GIB - lead, 2 * GIB - lead, length);
                    write(target, 2 * GIB - lead, GIB - lead, length);
                    read(target, GIB - lead, 2 * GIB - lead, length);
                    read(target, 2 * GIB - lead, GIB - lead, length);
                }
            }
        }

        void write(int target, long local, long remote, long length) throws InterruptedException {
            copy(
                    local,
                    remote,
                    length,
                    context -> station.endpoint.write(
                            peers.get(target),
                            file,
                            local,
                            length,
                            regions.get(target),
                            remote,
                            TransmitFlags.DELIVERY_COMPLETE,
                            0,
                            context));
        }

        void read(int target, long local, long remote, long length) throws InterruptedException {
            copy(
                    remote,
                    local,
                    length,
                    context -> station.endpoint.read(
                            peers.get(target), file, local, length, regions.get(target), remote, context));
        }

        private void copy(long from, long to, long length, Predicate<Operation> call) throws InterruptedException {
            Noise noise = new Noise(seed++, length);
            noise.fill(file, from);
            GUARD.fill(file, to - GUARD.length());
            GUARD.fill(file, to + length);
            station.start(call).succeeds();
            noise.check(file, to);
            GUARD.check(file, to - GUARD.length());
            GUARD.check(file, to + length);
        }
    }
}
