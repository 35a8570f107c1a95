package org.fabric.itest.verbs;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.util.List;
import org.fabric.itest.cuda.DeviceSuitesIT;
import org.fabric.itest.faults.ChildSuite;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Guest;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** verbs with device memory. Soft-RoCE refuses that, so a shim makes it take it for the tests of the direct way. */
@Timeout(value = 1, unit = HOURS)
class DeviceMemoryOnDevice {
    /** Each way of the bytes, and the failures that this provider's own code handles. */
    private static final List<String> BRIEF = List.of(
            "DeviceRdmaOnEmulator", "DeviceFaultsOnEmulator#sendFails*", "DeviceFaultsOnEmulator#accessThatFails*");

    @RegisterExtension
    final Roce roce = new Roce();

    @RegisterExtension
    final Children children = new Children();

    @Test
    void refusedMemoryGoesThroughTheHost() throws Exception {
        assumeFalse(Scale.isBrief(), "the brief run sees refusals under the shim");
        ChildSuite.run(child(), DeviceSuitesIT.selectors());
    }

    @Test
    void memoryThatTheAdapterTakesMovesInPlace() throws Exception {
        // Under the shim, registered device memory takes the guest's own, which has no room for a heap of 2 GiB.
        ChildSuite.run(
                child().environment("LD_PRELOAD", Guest.program("gpudirect-shim")),
                Scale.isBrief() ? BRIEF : DeviceSuitesIT.selectors("DeviceRdmaOnEmulator", "!DeviceMemoryIT#heap*"));
    }

    private ChildJvm.Builder child() {
        return DeviceSuitesIT.withDevices(children.running(Script.Runner.class));
    }
}
