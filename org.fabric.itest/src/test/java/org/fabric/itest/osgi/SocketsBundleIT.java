package org.fabric.itest.osgi;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.util.List;
import org.junit.Test;

/** In OSGi the sockets' provider is a service, whose connections and thread end with its bundle. */
public class SocketsBundleIT extends FelixContainer {
    @Override
    protected List<String> moreBundles() {
        return List.of("org.fabric.jnr", "org.fabric.util", "org.fabric.prov.shm", "org.fabric.nio");
    }

    @Test
    public void serviceCarriesBytesOverShmUntilItsBundleStops() throws Exception {
        await(() -> context.getServiceReference(SelectorProvider.class) != null
                && !registry.providers().isEmpty());
        SelectorProvider provider = context.getService(context.getServiceReference(SelectorProvider.class));
        SocketChannel client = provider.openSocketChannel();
        try (ServerSocketChannel listener = provider.openServerSocketChannel()) {
            client.connect(listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                    .getLocalAddress());
            SocketChannel server = listener.accept();
            await(() -> client.toString().endsWith("over shm"));
            client.write(ByteBuffer.allocate(1000));
            assertThat(server.read(ByteBuffer.allocate(2000))).isEqualTo(1000);
        }

        installed("org.fabric.nio").stop();
        assertThat(client.isOpen()).isFalse();
        await(() -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("fabric-nio")));
    }
}
