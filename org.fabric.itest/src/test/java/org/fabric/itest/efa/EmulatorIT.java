package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The other tests are worth only as much as the emulator. */
class EmulatorIT {
    @RegisterExtension
    final Network network = new Network();

    @Test
    @Timeout(180)
    void passesItsSelfTestAndCarriesTheCLibrary() throws Exception {
        Workbench.requireHeader("rdma/fabric.h", "libfabric-dev");
        Rig.program("fi_pingpong");
        String output = network.run(Command.isolated().with(Network.rig("check"), Rig.libfabricPrefix()));
        assertThat(output.lines())
                .contains("PASS selftest", "PASS two_hosts")
                .allMatch(line -> line.startsWith("PASS"));
    }
}
