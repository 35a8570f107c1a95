package org.fabric.itest.hosts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.support.Entries.REGISTRY;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Hints;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Suite;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Short-lived tcp clients do not use up their host's ports, as they would if each left a socket in TIME_WAIT. */
class EphemeralPortsIT {
    private static final int PORTS = 100;

    @RegisterExtension
    final Children children = new Children();

    @Test
    void moreClientsComeAndGoWithinAMinuteThanThereArePorts() throws Exception {
        Host.run(Host.builder(children).property(Suite.TCP_SHM, false), () -> {
            Host.ip("link set lo up");
            Files.writeString(Path.of("/proc/sys/net/ipv4/ip_local_port_range"), "40000 " + (40_000 + PORTS - 1));
            Hints hints = Hints.builder().provider("tcp").build();
            try (AsyncEndpoint server = REGISTRY.openAsyncEndpoint(hints)) {
                server.serve(request -> request.bytes());
                for (int i = 0; i < 3 * PORTS; i++) {
                    try (AsyncEndpoint client = REGISTRY.openAsyncEndpoint(hints)) {
                        byte[] reply = client.call(
                                        client.peers().insert(server.address()), new byte[1], Duration.ofSeconds(20))
                                .join();
                        assertThat(reply).hasSize(1);
                    }
                }
            }
        });
    }
}
