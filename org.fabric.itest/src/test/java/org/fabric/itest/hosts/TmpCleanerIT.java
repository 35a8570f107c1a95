package org.fabric.itest.hosts;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.itest.faults.Script;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.Children;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The files of a shm endpoint's name, under those who clean /tmp. */
class TmpCleanerIT {
    private static final Hints SHM = Hints.builder().provider("shm").build();

    @RegisterExtension
    final Children children = new Children();

    @Test
    void liveNameNeverLooksOldAndComesBackIfItIsRemoved(@TempDir Path temporary) throws Exception {
        String names = temporary.resolve("names").toString();
        Host.run(children.running(Script.Runner.class).property("FI_SHM_DIR", names), () -> {
            FabricRegistry registry = FabricRegistry.load();
            Hints named = SHM.toBuilder().sourceNode("server").build();
            try (AsyncEndpoint server = registry.openAsyncEndpoint(named)) {
                for (String removal : new String[] {"rm $0/*.card", "rm $0/*.sock", "rm -r $0"}) {
                    shell(removal, names);
                    reach(registry, server);
                    shell(removal, names);
                    assertThatThrownBy(() -> registry.openAsyncEndpoint(named)).hasMessageContaining("in use");
                    reach(registry, server);
                }
                shell("find $0 -mindepth 1 \\( ! -newerat tomorrow -o ! -newermt tomorrow \\) -delete", names);
                assertThat(Path.of(names).toFile().list()).hasSize(2);
            }
            assertThat(Path.of(names)).isEmptyDirectory();
        });
    }

    private static void reach(FabricRegistry registry, AsyncEndpoint server) throws Exception {
        try (AsyncEndpoint client = registry.openAsyncEndpoint(SHM)) {
            client.send(client.peers().insert(server.address()), 1, new byte[] {7})
                    .get(20, SECONDS);
            assertThat(server.receive(1, 1).get(20, SECONDS).bytes()).containsExactly(7);
        }
    }

    private static void shell(String script, String directory) throws Exception {
        assertThat(Command.of("sh", "-c", script, directory).succeeds()).isTrue();
    }
}
