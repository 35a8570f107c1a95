package org.fabric.shell.info;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Mode;
import org.fabric.api.Symbolic;
import org.fabric.api.Symbols;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that {@code fi_info} and {@code getinfo} both turn into hints. */
final class Filters {
    static final String SET_SYNTAX =
            "%nJoin the names in a set with , or | (inside Gogo, a bare | is a pipe). Letter case and FI_ are optional.";

    private static final Pattern UNSPECIFIED = Pattern.compile("(?i)(FI_)?(EP_|FORMAT_)?UNSPEC");

    @Option(
            names = {"-p", "--provider"},
            paramLabel = "NAMES",
            description = "Only these providers or, after ^, all others.")
    @Nullable
    String provider;

    @Option(
            names = {"-c", "--caps"},
            paramLabel = "SET",
            description = "Capabilities that an entry must have: FI_MSG,FI_RMA")
    List<String> caps = new ArrayList<>();

    @Option(
            names = {"-m", "--mode"},
            paramLabel = "SET",
            description = "Modes that an entry may require (default: all).")
    @Nullable
    String modes;

    @Option(
            names = {"-t", "--ep_type"},
            paramLabel = "TYPE",
            description = "FI_EP_RDM, FI_EP_MSG or FI_EP_DGRAM.")
    @Nullable
    String endpointType;

    @Option(
            names = {"-a", "--addr_format"},
            paramLabel = "FORMAT",
            description = "FI_ADDR_STR, FI_SOCKADDR_IN, ...")
    @Nullable
    String addressFormat;

    @Option(
            names = {"-d", "--domain"},
            paramLabel = "NAME",
            description = "The name of the domain.")
    @Nullable
    String domain;

    @Option(
            names = {"-f", "--fabric"},
            paramLabel = "NAME",
            description = "The name of the fabric.")
    @Nullable
    String fabric;

    @Option(
            names = {"-s", "--src_addr"},
            paramLabel = "ADDRESS",
            description = "The local host or name, or a whole address: fi_shm://a")
    @Nullable
    String source;

    @Option(
            names = {"-n", "--node"},
            paramLabel = "ADDRESS",
            description = "The peer's host or name, or its whole address.")
    @Nullable
    String destination;

    @Option(
            names = {"-P", "--port"},
            paramLabel = "PORT",
            description = "The peer's port or, with only -s, the local one.")
    @Nullable
    String port;

    Hints.Builder toHints() {
        Hints.Builder hints = Hints.builder()
                .provider(provider)
                .domainName(domain)
                .fabricName(fabric)
                .caps(Symbols.parseSet(Capability.class, String.join(",", caps)))
                .endpointType(constant(EndpointType.class, endpointType))
                .addressFormat(constant(AddressFormat.class, addressFormat))
                .source(address(source))
                .sourceNode(node(source))
                .destination(address(destination))
                .destinationNode(node(destination));
        if (modes != null) {
            hints.modes(Symbols.parseSet(Mode.class, modes));
        }
        return source != null && destination == null ? hints.sourceService(port) : hints.destinationService(port);
    }

    private static <E extends Enum<E> & Symbolic> @Nullable E constant(Class<E> type, @Nullable String text) {
        return text == null || UNSPECIFIED.matcher(text).matches() ? null : Symbols.parse(type, text);
    }

    private static @Nullable Address address(@Nullable String text) {
        return text != null && text.contains("://") ? Address.parse(text) : null;
    }

    private static @Nullable String node(@Nullable String text) {
        return address(text) == null ? text : null;
    }
}
