package org.fabric.nio;

import java.io.IOException;
import java.net.ProtocolFamily;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.Channel;
import java.nio.channels.DatagramChannel;
import java.nio.channels.Pipe;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.AbstractSelector;
import java.nio.channels.spi.SelectorProvider;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.fabric.api.CommonSettings;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.nio.channel.Environment;
import org.fabric.nio.channel.FabricSelector;
import org.fabric.nio.channel.FabricServerSocketChannel;
import org.fabric.nio.channel.FabricSocketChannel;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.rendezvous.Broker;
import org.fabric.nio.rendezvous.Carriers;
import org.fabric.nio.stream.Connection;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;
import org.slf4j.LoggerFactory;

/**
 * A provider whose TCP socket channels carry their bytes over the fabric when both ends have it, and over TCP when not.
 * Its selectors take its own channels and those of the JDK. Datagram channels, pipes and UNIX-domain channels are the JDK's.
 *
 * <p>The fabric starts in the background when it is first needed. If it cannot, one warning says why, and every connection
 * stays on TCP. Make one provider for a process; in OSGi it is a service.
 */
@Component(service = {SelectorProvider.class, FabricSelectorProvider.class})
public final class FabricSelectorProvider extends SelectorProvider implements AutoCloseable {
    private final SelectorProvider jdk;
    private final Environment environment;
    private final Set<FabricSocketChannel> connected = ConcurrentHashMap.newKeySet();
    private final List<Consumer<ConnectionStatistics>> closeListeners = new CopyOnWriteArrayList<>();

    /** Uses the fabric's providers on the class path or module path. */
    public FabricSelectorProvider() {
        this(SelectorProvider.provider(), FabricRegistry::load, Settings.system(), FabricSelectorProvider::warn);
    }

    /** Uses the providers and settings of a registry. */
    @Activate
    public FabricSelectorProvider(@Reference FabricRegistry registry) {
        this(SelectorProvider.provider(), () -> registry, registry.settings(), FabricSelectorProvider::warn);
    }

    /**
     * Uses the TCP sockets of another provider, as a JVM-wide provider must.
     *
     * @param warnings takes the line that says why the fabric cannot start
     */
    public FabricSelectorProvider(SelectorProvider tcp, Consumer<String> warnings) {
        this(tcp, FabricRegistry::load, Settings.system(), warnings);
    }

    private FabricSelectorProvider(
            SelectorProvider tcp, Supplier<FabricRegistry> registry, Settings settings, Consumer<String> warnings) {
        jdk = withoutAgent(tcp);
        EventLoop loop = new EventLoop(jdk);
        Carriers carriers = new Carriers(registry, loop, warnings);
        Broker broker = new Broker(jdk, loop, carriers, settings.get(CommonSettings.SHM_DIRECTORY));
        long spinNanos = TimeUnit.MICROSECONDS.toNanos(valueOf(CommonSettings.WAIT_SPIN_MICROS, settings, carriers));
        long allowance = valueOf(CommonSettings.NIO_TCP_ALLOWANCE, settings, carriers);
        environment = new Environment(this, jdk, loop, broker, spinNanos, allowance, connected::add, this::closed);
    }

    /** The agent's provider gives the JDK's, so that a connection is not negotiated by two providers at once. */
    private static SelectorProvider withoutAgent(SelectorProvider provider) {
        return provider instanceof Supplier<?> agent && agent.get() instanceof SelectorProvider inner
                ? inner
                : provider;
    }

    /** A value that is not valid keeps the fabric from starting, but not the program. */
    private static <T> T valueOf(Setting<T> setting, Settings settings, Carriers carriers) {
        try {
            return settings.get(setting);
        } catch (FabricException e) {
            carriers.fail(String.valueOf(e.getMessage()));
            return setting.defaultValue();
        }
    }

    private static void warn(String line) {
        LoggerFactory.getLogger(FabricSelectorProvider.class).warn("{}", line);
    }

    /** Returns the statistics of a channel, open or closed; empty unless it is such a provider's and has connected. */
    public static Optional<ConnectionStatistics> statistics(SocketChannel channel) {
        SocketAddress local =
                channel instanceof FabricSocketChannel ? channel.socket().getLocalSocketAddress() : null;
        SocketAddress remote = local == null ? null : channel.socket().getRemoteSocketAddress();
        if (local == null || remote == null) {
            return Optional.empty();
        }
        Connection.Snapshot now = ((FabricSocketChannel) channel).connection().snapshot();
        return Optional.of(new ConnectionStatistics(
                local,
                remote,
                now.path(),
                now.reason(),
                now.linkSent(),
                now.linkReceived(),
                now.tcpSent(),
                now.tcpReceived()));
    }

    /** Returns the statistics of each open connection. */
    public List<ConnectionStatistics> connections() {
        return connected.stream()
                .flatMap(channel -> statistics(channel).stream())
                .toList();
    }

    /** Has the last statistics of each connection passed to a listener, on the thread that closes it. */
    public void onClose(Consumer<ConnectionStatistics> listener) {
        closeListeners.add(listener);
    }

    private void closed(FabricSocketChannel channel) {
        if (connected.remove(channel)) {
            for (Consumer<ConnectionStatistics> listener : closeListeners) {
                statistics(channel).ifPresent(listener);
            }
        }
    }

    @Override
    public AbstractSelector openSelector() throws IOException {
        return new FabricSelector(environment);
    }

    @Override
    public SocketChannel openSocketChannel() throws IOException {
        return new FabricSocketChannel(environment, jdk.openSocketChannel());
    }

    @Override
    public SocketChannel openSocketChannel(ProtocolFamily family) throws IOException {
        SocketChannel channel = jdk.openSocketChannel(family);
        return family == StandardProtocolFamily.UNIX ? channel : new FabricSocketChannel(environment, channel);
    }

    @Override
    public ServerSocketChannel openServerSocketChannel() throws IOException {
        return new FabricServerSocketChannel(environment, jdk.openServerSocketChannel());
    }

    @Override
    public ServerSocketChannel openServerSocketChannel(ProtocolFamily family) throws IOException {
        ServerSocketChannel channel = jdk.openServerSocketChannel(family);
        return family == StandardProtocolFamily.UNIX ? channel : new FabricServerSocketChannel(environment, channel);
    }

    @Override
    public DatagramChannel openDatagramChannel() throws IOException {
        return jdk.openDatagramChannel();
    }

    @Override
    public DatagramChannel openDatagramChannel(ProtocolFamily family) throws IOException {
        return jdk.openDatagramChannel(family);
    }

    @Override
    public Pipe openPipe() throws IOException {
        return jdk.openPipe();
    }

    @Override
    public @Nullable Channel inheritedChannel() throws IOException {
        return jdk.inheritedChannel();
    }

    /**
     * Closes the connections that are open, and ends the background threads. Close listeners and selectors first. A program
     * that keeps its provider until it exits need not call this.
     */
    @Override
    @Deactivate
    public void close() {
        connected.forEach(EventLoop::discard);
        environment.broker().close();
        environment.loop().close();
    }
}
