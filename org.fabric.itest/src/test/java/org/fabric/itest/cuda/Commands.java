package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs the distribution's commands, each provider on its own path, with the driver that this JVM has. */
final class Commands extends Workbench {
    static Command fabric(String line) {
        return Command.of(Rig.root().resolve("fabric")).with((Object[]) line.split(" "));
    }

    /** Requires a table of {@code fi_pingpong} with its default sizes. */
    static void assertAllSizes(String table) {
        assertThat(table.lines().filter(line -> line.matches("\\d.*")).map(line -> line.split(" ", 2)[0]))
                .as(table)
                .isEqualTo(List.of("64", "256", "1k", "4k", "64k", "1m"));
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException, InterruptedException {
        super.beforeEach(context);
        set("FI_SHM_DIR", file("shm")).set("EFA_SIM_DIR", file("network")).set("FI_TCP_IFACE", "lo");
        set("FI_TCP_ENABLE_SHM_TRANSFER", 0).set("FI_EFA_ENABLE_SHM_TRANSFER", 0);
    }

    /** Runs a command that must fail, and returns its output. */
    String fail(Command command) throws IOException, InterruptedException {
        return run(Command.of("sh", "-c", "! \"$@\"", "sh", command));
    }
}
