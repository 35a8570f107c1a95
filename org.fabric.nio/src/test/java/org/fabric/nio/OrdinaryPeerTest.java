package org.fabric.nio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.nio.Sockets.FABRIC;
import static org.fabric.nio.Sockets.JDK;
import static org.fabric.nio.Sockets.statistics;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import org.fabric.nio.Sockets.Pair;
import org.fabric.nio.link.Link;
import org.fabric.nio.shm.SharedCarrier;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer without the fabric sees exactly the application's bytes, and no third party can take its connection over. */
class OrdinaryPeerTest {
    @BeforeAll
    static void makeTheDirectory() throws IOException {
        Sockets.listen(FABRIC).close();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void seesOnlyTheApplicationsBytes(int ourSide) throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(ourSide == 1 ? FABRIC : JDK);
                Pair pair = Sockets.connect(ourSide == 0 ? FABRIC : JDK, listener)) {
            StreamTest.exchange(pair, new int[] {1 << 20, 1 << 20}, 1);
            ConnectionStatistics ours = statistics(pair.end(ourSide));
            assertThat(ours).extracting("path", "tcpSent", "tcpReceived").containsExactly("tcp", 1L << 20, 1L << 20);
            assertThat(ours.reason()).contains("the peer has no fabric");
        }
    }

    @Test
    void sharesAListenerWithClientsThatHaveTheFabric() throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(FABRIC);
                Pair fabric = Sockets.connect(FABRIC, listener).onFabric();
                Pair ordinary = Sockets.connect(JDK, listener)) {
            StreamTest.exchange(ordinary, new int[] {1 << 20, 1 << 20}, 2);
            assertThat(statistics(ordinary.server()).fabricSent()).isZero();
        }
    }

    @Test
    void isNotWaitedForWhereItSharesAPortWithTheFabric() throws Exception {
        try (ServerSocketChannel ours =
                        FABRIC.openServerSocketChannel().setOption(StandardSocketOptions.SO_REUSEPORT, true);
                SocketChannel client = FABRIC.openSocketChannel()) {
            // Until the listener accepts, the client cannot know that its connection has not gone to another.
            client.connect(ours.bind(Sockets.ANY_PORT).getLocalAddress());
            client.configureBlocking(false);
            for (int i = 0; i < 10; i++) {
                assertThat(client.write(ByteBuffer.allocate(10_000))).isEqualTo(10_000);
            }
            try (Pair pair = new Pair(client, ours.accept())) {
                pair.server().socket().getInputStream().skipNBytes(100_000);
                pair.onFabric();
            }
        }
    }

    @Test
    void falseClaimNeitherTakesOverNorChangesAByte() throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(FABRIC);
                SocketChannel side = SocketChannel.open(nameOf(listener));
                Pair pair = Sockets.connect(JDK, listener);
                SharedCarrier carrier = SharedLinkTest.carrier()) {
            BufferedReader replies = new BufferedReader(Channels.newReader(side, StandardCharsets.US_ASCII));
            assertThat(replies.readLine()).startsWith("OFFER 1 shm");
            say(side, "CHOICE 0 shm ");
            say(side, "CLAIM 1 7f000001 " + pair.client().socket().getLocalPort() + " 7f000001 " + port(listener));
            assertThat(replies.readLine()).startsWith("READY");
            Link link = carrier.join(replies.readLine().split(" ")[3], new Unowned());
            assertThat(link.announceMarker(1000)).isEqualTo(Link.Consent.GIVEN);
            link.moveAt(0);
            link.write(ByteBuffer.allocate(100));
            link.flush();

            Sockets.send(pair.client(), 2000, new Random(3));
            pair.client().shutdownOutput();
            assertThat(Sockets.receive(pair.server(), new Random(4))).isEqualTo(2000);
            Sockets.send(pair.server(), 200_000, new Random(5));
            pair.server().close();
            assertThat(Sockets.receive(pair.client(), new Random(6))).isEqualTo(200_000);
            assertThat(link.available()).isZero();
            assertThat(statistics(pair.server()).reason()).contains("did not prove");
        }
    }

    @Test
    void falseServerGetsNoneOfTheClientsBytes() throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(JDK);
                ServerSocketChannel impostor =
                        ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(nameOf(listener));
                Pair pair = Sockets.connect(FABRIC, listener);
                SocketChannel side = impostor.accept();
                SharedCarrier carrier = SharedLinkTest.carrier()) {
            Files.delete(nameOf(listener).getPath());
            BufferedReader requests = new BufferedReader(Channels.newReader(side, StandardCharsets.US_ASCII));
            say(side, "OFFER 1 shm");
            assertThat(requests.lines().anyMatch(line -> line.startsWith("CHOICE")))
                    .isTrue();
            Link link = carrier.create("", new Unowned());
            link.moveAt(0);
            link.echo(1);
            link.write(ByteBuffer.allocate(100));
            link.flush();
            say(side, "READY 0 \nGRANT 1 7 " + link.invitation());
            assertThat(requests.lines().anyMatch(line -> line.startsWith("MARKED")))
                    .isTrue();

            pair.client().write(ByteBuffer.allocate(1000));
            assertThat(link.available()).isZero();
            pair.server().write(Sockets.bytes(0, 2000));
            pair.server().shutdownOutput();
            assertThat(Sockets.receive(pair.client(), new Random(8))).isEqualTo(2000);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "HELLO 1 x", "CLAIM one x", "CHOICE 0 efa x", "GRANT 1 2 x"})
    void badMessageEndsOnlyItsOwnSession(String message) throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(FABRIC);
                SocketChannel side = SocketChannel.open(nameOf(listener))) {
            say(side, message);
            assertThat(Channels.newInputStream(side).readAllBytes()).asString().doesNotContain("GRANT");
            Sockets.connect(FABRIC, listener).onFabric().close();
        }
    }

    @Test
    void closingTheProviderClosesItsSideChannels() throws Exception {
        FabricSelectorProvider provider = new FabricSelectorProvider();
        ServerSocketChannel listener = Sockets.listen(provider);
        try (SocketChannel side = SocketChannel.open(nameOf(listener))) {
            BufferedReader replies = new BufferedReader(Channels.newReader(side, StandardCharsets.US_ASCII));
            try (provider;
                    listener) {
                assertThat(replies.readLine()).startsWith("OFFER");
            }
            assertThat(Sockets.start(() -> replies.transferTo(Writer.nullWriter())))
                    .succeedsWithin(Duration.ofSeconds(10));
        }
    }

    @Test
    void nameThatADeadListenerLeftIsIgnoredAndRemoved() throws Exception {
        try (ServerSocketChannel listener = Sockets.listen(JDK)) {
            UnixDomainSocketAddress name = nameOf(listener);
            ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(name).close();
            try (Pair pair = Sockets.connect(FABRIC, listener)) {
                StreamTest.exchange(pair, new int[] {100_000, 100_000}, 7);
            }
            assertThat(name.getPath()).doesNotExist();
        }
    }

    private static UnixDomainSocketAddress nameOf(ServerSocketChannel listener) throws IOException {
        Path directory = Path.of(System.getProperty("FI_SHM_DIR"));
        Object namespace = Files.getAttribute(Path.of("/proc/self/ns/net"), "unix:ino");
        return UnixDomainSocketAddress.of(directory.resolve("nio-" + namespace + "-7f000001-" + port(listener)));
    }

    private static int port(ServerSocketChannel listener) {
        return listener.socket().getLocalPort();
    }

    private static void say(SocketChannel side, String line) throws IOException {
        side.write(StandardCharsets.US_ASCII.encode(line + "\n"));
    }
}
