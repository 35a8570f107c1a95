package org.fabric.group.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.fabric.api.FabricException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Joining at rank 0's socket, in any order, and what each rank hears when that goes wrong. */
class StarTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    @TempDir
    Path folder;

    @Test
    void ranksThatComeBeforeRankZeroWaitForItAndStrangersAreDropped() throws Exception {
        int port;
        try (ServerSocket probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = probe.getLocalPort();
        }
        MeetingPoint point = MeetingPoint.tcp("localhost", port);
        List<CompletableFuture<String>> ranks = new ArrayList<>();
        ranks.add(join(1, 3, point, PATIENCE));
        Thread.sleep(50);
        ranks.add(join(0, 3, point, PATIENCE));
        try (SocketChannel silent = callUntilAnswered(point);
                SocketChannel browser = point.call()) {
            browser.write(StandardCharsets.US_ASCII.encode("GET / HTTP/1.1\r\n\r\n"));
            assertThat(join(0, 3, point, PATIENCE).get()).startsWith("rank 0 cannot listen at localhost:" + port);
            ranks.add(join(2, 3, point, PATIENCE));
            assertThat(ranks).map(CompletableFuture::get).containsOnly("joined");
        }
    }

    @Test
    void answersLargerThanASocketHoldsArrive() {
        assertThat(IntStream.range(0, 24)
                        .mapToObj(rank -> join(rank, 24, point(), PATIENCE))
                        .toList())
                .map(CompletableFuture::get)
                .containsOnly("joined");
    }

    @Test
    void theMissingRankIsNamedToAll() {
        assertThat(List.of(join(0, 3, point(), Duration.ofSeconds(2)), join(2, 3, point(), PATIENCE)))
                .map(CompletableFuture::get)
                .containsOnly("rank 1 has not joined within 2.0 s");
    }

    @Test
    void aMissingRankZeroIsNamed() throws Exception {
        assertThat(join(1, 2, point(), Duration.ofMillis(30)).get()).startsWith("rank 0 has not answered at " + folder);
    }

    @Test
    void theSecondOfOneRankIsTurnedAwayAndTheJobGoesOn() throws Exception {
        CompletableFuture<String> hub = join(0, 3, point(), PATIENCE);
        List<CompletableFuture<String>> twins = List.of(join(1, 3, point(), PATIENCE), join(1, 3, point(), PATIENCE));
        CompletableFuture.anyOf(twins.get(0), twins.get(1)).get();
        assertThat(List.of(hub, join(2, 3, point(), PATIENCE)))
                .map(CompletableFuture::get)
                .containsOnly("joined");
        assertThat(twins)
                .map(CompletableFuture::get)
                .containsExactlyInAnyOrder("joined", "two processes claim to be rank 1");
    }

    @Test
    void aRankOfAnotherJobIsTurnedAwayAndTheJobGoesOn() throws Exception {
        CompletableFuture<String> hub = join(0, 2, point(), PATIENCE);
        assertThat(join(1, 3, point(), PATIENCE).get())
                .isEqualTo("rank 1 belongs to a job of 3 ranks, but rank 0 to one of 2");
        assertThat(List.of(hub, join(1, 2, point(), PATIENCE)))
                .map(CompletableFuture::get)
                .containsOnly("joined");
    }

    @Test
    void aTimeoutTellsOfTheCallerThatWasTurnedAway() throws Exception {
        CompletableFuture<String> stray = join(1, 3, point(), PATIENCE);
        assertThat(join(0, 2, point(), Duration.ofSeconds(2)).get())
                .isEqualTo("rank 1 has not joined within 2.0 s; a caller was turned away: " + stray.get());
    }

    @Test
    void aRankThatHasEndedMayBeStartedAgain() throws Exception {
        CompletableFuture<String> hub = join(0, 3, point(), PATIENCE);
        claim(1, 3, 7).close();
        assertThat(List.of(hub, join(1, 3, point(), PATIENCE), join(2, 3, point(), PATIENCE)))
                .map(CompletableFuture::get)
                .containsOnly("joined");
    }

    @Test
    void aRankThatCallsAgainReplacesItsOldConnection() throws Exception {
        CompletableFuture<String> hub = join(0, 3, point(), PATIENCE);
        try (SocketChannel old = claim(1, 3, 7)) {
            // Rank 0 takes calls in order, so by this answer it has read the first claim.
            assertThat(join(1, 3, point(), PATIENCE).get()).startsWith("two processes claim");
            try (SocketChannel again = claim(1, 3, 7)) {
                assertThat(old.read(ByteBuffer.allocate(1))).isEqualTo(-1);
                try (SocketChannel last = claim(2, 3, 8)) {
                    for (SocketChannel rank : List.of(again, last)) {
                        ByteBuffer answer = ByteBuffer.allocate(64);
                        assertThat(rank.read(answer)).isPositive();
                        assertThat(answer.getInt(2 * Integer.BYTES))
                                .as("the error")
                                .isZero();
                    }
                }
            }
        }
        assertThat(hub.get()).contains("has left while joining");
    }

    @Test
    void aRankWhoseCallsAreDroppedCallsAgain() throws Exception {
        CompletableFuture<String> spoke;
        try (ServerSocketChannel proxy = point().listen(1)) {
            spoke = join(1, 2, point(), PATIENCE);
            proxy.accept().close();
        }
        assertThat(List.of(spoke, join(0, 2, point(), PATIENCE)))
                .map(CompletableFuture::get)
                .containsOnly("joined");
    }

    @Test
    void aRankThatLeavesBetweenTheRoundsIsNamed() throws Exception {
        CompletableFuture<String> hub = join(0, 2, point(), PATIENCE);
        try (Bootstrap quitter = Star.of(1, 2, point())) {
            quitter.allGather(value(1, 0), PATIENCE);
        }
        assertThat(hub.get()).startsWith("rank 1 has left while joining");
    }

    private MeetingPoint point() {
        return MeetingPoint.inFolder(folder);
    }

    /** Sends the first frame of a rank. */
    private SocketChannel claim(int rank, int size, int nonce) throws Exception {
        SocketChannel channel = callUntilAnswered(point());
        channel.write(Link.newFrame(Star.HEADER_BYTES + rank)
                .putInt(Star.MAGIC)
                .putInt(rank)
                .putInt(size)
                .putInt(nonce)
                .put(value(rank, 0))
                .flip());
        return channel;
    }

    private static SocketChannel callUntilAnswered(MeetingPoint point) throws Exception {
        while (true) {
            try {
                return point.call();
            } catch (IOException e) {
                Thread.sleep(10);
            }
        }
    }

    /** Returns "joined" after two correct rounds, or the error. */
    private static CompletableFuture<String> join(int rank, int size, MeetingPoint point, Duration timeout) {
        Supplier<String> rounds = () -> {
            try (Bootstrap bootstrap = Star.of(rank, size, point)) {
                for (int round = 0; round < 2; round++) {
                    List<byte[]> all = bootstrap.allGather(value(rank, round), timeout);
                    for (int other = 0; other < size; other++) {
                        assertThat(Arrays.mismatch(all.get(other), value(other, round)))
                                .isEqualTo(-1);
                    }
                }
                return "joined";
            } catch (FabricException e) {
                return e.getMessage();
            }
        };
        return CompletableFuture.supplyAsync(rounds, task -> new Thread(task).start());
    }

    private static byte[] value(int rank, int round) {
        byte[] value = new byte[round == 0 ? rank : Star.MAX_VALUE_BYTES];
        Arrays.fill(value, (byte) (rank + round));
        return value;
    }
}
