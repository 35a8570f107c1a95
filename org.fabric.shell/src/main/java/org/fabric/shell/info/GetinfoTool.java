package org.fabric.shell.info;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Capability;
import org.fabric.api.DomainCapability;
import org.fabric.api.ErrorCode;
import org.fabric.api.Explanation;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Explanation.Match;
import org.fabric.api.Explanation.Rejection;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.RegistrationMode;
import org.fabric.api.Symbols;
import org.fabric.shell.tool.Tool;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code getinfo}: the registry's explanation of one query. */
@Command(
        name = "getinfo",
        description = "Ranks the offers as an application would get them, and says why each has its place or has none.",
        footer = Filters.SET_SYNTAX)
public final class GetinfoTool extends Tool {
    private static final String NONE = "-";

    private final FabricRegistry registry;

    @Mixin
    Filters filters = new Filters();

    @Option(names = "--prefer", paramLabel = "SET", description = "Capabilities that rank an entry higher.")
    List<String> preferred = new ArrayList<>();

    @Option(names = "--domain-caps", paramLabel = "SET", description = "Domain capabilities that an entry must have.")
    List<String> domainCaps = new ArrayList<>();

    @Option(
            names = "--mr-mode",
            paramLabel = "SET",
            description = "Registration modes that an entry may require (default: those that the API hides).")
    @Nullable
    String registrationModes;

    @Option(names = "--json", description = "Print a JSON object of matches, rejections and absences.")
    boolean json;

    public GetinfoTool(FabricRegistry registry) {
        this.registry = registry;
    }

    @Override
    protected int run(PrintStream out, PrintStream err) {
        Hints.Builder hints = filters.toHints()
                .preferredCaps(Symbols.parseSet(Capability.class, String.join(",", preferred)))
                .domainCaps(Symbols.parseSet(DomainCapability.class, String.join(",", domainCaps)));
        if (registrationModes != null) {
            hints.registrationModes(Symbols.parseSet(RegistrationMode.class, registrationModes));
        }
        Explanation explanation = registry.explain(hints.build());
        if (json) {
            out.println(Fields.json(fields(explanation)));
        } else {
            Table.print(out, rows(explanation));
        }
        return explanation.matches().isEmpty() ? ErrorCode.NO_DATA.code() : 0;
    }

    private Fields fields(Explanation explanation) {
        Entries entries = new Entries(registry.providers());
        return new Fields()
                .add(
                        "matches",
                        explanation.matches().stream()
                                .map(match -> fields(match, entries))
                                .toList())
                .add(
                        "rejections",
                        explanation.rejections().stream()
                                .map(rejection -> fields(rejection, entries))
                                .toList())
                .add(
                        "absences",
                        explanation.absences().stream().map(GetinfoTool::fields).toList());
    }

    private static Fields fields(Match match, Entries entries) {
        return new Fields()
                .add("rank", match.rank())
                .add("provider", match.info().provider())
                .add("decided_by", match.decidedBy())
                .add("info", entries.details(match.info()));
    }

    private static Fields fields(Rejection rejection, Entries entries) {
        return new Fields()
                .add("provider", rejection.offer().provider())
                .add("field", rejection.field())
                .add("wanted", rejection.wanted())
                .add("offered", rejection.offered())
                .add("info", entries.details(rejection.offer()));
    }

    private static Fields fields(Absence absence) {
        return new Fields()
                .add("provider", absence.provider())
                .add("kind", absence.kind().name())
                .add("reason", absence.reason());
    }

    private static List<List<String>> rows(Explanation explanation) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("rank", "provider", "fabric", "domain", "type", "why"));
        for (Match match : explanation.matches()) {
            rows.add(row(Integer.toString(match.rank()), match.info(), match.decidedBy()));
        }
        for (Rejection rejection : explanation.rejections()) {
            String why =
                    "%s: wanted %s, offered %s".formatted(rejection.field(), rejection.wanted(), rejection.offered());
            rows.add(row(NONE, rejection.offer(), why));
        }
        for (Absence absence : explanation.absences()) {
            rows.add(List.of(NONE, absence.provider(), NONE, NONE, NONE, absence.reason()));
        }
        return rows;
    }

    private static List<String> row(String rank, Info info, String why) {
        return List.of(
                rank,
                info.provider(),
                info.fabricName(),
                info.domainName(),
                info.endpointType().symbol(),
                why);
    }
}
