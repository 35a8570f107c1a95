package org.fabric.itest.nio;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Two programs with the flag, and a small {@code /dev/shm} of their own, as in a container. */
@Timeout(120)
class SharedMemoryIT {
    private static final long WINDOW = 4 << 20;

    @RegisterExtension
    final Children children = new Children();

    @TempDir
    Path folder;

    private Process holder;
    private ChildJvm server;
    private ChildJvm client;
    private String address;

    @BeforeEach
    void startBoth() throws Exception {
        List.of("unshare", "nsenter").forEach(Rig::program);
        String script = "mount -t tmpfs -o size=64m tmpfs /dev/shm && echo && exec cat";
        holder = new ProcessBuilder("unshare", "--mount", "sh", "-c", script).start();
        Rig.require(holder.getInputStream().read() == '\n', "the right to make mount namespaces");
        server = start();
        client = start();
        address = "127.0.0.1 " + server.ask("listen 127.0.0.1");
    }

    @AfterEach
    void unmount() {
        if (holder != null) {
            holder.destroy();
        }
    }

    @Test
    void stalledReadersLeaveAnotherConnectionItsWholeWindow() throws Exception {
        int stalled = 32;
        open(stalled);
        assertThat(fill(client)).isEqualTo(stalled * WINDOW);
        open(1);
        assertThat(fill(client)).isEqualTo(WINDOW);
        assertThat(server.ask("send " + WINDOW)).isEqualTo("sent");
        assertThat(client.ask("receive " + WINDOW)).isEqualTo(Long.toString(WINDOW));
    }

    @Test
    void linksPutNothingInDevShm() throws Exception {
        open(1);
        assertThat(fill(client) + fill(server)).isEqualTo(2 * WINDOW);
        File devShm = new File("/proc/" + holder.pid() + "/root/dev/shm");
        assertThat(devShm).isEmptyDirectory();
        assertThat(devShm.getUsableSpace()).isEqualTo(64 << 20);
    }

    private ChildJvm start() throws Exception {
        return children.running(Program.class)
                .prefix("nsenter", "--mount=/proc/" + holder.pid() + "/ns/mnt")
                .classPath(Agent.bareClassPath())
                .options(Agent.FLAG)
                .property("FI_SHM_DIR", folder.resolve("shm"))
                .start();
    }

    private void open(int count) throws Exception {
        client.send("connect " + count + " " + address);
        server.ask("accept " + count);
        client.receive();
        client.ask("await shm");
        server.ask("await shm");
    }

    private static long fill(ChildJvm program) throws Exception {
        return Long.parseLong(program.ask("fill"));
    }
}
