package org.fabric.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * In C, a comma in place of a bar once moved shm's domain capabilities into its mode field. Here that cannot compile.
 */
class TypedSetsTest {
    @TempDir
    Path directory;

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            info.modes(EnumSet.of(Mode.CONTEXT, %s)); Mode.CONTEXT2; Capability.PEER
            info.modes(EnumSet.of(%s));               Mode.CONTEXT;  DomainCapability.AV_USER_ID
            hints.modes(Set.of(%s));                  Mode.CONTEXT;  Capability.PEER
            hints.caps(EnumSet.of(%s));               Capability.HMEM; RegistrationMode.HMEM
            info.domainCaps(EnumSet.of(%s));          DomainCapability.PEER; Capability.PEER
            info.modes(%s);                           Set.of();      Capability.PEER.bit()
            """)
    void onlyTheRightKindCompiles(String statement, String right, String wrong) throws Exception {
        assertThat(errors(statement.formatted(right))).isEmpty();
        assertThat(errors(statement.formatted(wrong)))
                .singleElement()
                .isIn(
                        "compiler.err.prob.found.req",
                        "compiler.err.cant.apply.symbol",
                        "compiler.err.cant.apply.symbols");
    }

    private List<String> errors(String statement) throws Exception {
        Path source = Files.writeString(directory.resolve("Use.java"), """
                import java.util.*;
                import org.fabric.api.*;
                class Use { void use(Info.Builder info, Hints.Builder hints) { %s; } }
                """.formatted(statement));
        Path api = Path.of(
                Info.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        var compiler = ToolProvider.getSystemJavaCompiler();
        var diagnostics = new DiagnosticCollector<JavaFileObject>();
        try (var files = compiler.getStandardFileManager(null, null, null)) {
            List<String> options = List.of("-proc:none", "-classpath", api.toString(), "-d", directory.toString());
            compiler.getTask(null, files, diagnostics, options, null, files.getJavaFileObjects(source))
                    .call();
        }
        return diagnostics.getDiagnostics().stream()
                .filter(each -> each.getKind() == Diagnostic.Kind.ERROR)
                .map(Diagnostic::getCode)
                .toList();
    }
}
