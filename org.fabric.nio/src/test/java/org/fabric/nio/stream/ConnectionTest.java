package org.fabric.nio.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.util.ArrayList;
import java.util.List;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.junit.jupiter.api.Test;

class ConnectionTest {
    private final List<String> calls = new ArrayList<>();

    @Test
    void shutdownThatLosesTheRaceWithACloseLeavesTheLinkAlone() throws IOException {
        try (EventLoop loop = new EventLoop(SelectorProvider.provider());
                ServerSocketChannel listener =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                SocketChannel tcp = SocketChannel.open(listener.getLocalAddress())) {
            Connection connection = new Connection(tcp, loop, 0);
            connection.upgrade().expectLink(true);
            connection.upgrade().adopt(owner -> idleLink(), 1, 2);
            connection.close(false);
            assertThatThrownBy(connection::shutdownOutput).isInstanceOf(ClosedChannelException.class);
            assertThat(calls).containsOnlyOnce("close").endsWith("close");
        }
    }

    /** Returns a link on which nothing happens, and which notes the calls that it gets. */
    private Link idleLink() {
        return (Link) Proxy.newProxyInstance(
                Link.class.getClassLoader(), new Class<?>[] {Link.class}, (self, method, arguments) -> {
                    calls.add(method.getName());
                    return switch (method.getName()) {
                        case "available" -> 0L;
                        case "peerMovedAt", "markerOffset" -> Link.UNKNOWN;
                        case "peerState" -> 0;
                        case "ringsOverTcp" -> true;
                        default -> null;
                    };
                });
    }
}
