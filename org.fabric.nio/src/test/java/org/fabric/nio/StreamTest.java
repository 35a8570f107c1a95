package org.fabric.nio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.nio.Sockets.FABRIC;
import static org.fabric.nio.Sockets.statistics;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.fabric.nio.Sockets.Pair;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every byte arrives, in order and in bounded memory, wherever in the stream a connection moves to the fabric. */
class StreamTest {
    @BeforeAll
    static void startTheFabric() throws IOException {
        Sockets.fabricPair().close();
    }

    @Test
    void bothDirectionsCarryMoreThanTheirRingsHold() throws Exception {
        try (Pair pair = Sockets.fabricPair()) {
            exchange(pair, new int[] {20 << 20, 20 << 20}, 1);
            assertThat(statistics(pair.client()))
                    .extracting("path", "reason", "fabricSent", "fabricReceived", "tcpSent", "tcpReceived")
                    .containsExactly("shm", "", 20L << 20, 20L << 20, 0L, 0L);
        }
    }

    /** The move starts when the server accepts, so a head that is written before that is sure to go over TCP. */
    @Test
    void halfClosesRaceWithTheMove() throws Exception {
        Random random = new Random(2);
        try (ServerSocketChannel listener = Sockets.listen(FABRIC)) {
            for (int i = 0; i < 300; i++) {
                SocketChannel client = FABRIC.openSocketChannel();
                client.connect(listener.getLocalAddress());
                int head = client.write(Sockets.bytes(0, i % 3 * random.nextInt(1000)));
                int[] lengths = {head + length(random), length(random)};
                try (Pair pair = new Pair(client, listener.accept())) {
                    boolean moveWins = i % 10 == 0;
                    if (moveWins) {
                        pair.onFabric();
                    } else {
                        LockSupport.parkNanos(random.nextInt(1 << random.nextInt(21)));
                    }
                    exchange(pair, new int[] {head, 0}, lengths, i);
                    if (moveWins) {
                        assertThat(statistics(client))
                                .extracting("tcpSent", "fabricSent")
                                .containsExactly((long) head, (long) lengths[0] - head);
                    }
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void closeRacesWithTheMoveAndEndsTheStreamCleanly(int writer) throws Exception {
        Random random = new Random(3);
        try (ServerSocketChannel listener = Sockets.listen(FABRIC)) {
            for (int i = 0; i < 400; i++) {
                try (Pair pair = Sockets.connect(FABRIC, listener)) {
                    int length = length(random);
                    long delay = random.nextInt(400_000);
                    Future<?> writing = Sockets.start(() -> {
                        Sockets.send(pair.end(writer), length, new Random(length));
                        LockSupport.parkNanos(delay);
                        pair.end(writer).close();
                    });
                    assertThat(Sockets.receive(pair.end(1 - writer), random)).isEqualTo(length);
                    writing.get();
                }
            }
        }
    }

    @Test
    void listenerThatReplacesAnotherIsFoundAtOnce() throws Exception {
        SocketAddress address = Sockets.ANY_PORT;
        for (int i = 0; i < 100; i++) {
            try (ServerSocketChannel listener = FABRIC.openServerSocketChannel().bind(address);
                    Pair pair = Sockets.connect(FABRIC, listener).onFabric()) {
                address = pair.server().getLocalAddress();
            }
        }
    }

    @Test
    void claimIsNotMatchedWithAResetConnectionOfTheSameAddresses() throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(FABRIC);
                SocketChannel client = FABRIC.openSocketChannel()) {
            try (SocketChannel first = FABRIC.openSocketChannel().bind(Sockets.ANY_PORT)) {
                first.connect(listener.getLocalAddress());
                first.write(ByteBuffer.allocate(70_000));
                SocketAddress port =
                        first.setOption(StandardSocketOptions.SO_LINGER, 0).getLocalAddress();
                first.close();
                Sockets.await(() -> isFree(port), "the port");
                client.bind(port).connect(listener.getLocalAddress());
            }
            Thread.sleep(100);
            try (SocketChannel dead = listener.accept();
                    Pair pair = new Pair(client, listener.accept()).onFabric()) {
                exchange(pair, new int[] {1000, 1000}, 11);
            }
        }
    }

    private static boolean isFree(SocketAddress port) {
        try (SocketChannel probe = Sockets.JDK.openSocketChannel().bind(port)) {
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    @Test
    void clientCanWriteBeforeTheServerAccepts() throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(FABRIC);
                SocketChannel client = FABRIC.openSocketChannel()) {
            client.connect(listener.getLocalAddress());
            Sockets.send(client, 300_000, new Random(4));
            client.shutdownOutput();
            try (SocketChannel server = listener.accept()) {
                assertThat(Sockets.receive(server, new Random(5))).isEqualTo(300_000);
            }
        }
    }

    @Test
    void writerIsWokenBehindBytesThatItHasNotRead() throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(FABRIC);
                Pair pair = Sockets.connect(FABRIC, listener)) {
            pair.server().write(Sockets.bytes(0, 500_000));
            pair.onFabric();
            Future<?> reading = Sockets.start(() ->
                    assertThat(Sockets.receive(pair.server(), new Random(6))).isEqualTo(12 << 20));
            pair.client().write(Sockets.bytes(0, 12 << 20));
            pair.client().shutdownOutput();
            reading.get();
            pair.server().close();
            assertThat(Sockets.receive(pair.client(), new Random(7))).isEqualTo(500_000);
        }
    }

    @Test
    void stalledReaderHoldsUpOnlyItsOwnWriter() throws Exception {
        try (Pair stalled = Sockets.fabricPair();
                Pair other = Sockets.fabricPair()) {
            long taken = Sockets.fill(stalled.client());
            assertThat(taken).isEqualTo(4 << 20);
            exchange(other, new int[] {5 << 20, 1}, 8);
            stalled.client().close();
            assertThat(Sockets.receive(stalled.server(), new Random(9))).isEqualTo(taken);
        }
    }

    @Test
    void sendBufferSizeBoundsWhatIsUnread() throws Exception {
        try (Pair pair = Sockets.fabricPair()) {
            pair.client().socket().setSendBufferSize(8192);
            assertThat(Sockets.fill(pair.client())).isBetween(8192L, 200_000L);
        }
    }

    @Test
    void idleConnectionsHoldNoDescriptorAndFreeTheirRings() throws Exception {
        int count = 200;
        List<Pair> pairs = new ArrayList<>();
        try (ServerSocketChannel listener = Sockets.listen(FABRIC)) {
            long descriptors = Sockets.openDescriptors();
            long memory = sharedKibibytes();
            for (int i = 0; i < count; i++) {
                Pair pair = Sockets.connect(FABRIC, listener).onFabric();
                pairs.add(pair);
                pair.client().write(ByteBuffer.allocate(200_000));
                assertThat(pair.server().read(ByteBuffer.allocate(200_000))).isEqualTo(200_000);
            }
            assertThat(Sockets.openDescriptors() - descriptors).isLessThan(2 * count + 10);
            Sockets.await(() -> sharedKibibytes() - memory <= 2 * count * 4 + 64, "one page for each end");
            exchange(pairs.get(0), new int[] {300_000, 300_000}, 10);
        } finally {
            for (Pair pair : pairs) {
                pair.close();
            }
        }
    }

    private static long sharedKibibytes() {
        try (Stream<String> lines = Files.lines(Path.of("/proc/self/status"))) {
            return lines.filter(line -> line.startsWith("RssShmem:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                    .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static int length(Random random) {
        return random.nextInt(1 << random.nextInt(20));
    }

    /** Has each end write its number of bytes and shut its output down, while it reads the other's. */
    static void exchange(Pair pair, int[] lengths, long seed) throws Exception {
        exchange(pair, new int[2], lengths, seed);
    }

    private static void exchange(Pair pair, int[] written, int[] lengths, long seed) throws Exception {
        List<Future<?>> tasks = new ArrayList<>();
        for (int side : new int[] {0, 1}) {
            tasks.add(Sockets.start(() -> {
                Sockets.send(pair.end(side), written[side], lengths[side], new Random(seed + side));
                pair.end(side).shutdownOutput();
            }));
            tasks.add(Sockets.start(() -> assertThat(Sockets.receive(pair.end(1 - side), new Random(-seed - side)))
                    .isEqualTo(lengths[side])));
        }
        for (Future<?> task : tasks) {
            task.get();
        }
    }
}
