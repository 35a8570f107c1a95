package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.fabric.itest.faults.ChildSuite;
import org.fabric.itest.faults.Script;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Children;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs this package's tests that need a driver, on the emulated one. */
class CudaIT {
    @RegisterExtension
    final Workbench bench = new Workbench();

    @RegisterExtension
    final Children children = new Children();

    @Test
    void theEmulatorPassesItsSelfTest() throws Exception {
        assertThat(bench.run(Command.of(CudaSim.rig("check"))).lines())
                .contains("PASS the_cpu_faults", "PASS copies_land_late")
                .allMatch(line -> line.startsWith("PASS"));
    }

    @Test
    @Timeout(600)
    void testsPassOnTheEmulator() throws Exception {
        ChildSuite.run(CudaSim.on(children.running(Script.Runner.class)), List.of("cuda.*OnGpu", "cuda.*OnEmulator"));
    }
}
