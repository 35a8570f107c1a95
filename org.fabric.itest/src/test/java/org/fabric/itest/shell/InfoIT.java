package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.fabric.itest.shell.Terminal.Result;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InfoIT {
    private static final Pattern SETTING = Pattern.compile("(?m)^# (FI_\\w+): ");
    private static final Pattern DECLARATION = Pattern.compile("Setting\\.\\w+\\(\\s*\"(FI_\\w+)\",");

    @RegisterExtension
    final Terminal terminal = new Terminal();

    @Test
    void commaAndBarAgreeAtTheCommandLineAndInGogo() throws Exception {
        String entry = terminal.run("fi_info -p shm -v -c FI_MSG,FI_TAGGED").clean();
        assertThat(entry).contains("\n    caps: [ FI_MSG, FI_TAGGED, ");
        assertThat(terminal.run("fi_info -p shm -v -c FI_MSG|FI_TAGGED").clean())
                .isEqualTo(entry);

        String session = terminal.gogo(
                        "fi_info -p shm -v -c FI_MSG,FI_TAGGED", "fi_info -p shm -v -c 'FI_MSG|FI_TAGGED'")
                .clean();
        assertThat(session).contains("g! " + entry + "g! " + entry + "g! ");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '#', textBlock = """
            fi_info -m FI_PEER                       # 22  # FI_PEER is a capability, not a mode
            getinfo --prefer FI_TAGED                # 22  # did you mean FI_TAGGED?
            fi_info -n fi_sockaddr_in://1.2.3.999:1  # 22  # cannot parse the address
            fi_info --frobnicate                     # 1   # --frobnicate
            fi_inof                                  # 127 # did you mean fi_info?
            """)
    void badInputGetsOneLine(String line, int status, String cause) throws Exception {
        Result result = terminal.run(line);
        result.assertOneLine(status, cause);
        assertThat(result.out()).isEmpty();
    }

    @Test
    void badSettingGetsOneLine() throws Exception {
        terminal.environment.put("FI_UNEXPECTED_LIMIT", "loud");
        terminal.run("fi_pingpong -p shm --pair").assertOneLine(22, "FI_UNEXPECTED_LIMIT='loud'");
    }

    @Test
    void logLevelThatLibfabricAcceptsIsOnlyAWarning() throws Exception {
        terminal.environment.put("FI_LOG_LEVEL", "error");
        terminal.run("fi_info -p shm").assertOneLine(0, "FI_LOG_LEVEL='error' is taken as warn");
    }

    @Test
    void everySettingIsListedOnce() throws Exception {
        List<String> listed = SETTING.matcher(terminal.run("fi_info -e").clean())
                .results()
                .map(line -> line.group(1))
                .toList();
        assertThat(listed).doesNotHaveDuplicates().contains("FI_LOG_LEVEL", "FI_JMX", "FI_SHM_RANKING");
        assertThat(listed).containsAll(declaredInSource());
        assertThat(declaredInSource()).doesNotHaveDuplicates().contains("FI_LINGER_MS");
    }

    /** A provider that reads a setting can forget to declare it to the registry. */
    private static List<String> declaredInSource() throws IOException {
        try (Stream<Path> files = Files.walk(Rig.root())) {
            return files.filter(file ->
                            Rig.root().relativize(file).toString().matches("org\\.fabric\\.[^/]+/src/main/.*\\.java"))
                    .flatMap(file -> DECLARATION.matcher(Terminal.read(file)).results())
                    .map(declaration -> declaration.group(1))
                    .filter(name -> !name.equals("FI_LAUNCHER")) // Only other frameworks have it.
                    .toList();
        }
    }

    @Test
    void theLauncherTellsItsVersion() throws Exception {
        assertThat(terminal.run("--version").out()).startsWith("fi_info: 1.");
    }

    @Test
    void misspeltProviderGetsTheNearest() throws Exception {
        Result result = terminal.run("fi_info -p smh");
        assertThat(result.status()).isEqualTo(61);
        assertThat(result.out()).isEmpty();
        assertThat(result.err()).containsPattern("smh: .*did you mean shm");
    }

    @Test
    void providerSettingFilters() throws Exception {
        terminal.environment.put("FI_PROVIDER", "SHM");
        assertThat(terminal.run("fi_info").clean()).startsWith("provider: shm\n");

        terminal.environment.put("FI_PROVIDER", "^shm");
        Result result = terminal.run("getinfo -p shm");
        assertThat(result.status()).isEqualTo(61);
        assertThat(result.out()).containsPattern("shm .*FI_PROVIDER");
    }

    @Test
    void jsonParses() throws Exception {
        String jq = Rig.program("jq").toString();
        Files.writeString(
                terminal.directory.resolve("info"),
                terminal.run("fi_info -p shm --json").clean());
        Files.writeString(
                terminal.directory.resolve("ranks"),
                terminal.run("getinfo -p shm --json").clean());
        terminal.launcher = List.of(jq, "-r");
        assertThat(terminal.run(".[0].fi_fabric_attr.prov_name info").clean()).isEqualTo("shm\n");
        assertThat(terminal.run(".matches[0].rank ranks").clean()).isEqualTo("1\n");
    }

    @Test
    void failureLeavesGogoUsableAndSetsTheStatus() throws Exception {
        Result result =
                terminal.gogo("fi_info -m FI_PEER || echo refused with $status", "fi_strerror 0411 && echo done");
        result.assertOneLine(0, "not a mode");
        assertThat(result.out()).contains("refused with 22\n", "Truncation error\ndone\n");
    }

    @Test
    void logsGoToStandardError() throws Exception {
        terminal.environment.put("FI_LOG_LEVEL", "Info");
        Result result = terminal.run("fi_strerror 265");
        assertThat(result.out()).isEqualTo("Truncation error\n");
        assertThat(result.err())
                .contains("INFO", "on Java " + Runtime.version())
                .doesNotContain("DEBUG");
    }
}
