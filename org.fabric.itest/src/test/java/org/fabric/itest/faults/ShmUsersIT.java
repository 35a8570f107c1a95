package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.UnixSockets;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** shm joins the processes of one user. The test is root, which no file's mode stops, so only shm itself can refuse. */
class ShmUsersIT {
    private static final int NOBODY = 65_534;

    @RegisterExtension
    final Stage stage = new Stage();

    @TempDir
    Path temporary;

    @Test
    void anotherUserIsRefusedByTheDirectoryTheSenderAndTheListener() throws Exception {
        // The child keeps the right to read, as the class path may be private to root.
        String[] asNobody = Commands.prefix(
                "setpriv",
                "--reuid=" + NOBODY,
                "--regid=" + NOBODY,
                "--clear-groups",
                "--inh-caps=+dac_read_search",
                "--ambient-caps=+dac_read_search");
        Path ourNames = temporary.resolve("ours");
        Path theirNames = Files.createDirectory(
                temporary.resolve("theirs"),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        Files.setAttribute(theirNames, "unix:uid", NOBODY);
        Entry ours = Entry.shm().with("FI_SHM_DIR", ourNames);
        Station station = stage.open(ours);
        ChildJvm stranger = stranger(ours, ours.with("FI_SHM_DIR", theirNames))
                .start(stage.child().prefix(asNobody));
        Peer peer = station.meet(Line.to(stranger));
        Path socket = null;
        try (Stream<Path> files = Files.list(theirNames)) {
            for (Path file : files.toList()) {
                Files.createLink(ourNames.resolve(file.getFileName()), file);
                socket = Files.isRegularFile(file) ? socket : file;
            }
        }

        FabricException refusal = catchThrowableOfType(FabricException.class, () -> station.send(peer, 1, 8));
        assertThat(refusal.code()).isEqualTo(ErrorCode.ACCESS_DENIED);
        assertThat(refusal).hasMessageContaining("users " + NOBODY + " and 0");
        assertThat(answerTo(station, socket)).contains("users 0 and " + NOBODY);

        stranger.send("finish");
        Stage.succeeds(stranger);
        station.assertSettled();
    }

    private static Script stranger(Entry forbidden, Entry own) {
        return () -> {
            FabricException refusal = catchThrowableOfType(FabricException.class, forbidden::open);
            assertThat(refusal.code()).isEqualTo(ErrorCode.ACCESS_DENIED);
            assertThat(refusal).hasMessageContaining("FI_SHM_DIR");
            try (Station station = own.open()) {
                station.meet(Line.PARENT);
                station.serve(Line.PARENT);
                assertThat(station.endpoint.statistics()).containsEntry("shm.channels", 0L);
                station.send(station.peers.insert(station.endpoint.address()), 2, 8)
                        .succeeds();
                station.receive(null, Station.ANY, 8).delivers(2, 8);
                station.assertSettled();
            }
        };
    }

    /** Connects without the sender's own check, and returns what the listener says before it hangs up. */
    private static String answerTo(Station station, Path path) throws InterruptedException {
        UnixSockets sockets = new UnixSockets();
        int socket = UnixSockets.connect(path);
        assertThat(socket).isNotNegative();
        try {
            AtomicInteger length = new AtomicInteger();
            station.runUntil("an answer", () -> length.updateAndGet(last -> sockets.receive(socket)) >= 0);
            String answer = new String(sockets.received(length.get()), StandardCharsets.US_ASCII);
            station.runUntil("the end of the stream", () -> sockets.receive(socket) == 0);
            return answer;
        } finally {
            Libc.close(socket);
        }
    }
}
