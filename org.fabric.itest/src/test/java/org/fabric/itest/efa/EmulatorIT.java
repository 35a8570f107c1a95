package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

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
        network.requireLibfabric();
        String output = network.run(Network.rig("check"), Rig.libfabricPrefix().toString());
        assertThat(output.lines())
                .contains("PASS selftest", "PASS two_hosts")
                .allMatch(line -> line.startsWith("PASS"));
    }
}
