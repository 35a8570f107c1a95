package org.fabric.itest.cuda;

import static java.util.concurrent.TimeUnit.HOURS;

import java.util.ArrayList;
import java.util.List;
import org.fabric.itest.faults.ChildSuite;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The conformance suite with device buffers on shm and tcp, on the emulated driver. efa and verbs have their own runs. */
@Timeout(value = 2, unit = HOURS)
public class DeviceSuitesIT {
    private static final boolean SOAK = Boolean.getBoolean("fabric.soak");

    /** The classes in which the kind of memory can matter. */
    private static final List<String> TRANSFERS = List.of(
            "DeviceMemoryIT",
            "DeviceFaultsOnEmulator",
            "conformance.MessageIT",
            "conformance.TruncationIT",
            "conformance.MultiReceiveIT",
            "conformance.ScatterGatherIT",
            "conformance.RmaIT",
            "conformance.AtomicIT",
            "conformance.ProtectionIT",
            "conformance.CloseIT",
            "conformance.BufferIT",
            "conformance.CompletionLevelIT",
            "conformance.OrderingIT",
            "conformance.PeekIT",
            "conformance.DatagramIT",
            "conformance.CoverageIT");

    @RegisterExtension
    final Children children = new Children();

    @Test
    void conformance() throws Exception {
        ChildJvm.Builder child = children.running(Script.Runner.class).property("FI_PROVIDER", "shm,tcp");
        ChildSuite.run(withDevices(child), selectors("IpcOn*"));
    }

    /** Puts a child on the emulated driver, and has its conformance tests use device buffers. */
    public static ChildJvm.Builder withDevices(ChildJvm.Builder child) {
        CudaSim.on(child).environment("CUDA_SIM_PEERMEM", 1).property("fabric.device", true);
        return SOAK ? child : child.property("fabric.scale", 0.1).property("fabric.brief", true);
    }

    /** Returns the tests to run with device buffers, and some more. */
    public static List<String> selectors(String... more) {
        List<String> all = new ArrayList<>(SOAK ? List.of("conformance.*IT", "DeviceFaultsOnEmulator") : TRANSFERS);
        all.addAll(List.of(more));
        return all;
    }
}
