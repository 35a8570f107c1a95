package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.shm.connect.LockFile;
import org.fabric.prov.shm.connect.NameDirectory;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.Libc;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NameDirectoryTest {
    private static final Address NAME = Address.parse("fi_shm://../name");

    @TempDir
    Path directory;

    @Test
    void aNameIsOneOwnersUntilItIsReleased() {
        NameDirectory names = new NameDirectory(directory.resolve("names"));
        NameDirectory.Claim first = names.claim(NAME);
        names.sweep();
        assertThatThrownBy(() -> names.claim(NAME)).hasMessageContainingAll("../name", "in use");
        assertThat(names.lockFile(NAME)).isEqualTo(new LockFile(Segment.VERSION, first.incarnation()));
        first.close();
        assertThat(directory.resolve("names")).isEmptyDirectory();
        NameDirectory.Claim second = names.claim(NAME);
        assertThat(second.incarnation()).isNotEqualTo(first.incarnation());
        second.close();
    }

    @Test
    void whatADeadOwnerLeftIsSwept() {
        NameDirectory names = new NameDirectory(directory.resolve("names"));
        NameDirectory.Claim claim = names.claim(NAME);
        Libc.close(claim.listen());
        claim.abandon();
        assertThat(directory.resolve("names")).isNotEmptyDirectory();
        names.sweep();
        assertThat(directory.resolve("names")).isEmptyDirectory();
    }

    @Test
    void rivalsAndSweepsNeverShareANameOrRemoveALiveOne() {
        NameDirectory names = new NameDirectory(directory.resolve("names"));
        AtomicInteger owners = new AtomicInteger();
        AtomicInteger claims = new AtomicInteger();
        Runnable rival = () -> {
            for (int i = 0; i < 500; i++) {
                names.sweep();
                NameDirectory.Claim claim;
                try {
                    claim = names.claim(NAME);
                } catch (FabricException e) {
                    assertThat(e.code()).isEqualTo(ErrorCode.ADDRESS_IN_USE);
                    continue;
                }
                assertThat(owners.incrementAndGet()).isOne();
                Thread.yield();
                assertThat(names.lockFile(NAME)).isEqualTo(new LockFile(Segment.VERSION, claim.incarnation()));
                claims.incrementAndGet();
                owners.decrementAndGet();
                claim.close();
            }
        };
        Stream.generate(() -> CompletableFuture.runAsync(rival, task -> new Thread(task).start()))
                .limit(3)
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(claims).hasPositiveValue();
    }

    /** As after a rival in another network namespace, which sees no guard, has taken the name. */
    @Test
    void anOwnerThatHasLostItsFilesLeavesItsSuccessorsAlone() throws IOException {
        NameDirectory names = new NameDirectory(directory.resolve("names"));
        NameDirectory.Claim first = names.claim(NAME);
        first.releaseGuard();
        Files.move(directory.resolve("names"), directory.resolve("removed"));
        NameDirectory.Claim second = names.claim(NAME);
        assertThatThrownBy(first::listen).hasMessageContaining("another process holds");
        first.close();
        assertThat(names.lockFile(NAME)).isEqualTo(new LockFile(Segment.VERSION, second.incarnation()));
        second.close();
    }

    @Test
    void aDirectoryThatOthersCanEnterOrThatIsALinkIsRefused() throws IOException {
        Path open = Files.setPosixFilePermissions(
                Files.createDirectory(directory.resolve("open")), PosixFilePermissions.fromString("rwxr-xr-x"));
        Path link = Files.createSymbolicLink(directory.resolve("link"), directory);
        for (Path path : List.of(open, link)) {
            assertThatThrownBy(() -> new NameDirectory(path).claim(NAME))
                    .hasMessageContainingAll(path.toString(), "700", "FI_SHM_DIR");
        }
    }

    @Test
    void aDirectoryTooLongForASocketIsRefused() {
        assertThatThrownBy(() -> new NameDirectory(directory.resolve("d".repeat(80))))
                .hasMessageContainingAll("FI_SHM_DIR", "107");
    }
}
