package org.fabric.shell.info;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.shell.tool.Tool;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code fi_stat}: the endpoints that are open in this framework. */
@Command(
        name = "fi_stat",
        description = "Lists the endpoints that are open in this framework, with their counters.",
        footer = "%nAnother JVM shows its own over JMX, as the MBean org.fabric:type=Endpoints.")
public final class StatTool extends Tool {
    private static final String NONE = "-";
    private static final List<Column> COLUMNS = List.of(
            new Column("sent", "sent.messages"),
            new Column("bytes", "sent.bytes"),
            new Column("received", "received.messages"),
            new Column("bytes", "received.bytes"),
            new Column("rma", "rma.operations"),
            new Column("txq", "pending.transmits"),
            new Column("rxq", "pending.receives"),
            new Column("unexpected", "unexpected.messages"),
            new Column("refusals", "refusals"),
            new Column("errors", "errors"),
            new Column("pinned", "domain.pinned_bytes"));

    private final FabricRegistry registry;

    @Option(
            names = {"-p", "--provider"},
            paramLabel = "NAME",
            description = "Only the endpoints of this provider.")
    @Nullable
    String provider;

    @Option(
            names = {"-v", "--verbose"},
            description = "Print every counter, those of each path too.")
    boolean verbose;

    @Option(names = "--json", description = "Print a JSON array, with every counter.")
    boolean json;

    private record Column(String heading, String statistic) {}

    public StatTool(FabricRegistry registry) {
        this.registry = registry;
    }

    @Override
    protected int run(PrintStream out, PrintStream err) {
        List<EndpointSnapshot> endpoints =
                registry.endpoints().stream().filter(this::isWanted).toList();
        if (json) {
            out.println(Fields.json(endpoints.stream().map(StatTool::fields).toList()));
        } else if (endpoints.isEmpty()) {
            err.println("fi_stat: no endpoint" + (provider == null ? "" : " of provider '" + provider + "'")
                    + " is open in this framework");
        } else if (verbose) {
            endpoints.forEach(
                    endpoint -> out.print("---\nendpoint:\n" + fields(endpoint).toText()));
        } else {
            Table.print(out, rows(endpoints));
        }
        return 0;
    }

    /** A layered entry answers to its whole name, and to that of each layer. */
    private boolean isWanted(EndpointSnapshot endpoint) {
        return provider == null
                || (";" + endpoint.info().provider() + ";").contains(";" + provider.toLowerCase(Locale.ROOT) + ";");
    }

    private static Fields fields(EndpointSnapshot endpoint) {
        Fields statistics = new Fields();
        endpoint.statistics().forEach(statistics::add);
        return new Fields()
                .add("provider", endpoint.info().provider())
                .add("fabric", endpoint.info().fabricName())
                .add("domain", endpoint.info().domainName())
                .add("type", endpoint.info().endpointType())
                .add("address", endpoint.address())
                .add("peer", endpoint.peer().orElse(null))
                .add("statistics", statistics);
    }

    private static List<List<String>> rows(List<EndpointSnapshot> endpoints) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(row(Stream.of("provider", "domain", "type"), COLUMNS.stream().map(Column::heading), "address"));
        for (EndpointSnapshot endpoint : endpoints) {
            Info info = endpoint.info();
            rows.add(row(
                    Stream.of(
                            info.provider(),
                            info.domainName(),
                            info.endpointType().name()),
                    COLUMNS.stream()
                            .map(column ->
                                    Objects.toString(endpoint.statistics().get(column.statistic()), NONE)),
                    endpoint.address()
                            + endpoint.peer()
                                    .map(Address::toString)
                                    .map(" to "::concat)
                                    .orElse("")));
        }
        return rows;
    }

    private static List<String> row(Stream<String> entry, Stream<String> numbers, String address) {
        return Stream.concat(Stream.concat(entry, numbers), Stream.of(address)).toList();
    }
}
