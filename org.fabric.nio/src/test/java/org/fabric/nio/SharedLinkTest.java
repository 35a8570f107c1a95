package org.fabric.nio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.shm.PrivateDirectory;
import org.fabric.nio.shm.SharedCarrier;
import org.fabric.nio.shm.SharedFiles;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** When the links of one host take and free their memory, and what they do when a peer writes nonsense there. */
class SharedLinkTest {
    private static final EventLoop LOOP = new EventLoop(Sockets.JDK);
    private static final int MIB = 1 << 20;

    private SharedCarrier servers;
    private SharedCarrier clients;

    private record Ends(Link client, Link server) {}

    static SharedCarrier carrier() throws IOException {
        LOOP.start();
        return new SharedCarrier(new SharedFiles(), LOOP);
    }

    @BeforeEach
    void connect() throws IOException {
        servers = carrier();
        clients = carrier();
        servers.connect(clients.address());
        clients.connect(servers.address());
    }

    @AfterEach
    void close() {
        clients.close();
        servers.close();
    }

    @Test
    void closedWriterKeepsItsBlocksUntilTheyAreRead() throws Exception {
        Ends closed = open();
        Ends other = open();
        send(closed.server(), 0, MIB);
        close(closed.server());
        send(other.server(), 7, MIB);
        receive(closed.client(), 0, MIB);
        receive(other.client(), 7, MIB);
        close(other.server());
        Sockets.await(() -> serversKibibytes() == 0, "the blocks");
    }

    @Test
    void readerThatClosesFreesWhatItHasNotRead() throws Exception {
        Ends ends = open();
        send(ends.server(), 0, MIB);
        close(ends.server());
        assertThat(serversKibibytes()).isGreaterThanOrEqualTo(1000);
        close(ends.client());
        Sockets.await(() -> serversKibibytes() == 0, "the blocks");
    }

    @Test
    void processThatFinishesLastFreesBothPools() throws Exception {
        Ends ends = open();
        send(ends.server(), 0, 2 * MIB);
        close(ends.server());
        servers.close();
        clients.close();
        receive(ends.client(), 0, MIB);
        close(ends.client());
        assertThat(serversKibibytes()).isZero();
    }

    @Test
    void busyRingDoesNotKeepTheBlocksOfAPastBurst() throws Exception {
        Ends burst = open();
        Ends busy = open();
        send(burst.server(), 0, 4 * MIB);
        for (int i = 0; i < 10; i++) {
            send(busy.server(), 0, 10_000);
            receive(busy.client(), 0, 10_000);
        }
        close(burst.client());
        close(burst.server());
        busy.server().trim();
        send(busy.server(), 0, 10_000);
        receive(busy.client(), 0, 10_000);
        assertThat(serversKibibytes()).isLessThanOrEqualTo(128);
    }

    @Test
    void interruptedWriterStillGetsBlocks() throws Exception {
        Ends ends = open();
        Thread.currentThread().interrupt();
        try {
            send(ends.server(), 0, MIB);
        } finally {
            Thread.interrupted();
        }
        receive(ends.client(), 0, MIB);
    }

    @Test
    void namesLastOnlyUntilTheyAreUsed() throws Exception {
        Link joined = open().server();
        Link unjoined = servers.create(new Unowned());
        close(unjoined);
        for (String name : List.of(servers.address(), clients.address(), joined.invitation(), unjoined.invitation())) {
            assertThatThrownBy(() -> clients.join(name, new Unowned())).hasMessageContaining("has gone");
            assertThat(fileOf(name)).doesNotExist();
        }
        assertThatThrownBy(() -> clients.join("memory", new Unowned())).hasMessageContaining("not the name");
    }

    @Test
    void sweepRemovesOnlyTheNamesOfProcessesThatHaveEnded() throws Exception {
        Process ended = new ProcessBuilder("true").start();
        ended.waitFor();
        Path stale = Files.createFile(fileOf(ended.pid() + "-1"));
        Link link = servers.create(new Unowned());
        Path live = fileOf(link.invitation());
        for (Path name : List.of(stale, live)) {
            Files.setLastModifiedTime(name, FileTime.fromMillis(System.currentTimeMillis() - 5000));
        }
        new SharedFiles().sweep();
        assertThat(stale).doesNotExist();
        assertThat(live).exists();
        close(link);
    }

    @Test
    void linkThrowsNothingButAResetWhateverItsWordsHold() throws Exception {
        Random random = new Random(1);
        int resets = 0;
        for (int i = 0; i < 200; i++) {
            Link link = servers.create(new Unowned());
            ByteBuffer page = ByteBuffer.allocate(4096).order(ByteOrder.LITTLE_ENDIAN);
            while (page.hasRemaining()) {
                page.putLong(random.nextLong() >> random.nextInt(64));
            }
            try (RandomAccessFile peer =
                    new RandomAccessFile(fileOf(link.invitation()).toFile(), "rw")) {
                peer.write(page.array());
            }
            try {
                link.read(ByteBuffer.allocate(200_000));
                link.write(ByteBuffer.allocate(200_000));
                link.trim();
            } catch (IOException e) {
                assertThat(e).hasMessageContaining("corrupted");
                resets++;
            } finally {
                close(link);
            }
        }
        assertThat(resets).isPositive();
    }

    private Ends open() {
        Link server = servers.create(new Unowned());
        return new Ends(clients.join(server.invitation(), new Unowned()), server);
    }

    private static void send(Link link, long position, int length) throws IOException {
        assertThat(link.write(Sockets.bytes(position, length))).isEqualTo(length);
        link.flush();
    }

    private static void receive(Link link, long position, int length) throws IOException {
        ByteBuffer target = ByteBuffer.allocate(length);
        link.read(target);
        assertThat(target.flip().mismatch(Sockets.bytes(position, length))).isEqualTo(-1);
    }

    private static void close(Link link) {
        link.close(Link.CLOSED, () -> {});
    }

    private static Path fileOf(String name) throws IOException {
        return new PrivateDirectory("/dev/shm/fabric-nio-%u").path().resolve(name);
    }

    /** Returns this process's share of the pages of the servers' pool, which it maps twice. */
    private long serversKibibytes() {
        try {
            Matcher mappings = Pattern.compile("(?s)/" + servers.address() + " .*?\nPss: +(\\d+)")
                    .matcher(Files.readString(Path.of("/proc/self/smaps")));
            return mappings.results()
                    .mapToLong(result -> Long.parseLong(result.group(1)))
                    .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
