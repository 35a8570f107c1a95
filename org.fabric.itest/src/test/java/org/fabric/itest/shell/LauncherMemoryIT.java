package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The launcher fits direct memory, and so the buffers, to the host or its container. It runs in a mount namespace with
 * made-up control groups, and starts a {@code java} that only prints its arguments.
 */
class LauncherMemoryIT {
    private static final String SCRIPT = "mount --bind groups /sys/fs/cgroup && mount --bind meminfo /proc/meminfo"
            + " && mount --bind cgroup /proc/$$/cgroup && . \"$0\" && launch fabric.jar deploy";

    @RegisterExtension
    final Terminal terminal = new Terminal();

    @BeforeEach
    void makeHost() throws IOException {
        write("meminfo", "MemTotal:        8388608 kB");
        assertThat(write("bin/java", "#!/bin/sh\necho \"$@\"").toFile().setExecutable(true))
                .isTrue();
        terminal.environment.put("JAVA_HOME", terminal.directory.toString());
        terminal.launcher = List.of(
                Rig.program("unshare").toString(),
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                SCRIPT,
                Rig.root().resolve("runbundles/src/dist/lib/launch.sh").toString());
    }

    @ParameterizedTest
    @CsvSource({
        "0::/, memory.max, max, 4096m",
        "0::/, memory.max, 536870912, 256m",
        "0::/slice/service, slice/memory.max, 536870912, 256m",
        "0::/slice/service, other/memory.max, 536870912, 4096m",
        "4:memory:/docker/1, memory/memory.limit_in_bytes, 536870912, 256m",
        "4:memory:/, memory/memory.limit_in_bytes, 9223372036854771712, 4096m"
    })
    void directMemoryIsHalfOfWhatTheProcessMayUse(String membership, String file, String limit, String expected)
            throws Exception {
        write("cgroup", "5:cpu:/other\n" + membership);
        write("groups/" + file, limit);

        assertThat(terminal.run("").clean()).contains(" -XX:MaxDirectMemorySize=" + expected + " ");
    }

    @Test
    void theUsersOwnLimitStands() throws Exception {
        write("cgroup", "0::/");
        write("groups/memory.max", "max");
        terminal.environment.put("JDK_JAVA_OPTIONS", "-XX:MaxDirectMemorySize=7g");

        assertThat(terminal.run("").clean()).contains("MaxRAMPercentage").doesNotContain("MaxDirectMemorySize");
    }

    private Path write(String name, String text) throws IOException {
        Path file = terminal.directory.resolve(name);
        Files.createDirectories(file.getParent());
        return Files.writeString(file, text + "\n");
    }
}
