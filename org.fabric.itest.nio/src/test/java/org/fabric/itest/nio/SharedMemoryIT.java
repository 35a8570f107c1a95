package org.fabric.itest.nio;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Programs with the flag and a {@code /dev/shm} of their own, which is small, fills up, or sees them killed. */
@Timeout(120)
class SharedMemoryIT {
    private static final int MIB = 1 << 20;

    @RegisterExtension
    final Children children = new Children();

    @TempDir
    Path folder;

    private Process holder;
    private File memory;
    private ChildJvm server;
    private ChildJvm client;
    private String address;

    @AfterEach
    void unmount() {
        if (holder != null) {
            holder.destroy();
        }
    }

    @Test
    void smallOneCostsOneLine() throws Exception {
        mount(4);
        ChildJvm program = start();
        assertThat(program.ask("http")).isEqualTo("8388608");
        assertThat(program.output().lines()).singleElement().asString().contains("Sockets stay on TCP", "4 MiB");
    }

    @Test
    void fullOneSlowsItsLinksAndKeepsNewConnectionsOnTcp() throws Exception {
        startBoth(32);
        open("shm");
        Path filler = memory.toPath().resolve("filler");
        Files.write(filler, new byte[(int) memory.getUsableSpace()]);
        client.send("send 100000");
        assertThat(server.ask("receive 100000")).isEqualTo("100000");
        client.expect("sent");

        // Nobody reads, so only the room that comes back can end this write.
        client.send("send 3000000");
        Thread.sleep(300);
        Files.delete(filler);
        client.expect("sent");
        assertThat(server.ask("receive 3000000")).isEqualTo("3000000");

        Files.write(filler, new byte[20 * MIB]);
        open("tcp");
        client.send("send-and-close 3000000");
        assertThat(server.ask("receive")).isEqualTo("3000000 end");
        client.expect("sent");
        assertThat(folder.resolve("report")).content().contains("tcp.sent=3000000", "/dev/shm has room for");
    }

    @Test
    void stalledReadersLeaveRoomForOthers() throws Exception {
        startBoth(32);
        client.send("connect 20 " + address);
        server.ask("accept 20");
        client.receive();
        client.ask("await shm");
        assertThat(Long.parseLong(client.ask("fill"))).isBetween(12L * MIB, 20L * MIB);
        assertThat(server.ask("send 100000")).isEqualTo("sent");
        assertThat(client.ask("receive 100000")).isEqualTo("100000");
    }

    @Test
    void survivorFreesWhatAKilledPeerHeld() throws Exception {
        startBoth(32);
        open("shm");
        client.ask("send 3000000");
        server.ask("send 3000000");

        // The server makes a link to which the paused client cannot attach.
        client.ask("connect 1 " + address);
        Thread.sleep(200);
        client.pause();
        server.ask("accept 1");
        await(() -> !names().isEmpty());
        server.kill();
        client.resume();
        client.ask("close");
        await(() -> names().isEmpty() && used() <= 256 << 10);
        client.kill();
        await(() -> used() == 0);
    }

    private void mount(int mebibytes) throws Exception {
        List.of("unshare", "nsenter").forEach(Rig::program);
        String script = "mount -t tmpfs -o size=" + mebibytes + "m tmpfs /dev/shm && echo && exec cat";
        holder = new ProcessBuilder("unshare", "--mount", "sh", "-c", script).start();
        Rig.require(holder.getInputStream().read() == '\n', "the right to make mount namespaces");
        memory = new File("/proc/" + holder.pid() + "/root/dev/shm");
    }

    private ChildJvm start() throws Exception {
        return children.running(Program.class)
                .prefix("nsenter", "--mount=/proc/" + holder.pid() + "/ns/mnt")
                .classPath(Agent.bareClassPath())
                .options(Agent.reportingTo(folder.resolve("report")))
                .property("FI_SHM_DIR", folder.resolve("shm"))
                .start();
    }

    private void startBoth(int mebibytes) throws Exception {
        mount(mebibytes);
        server = start();
        client = start();
        address = "127.0.0.1 " + server.ask("listen 127.0.0.1");
    }

    private void open(String path) throws Exception {
        client.ask("connect 1 " + address);
        server.ask("accept 1");
        await(() -> client.ask("path").equals(path) && server.ask("path").equals(path));
    }

    private long used() {
        return memory.getTotalSpace() - memory.getUsableSpace();
    }

    private List<String> names() {
        List<String> names = new ArrayList<>();
        for (File directory : memory.listFiles()) {
            names.addAll(List.of(directory.list()));
        }
        return names;
    }

    private static void await(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(10);
        }
    }
}
