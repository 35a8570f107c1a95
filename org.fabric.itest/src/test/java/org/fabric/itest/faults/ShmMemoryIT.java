package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** How much shared memory shm takes, and that kills leave none of it, and no names, behind. */
class ShmMemoryIT {
    private static final int ENDPOINTS = 64;
    private static final int LENGTH = 1024;

    /** Twice round a ring of 32 KiB; or, in a soak, round any ring that fits in a channel's memory. */
    private static final int MESSAGES = Soak.count(64, 400);

    @RegisterExtension
    final Stage stage = new Stage();

    @TempDir
    Path temporary;

    @Test
    void killsLeaveNoMemoryAndTheirNamesAreReclaimed() throws Exception {
        Path directory = temporary.resolve("names");
        Entry entry = Entry.shm().with("FI_SHM_DIR", directory);
        Station survivor = stage.open(entry);
        List<Path> ownFiles = list(directory);
        Footprint before = Footprint.now();
        Random random = Soak.random();
        for (int round = 0; round < Soak.count(2, 50); round++) {
            ChildJvm victim = stage.start(Conversation.partner(entry));
            Conversation conversation = new Conversation(survivor, Line.to(victim));
            // In the other rounds its memory is still on its way, in a connection that has not been accepted.
            if (round % 2 == 0) {
                conversation.advance(random.nextInt(100));
                assertThat(before.newHandles()).anyMatch(handle -> handle.contains("memfd:fabric-shm"));
            } else {
                Thread.sleep(100);
            }
            assertThat(Footprint.sharedMappings(victim.pid()))
                    .as("memory that could outlive its processes")
                    .allMatch(mapping -> mapping.contains("/memfd:"));
            victim.kill();
            conversation.outlivePeer();

            assertThat(before.newHandles()).isEmpty();
            assertThat(survivor.endpoint.statistics())
                    .containsEntry("shm.channels", 0L)
                    .containsEntry("unexpected.bytes", 0L);
            assertThat(list(directory)).hasSizeGreaterThan(ownFiles.size());
        }
        entry.open().close();
        assertThat(list(directory)).isEqualTo(ownFiles);
        survivor.close();
        assertThat(list(directory)).isEmpty();
    }

    @Test
    void allToAllAmong64EndpointsCommitsAtMost256MiB() throws Exception {
        Rig.program("find");
        Rig.require(canInspectMappings(), "the right to follow links in /proc/self/map_files, which root has");
        Entry entry = Entry.shm();
        Script script = () -> {
            allToAll(entry.open(), Line.PARENT);
            Parent.receive();
        };
        ChildJvm half = script.start(stage.child());
        allToAll(stage.open(entry), Line.to(half));

        // The memory is mapped but not open, and only stat(2) knows the pages that it has been given.
        Map<String, Long> blocksByInode = Commands.run(
                        "sh",
                        "-c",
                        "find \"$@\" -lname '/memfd:fabric-shm*' -exec stat -L -c '%i %b' {} +",
                        "sh",
                        "/proc/" + ProcessHandle.current().pid() + "/map_files",
                        "/proc/" + half.pid() + "/map_files",
                        "-ignore_readdir_race")
                .lines()
                .map(line -> line.split(" ", -1))
                .collect(Collectors.toMap(fields -> fields[0], fields -> Long.valueOf(fields[1]), Math::max));
        long bytes =
                512 * blocksByInode.values().stream().mapToLong(Long::longValue).sum();
        System.out.printf("%d endpoints commit %d MiB in %d files%n", ENDPOINTS, bytes >> 20, blocksByInode.size());
        assertThat(bytes).isBetween((long) ENDPOINTS * (ENDPOINTS - 1) * LENGTH, 256L << 20);
    }

    /** Runs half of the endpoints. */
    private static void allToAll(Station host, Line line) throws InterruptedException {
        List<Station> stations =
                Stream.generate(host::sibling).limit(ENDPOINTS / 2).toList();
        List<String> addresses = new ArrayList<>();
        for (Station station : stations) {
            addresses.add(station.endpoint.address().toString());
            addresses.add(station.meet(line).address().toString());
        }
        Map<Station, List<Peer>> peers = new HashMap<>();
        stations.forEach(station -> peers.put(
                station,
                addresses.stream()
                        .filter(address ->
                                !address.equals(station.endpoint.address().toString()))
                        .map(station::insert)
                        .toList()));
        Buffer buffer = host.domain.buffers().allocate(LENGTH);
        for (int number = 0; number < MESSAGES; number++) {
            for (Station station : stations) {
                for (Peer peer : peers.get(station)) {
                    station.send(peer, number, LENGTH);
                }
            }
            for (Station station : stations) {
                receiveFromAll(station, peers.get(station), number, buffer);
            }
        }
        line.send("received");
        assertThat(host.hear(line)).isEqualTo("received");
        stations.forEach(Station::assertSettled);
    }

    /** The receives share a buffer, as they all get the same bytes. */
    private static void receiveFromAll(Station station, List<Peer> peers, int number, Buffer buffer)
            throws InterruptedException {
        List<Operation> receives = new ArrayList<>();
        for (Peer peer : peers) {
            receives.add(station.receive(peer, number, buffer));
        }
        for (Operation receive : receives) {
            receive.delivers(number, LENGTH);
        }
    }

    private static boolean canInspectMappings() {
        try {
            return Files.exists(list(Path.of("/proc/self/map_files")).get(0));
        } catch (IOException e) {
            return false;
        }
    }

    private static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.sorted().toList();
        }
    }
}
