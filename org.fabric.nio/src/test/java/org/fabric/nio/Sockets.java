package org.fabric.nio;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.channels.spi.SelectorProvider;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.fabric.nio.loop.EventLoop;

/** Connections on loopback, and the bytes that tests send over them. */
final class Sockets {
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    static final SelectorProvider JDK = SelectorProvider.provider();
    static final FabricSelectorProvider FABRIC = new FabricSelectorProvider();

    private static final ExecutorService THREADS =
            Executors.newCachedThreadPool(task -> EventLoop.daemon("test", task));

    private Sockets() {}

    /** The two ends of a connection. */
    record Pair(SocketChannel client, SocketChannel server) implements AutoCloseable {
        SocketChannel end(int side) {
            return side == 0 ? client : server;
        }

        Pair onFabric() {
            await(() -> statistics(client).onFabric() && statistics(server).onFabric(), this);
            return this;
        }

        @Override
        public void close() throws IOException {
            client.close();
            server.close();
        }

        @Override
        public String toString() {
            return FabricSelectorProvider.statistics(client) + " and " + FabricSelectorProvider.statistics(server);
        }
    }

    interface Action {
        void run() throws Exception;
    }

    static ServerSocketChannel listen(SelectorProvider provider) throws IOException {
        return provider.openServerSocketChannel().bind(ANY_PORT, 1024);
    }

    static Pair connect(SelectorProvider provider, ServerSocketChannel listener) throws IOException {
        SocketChannel client = provider.openSocketChannel();
        client.connect(listener.getLocalAddress());
        return new Pair(client, listener.accept());
    }

    /** Returns a connection that is on the fabric at both ends. */
    static Pair fabricPair() throws IOException {
        try (ServerSocketChannel listener = listen(FABRIC)) {
            return connect(FABRIC, listener).onFabric();
        }
    }

    static ConnectionStatistics statistics(SocketChannel channel) {
        return FabricSelectorProvider.statistics(channel).orElseThrow();
    }

    static void await(BooleanSupplier condition, Object subject) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > TimeUnit.SECONDS.toNanos(25)) {
                throw new AssertionError("waited in vain for " + subject);
            }
            LockSupport.parkNanos(100_000);
        }
    }

    static Future<?> start(Action action) {
        return THREADS.submit(() -> {
            action.run();
            return null;
        });
    }

    /** Returns part of an endless stream in which a lost, doubled or misplaced byte shows. */
    static ByteBuffer bytes(long position, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = (byte) (((position + i) * 0x9E3779B97F4A7C15L) >>> 56);
        }
        return ByteBuffer.wrap(bytes);
    }

    /** Writes the start of that stream, in pieces of random sizes. */
    static void send(WritableByteChannel channel, long length, Random random) throws IOException {
        send(channel, 0, length, random);
    }

    static void send(WritableByteChannel channel, long from, long to, Random random) throws IOException {
        for (long position = from; position < to; ) {
            position += channel.write(bytes(position, (int) Math.min(to - position, size(random))));
        }
    }

    /** Reads and checks that stream up to its end, and returns its length. */
    static long receive(ReadableByteChannel channel, Random random) throws IOException {
        for (long position = 0; ; ) {
            ByteBuffer buffer = ByteBuffer.allocate(size(random));
            int count = channel.read(buffer);
            if (count < 0) {
                return position;
            }
            assertThat(buffer.flip().mismatch(bytes(position, count)))
                    .as("the first wrong byte after %d", position)
                    .isEqualTo(-1);
            position += count;
        }
    }

    /** Writes on a channel until it takes no more, and returns how much that was. It ends up non-blocking. */
    static long fill(SocketChannel channel) throws IOException {
        channel.configureBlocking(false);
        long total = 0;
        for (int count; (count = channel.write(bytes(total, 50_000))) > 0; ) {
            total += count;
        }
        return total;
    }

    static long openDescriptors() throws IOException {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return descriptors.count();
        }
    }

    private static int size(Random random) {
        return 1 + random.nextInt(1 << random.nextInt(19));
    }
}
