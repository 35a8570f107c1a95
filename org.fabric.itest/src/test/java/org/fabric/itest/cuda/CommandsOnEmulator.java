package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.cuda.Commands.assertAllSizes;
import static org.fabric.itest.cuda.Commands.fabric;

import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The commands on the emulated EFA device, and with a driver that fails. */
class CommandsOnEmulator {
    @RegisterExtension
    final Commands commands = new Commands();

    @Test
    void checkedPingpongOnEfa() throws Exception {
        Workbench.requireHeader("infiniband/efadv.h", "libibverbs-dev");
        Command host = Command.of(Rig.root().resolve("org.fabric.itest/rigs/efa-sim/on"), "a");
        assertAllSizes(commands.run(host.with(fabric("fi_pingpong -D cuda -c --pair -p efa -e rdm"))));
    }

    /** This also shows that the data of {@code -D} is really on the device. */
    @Test
    void aCopyThatFailsEndsThePingpongWithTheDriversError() throws Exception {
        commands.set("CUDA_SIM_FAIL", "cuMemcpyDtoHAsync=700");
        assertThat(commands.fail(fabric("fi_pingpong -D cuda --pair -p tcp -e msg -S 64")))
                .contains("CUDA_ERROR_ILLEGAL_ADDRESS");
    }

    @Test
    void aBrokenDriverIsTheReasonForNoMatch() throws Exception {
        commands.set("CUDA_SIM_DEVICES", 0);
        assertThat(commands.fail(fabric("fi_info -p shm -c FI_HMEM")))
                .contains("CUDA: cuInit failed: CUDA_ERROR_NO_DEVICE (100)");
    }
}
