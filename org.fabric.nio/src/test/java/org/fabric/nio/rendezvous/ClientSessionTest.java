package org.fabric.nio.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.fabric.api.FabricRegistry;
import org.fabric.nio.FabricSelectorProvider;
import org.fabric.nio.channel.FabricSocketChannel;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.stream.Connection;
import org.junit.jupiter.api.Test;

/** A client between hosts, with a server that grants a link and then never answers on it. */
class ClientSessionTest {
    private static final SelectorProvider JDK = SelectorProvider.provider();

    @Test
    void writeThatAwaitsConsentFailsWhenTheServerDies() throws Exception {
        try (FabricSelectorProvider provider = new FabricSelectorProvider();
                EventLoop loop = new EventLoop(JDK);
                ServerSocketChannel listener =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                SocketChannel side = SocketChannel.open(listener.getLocalAddress());
                SocketChannel serversSide = listener.accept();
                SocketChannel client = provider.openSocketChannel()) {
            InetSocketAddress server = (InetSocketAddress) listener.getLocalAddress();
            client.connect(server);
            Connection connection = ((FabricSocketChannel) client).connection();
            connection.upgrade().expectLink(true);
            side.configureBlocking(false);
            ClientSession session = session(loop);
            loop.start();
            loop.execute(() -> {
                session.start(side);
                session.claim(connection, server, server);
            });
            serversSide.write(StandardCharsets.US_ASCII.encode("GRANT 1 7 invitation\n"));
            while (!connection.upgrade().isPaused()) {
                Thread.sleep(1);
            }

            FutureTask<Integer> write = new FutureTask<>(() -> client.write(ByteBuffer.allocate(10)));
            EventLoop.daemon("writer", write).start();
            Thread.sleep(200);
            assertThat(write).isNotDone();
            serversSide.shutdownOutput();
            assertThatThrownBy(() -> write.get(10, TimeUnit.SECONDS))
                    .hasMessageContaining("Connection reset: the side channel to the peer was lost");
            assertThat(connection.snapshot().tcpSent()).isZero();
        }
    }

    private static ClientSession session(EventLoop loop) {
        Carriers carriers = new Carriers(FabricRegistry::load, loop, line -> {});
        ClientSession session = new ClientSession(loop, carriers, false, false, new Probe(JDK), retired -> {});
        Link silent = stub(Link.class, Map.of("announceMarker", Link.Consent.PENDING, "peerState", 0));
        session.carrier = stub(Carrier.class, Map.of("join", silent));
        return session;
    }

    /** Returns an object whose methods do nothing but return these values, by name. */
    private static <T> T stub(Class<T> type, Map<String, Object> answers) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (self, method, arguments) -> answers.get(method.getName())));
    }
}
