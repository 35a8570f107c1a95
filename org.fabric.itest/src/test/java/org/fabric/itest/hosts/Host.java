package org.fabric.itest.hosts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.net.NetworkInterface;
import org.fabric.itest.faults.Script;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;

/** A host for a test to furnish: a child with network, mount and host-name namespaces of its own. */
final class Host {
    private Host() {}

    static ChildJvm.Builder builder(Children children) throws IOException, InterruptedException {
        Command.isolated();
        return children.running(Script.Runner.class)
                .options("-XX:TieredStopAtLevel=1")
                .environment("FI_TCP_IFACE", "")
                .prefix("unshare", "--map-root-user", "--net", "--mount", "--uts");
    }

    /** Runs a script to its end, and fails if it throws. */
    static void run(ChildJvm.Builder builder, Script script) throws IOException, InterruptedException {
        ChildJvm child = script.start(builder);
        assertThat(child.awaitExit()).as(child.output()).isZero();
    }

    /** Adds a running device with these addresses and no others. The far end of its cable is named with a {@code _}. */
    static void plug(String device, String... addresses) throws IOException, InterruptedException {
        ip("link add " + device + " type veth peer name _" + device);
        for (String end : new String[] {device, "_" + device}) {
            ip("link set " + end + " addrgenmode none", "link set " + end + " up");
        }
        for (String address : addresses) {
            ip("address add " + address + " dev " + device + (address.contains(":") ? " nodad" : ""));
        }
        awaitCarrier(device, true);
    }

    static void awaitCarrier(String device, boolean present) throws IOException, InterruptedException {
        while (NetworkInterface.getByName(device) != null
                && NetworkInterface.getByName(device).isUp() != present) {
            Thread.sleep(5);
        }
    }

    static void ip(String... commands) throws IOException, InterruptedException {
        Process ip = new ProcessBuilder("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin ip -batch -")
                .redirectErrorStream(true)
                .start();
        try (OutputStream input = ip.getOutputStream()) {
            input.write((String.join("\n", commands) + "\n").getBytes(UTF_8));
        }
        String output = new String(ip.getInputStream().readAllBytes(), UTF_8);
        assertThat(ip.waitFor())
                .as("%s: %s", String.join("; ", commands), output)
                .isZero();
    }
}
