package org.fabric.shell.pingpong;

import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.fabric.api.Address;
import org.fabric.api.EndpointType;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.pair.ControlListener;
import org.fabric.shell.pair.PeerProcess;
import org.fabric.shell.pair.Selection;
import org.fabric.shell.pair.Sockets;
import org.fabric.shell.tool.Tool;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code fi_pingpong}: brings a server and a client together. With {@code --pair}, this process is the server. */
@Command(
        name = "fi_pingpong",
        description = "Bounces messages between two processes. Either may be libfabric's own tool.",
        footer = "%nNothing is negotiated: give both sides the same -p, -e, -m, -I, -S, -c and --warmup.")
public final class PingpongTool extends Tool {
    private final FabricRegistry registry;
    private final Supplier<List<String>> launcher;

    @Mixin
    PingpongOptions options = new PingpongOptions();

    /** Makes a tool that starts its peer with the launcher's words. */
    public PingpongTool(FabricRegistry registry, Supplier<List<String>> launcher) {
        this.registry = registry;
        this.launcher = launcher;
    }

    @Override
    protected int run(PrintStream out, PrintStream err) throws InterruptedException {
        if (options.pair && options.server != null) {
            throw FabricException.invalid("--pair starts its own peer, so it takes no server ('%s')", options.server);
        }
        Side side = new Side(out, err);
        if (options.pair) {
            side.pair();
        } else if (options.server == null) {
            side.server();
        } else {
            side.client(new InetSocketAddress(Sockets.resolve(options.server, options.ipv6), side.serverPort));
        }
        return 0;
    }

    /** This process's part. Making one checks the options and finds an entry, before any peer is troubled. */
    private final class Side {
        private final Match match = options.match();
        private final Duration timeout = options.timeout();
        private final int serverPort = options.serverPort();
        private final InetSocketAddress local = new InetSocketAddress(localAddress(), options.localPort());
        private final Hints hints = withEndpointType(options.hints());
        private final Info info = select(hints);
        private final ResultTable table;
        private final PrintStream err;

        Side(PrintStream out, PrintStream err) {
            table = new ResultTable(out);
            this.err = err;
        }

        void pair() throws InterruptedException {
            InetAddress loopback = Sockets.loopback(options.ipv6);
            try (ControlListener listener = ControlListener.open(new InetSocketAddress(loopback, local.getPort()))) {
                List<String> command = options.clientCommand(
                        info, loopback.getHostAddress(), listener.address().getPort());
                try (PeerProcess peer = PeerProcess.start(launcher.get(), command, registry, err)) {
                    peer.accompany(() -> serve(listener, peer::checkStarting));
                }
            }
        }

        void server() throws InterruptedException {
            try (ControlListener listener = ControlListener.open(local)) {
                serve(listener, () -> {});
            }
        }

        private void serve(ControlListener listener, Runnable check) throws InterruptedException {
            try (Link link = Link.open(registry, info, options.tagged())) {
                report("opened " + info + "; listening on " + Sockets.text(listener.address()));
                try (ControlChannel control = listener.accept(timeout, check)) {
                    link.meetClient(control);
                    report("met the client");
                    match.play(link, control, false, table);
                }
            }
        }

        void client(InetSocketAddress server) throws InterruptedException {
            try (ControlChannel control = ControlChannel.connect(local, server, timeout)) {
                Address name = control.receiveName();
                report("the server at " + Sockets.text(server) + " is " + name);
                Info reaching = select(hints.toBuilder()
                        .addressFormat(name.format())
                        .destination(name)
                        .build());
                try (Link link = Link.open(registry, reaching, options.tagged())) {
                    link.meetServer(control, name);
                    report("opened " + reaching + "; met the server");
                    match.play(link, control, true, table);
                }
            }
        }

        private void report(String step) {
            if (options.verbose) {
                err.println("fi_pingpong: " + step);
            }
        }
    }

    private InetAddress localAddress() {
        return Sockets.resolveLocal(options.source, options.ipv6);
    }

    private Hints withEndpointType(Hints hints) {
        if (hints.endpointType().isPresent()) {
            return hints;
        }
        Hints datagrams = hints.toBuilder().endpointType(EndpointType.DGRAM).build();
        // Whatever the size, or the two sides of a run that is too large for datagrams could choose differently.
        boolean offered =
                !registry.find(datagrams.toBuilder().maxMessageSize(0).build()).isEmpty();
        return offered
                ? datagrams
                : hints.toBuilder().endpointType(EndpointType.RDM).build();
    }

    private Info select(Hints hints) {
        if (options.source != null) {
            return Selection.at(registry, hints, localAddress());
        }
        return options.pair ? Selection.preferringLoopback(registry, hints, options.ipv6) : registry.select(hints);
    }
}
