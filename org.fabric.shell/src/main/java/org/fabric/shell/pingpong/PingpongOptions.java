package org.fabric.shell.pingpong;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Symbols;
import org.fabric.api.Threading;
import org.fabric.shell.tool.DeviceOptions;
import org.fabric.shell.tool.Values;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of {@code fi_pingpong}. */
final class PingpongOptions {
    private static final int DEFAULT_PORT = 47_592;

    @Parameters(
            arity = "0..1",
            paramLabel = "SERVER",
            description = "Be the client of this host. Without it, be the server.")
    @Nullable
    String server;

    @Option(names = "--pair", description = "Start the other side too, as a second process, and use loopback.")
    boolean pair;

    @Option(
            names = "--warmup",
            description =
                    "Warm the JIT compilers up first, as --pair does. The other side must be ours, and do so too.")
    boolean warmUp;

    @Option(names = "-p", paramLabel = "PROVIDER", description = "The provider.")
    @Nullable
    String provider;

    @Option(names = "-d", paramLabel = "DOMAIN", description = "The name of the domain.")
    @Nullable
    String domain;

    @Option(names = "-f", paramLabel = "FABRIC", description = "The name of the fabric.")
    @Nullable
    String fabric;

    @Option(
            names = "-e",
            paramLabel = "TYPE",
            description = "msg, rdm or dgram (default: dgram if the provider has it, else rdm).")
    @Nullable
    String endpointType;

    @Option(names = "-m", paramLabel = "MODE", description = "msg or tagged (default: msg).")
    String mode = "msg";

    @Option(names = "-I", paramLabel = "COUNT", description = "Round trips of each size (default: 10).")
    String iterations = "10";

    @Option(
            names = "-S",
            paramLabel = "SIZE",
            description = "One size in bytes, or all (default: six sizes from 64 to 1m).")
    @Nullable
    String size;

    @Option(names = "-c", description = "Check every byte.")
    boolean checked;

    @Mixin
    DeviceOptions memory = new DeviceOptions();

    @Option(
            names = "-s",
            paramLabel = "ADDRESS",
            description = "The local IP address (default: a server listens on all).")
    @Nullable
    String source;

    @Option(names = "-B", paramLabel = "PORT", description = "The local control port (default: 47592 for a server).")
    String localPort = "0";

    @Option(names = "-P", paramLabel = "PORT", description = "The server's control port (default: 47592).")
    String serverPort = "0";

    @Option(names = "-6", description = "Use IPv6.")
    boolean ipv6;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "Give up on a silent peer after this long (default: 10).")
    String timeout = "10";

    @Option(names = "-v", description = "Report each step of the set-up on standard error.")
    boolean verbose;

    Match match() {
        return new Match(
                Sizes.parse(size),
                Values.integer("-I", iterations, 0, Integer.MAX_VALUE),
                checked,
                warmUp || pair,
                memory);
    }

    boolean tagged() {
        return Values.choice("-m", mode, "msg", "tagged").equals("tagged");
    }

    Duration timeout() {
        return Values.seconds("--timeout", timeout);
    }

    /** Returns 0 for any free port. */
    int localPort() {
        return port("-B", localPort, server == null && !pair ? DEFAULT_PORT : 0);
    }

    int serverPort() {
        return port("-P", serverPort, DEFAULT_PORT);
    }

    private static int port(String option, String text, int fallback) {
        int port = Values.integer(option, text, 0, 65_535);
        return port == 0 ? fallback : port;
    }

    Hints hints() {
        return Hints.builder()
                .provider(provider)
                .domainName(domain)
                .fabricName(fabric)
                .endpointType(endpointType == null ? null : Symbols.parse(EndpointType.class, endpointType))
                .caps(memory.caps(tagged() ? Capability.TAGGED : Capability.MSG))
                .maxMessageSize(Sizes.parse(size).required())
                .threading(Threading.DOMAIN)
                .build();
    }

    /** Returns the command of a client for this server, which has chosen an entry. */
    List<String> clientCommand(Info info, String host, int port) {
        List<String> words =
                new ArrayList<>(List.of("fi_pingpong", "--warmup", "-m", mode, "-I", iterations, "--timeout", timeout));
        words.addAll(List.of("-p", info.provider(), "-f", info.fabricName(), "-d", info.domainName()));
        words.addAll(List.of("-e", info.endpointType().symbol(), "-P", Integer.toString(port), host));
        words.addAll(size == null ? List.of() : List.of("-S", size));
        words.addAll(checked ? List.of("-c") : List.of());
        words.addAll(memory.words());
        words.addAll(ipv6 ? List.of("-6") : List.of());
        words.addAll(verbose ? List.of("-v") : List.of());
        return words;
    }
}
