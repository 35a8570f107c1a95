package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.ErrorCode;
import org.fabric.cuda.CudaRuntime;
import org.fabric.itest.faults.Script;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A driver that is missing or broken gives a reason that says what is wrong, and is not loaded before it is needed. */
class BrokenDriverIT {
    @RegisterExtension
    final Workbench bench = new Workbench();

    @RegisterExtension
    final Children children = new Children();

    @ParameterizedTest
    @CsvSource({
        "CUDA_SIM_DEVICES, 0, cuInit failed: CUDA_ERROR_NO_DEVICE (100)",
        "CUDA_SIM_STUB, 1, cuInit failed: CUDA_ERROR_STUB_LIBRARY (34)",
        "CUDA_SIM_FAIL, cuInit=803, cuInit failed: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH (803)"
    })
    void aDriverThatDoesNotStart(String variable, String value, String reason) throws Exception {
        expect(reason, CudaSim.on(children.running(Script.Runner.class)).environment(variable, value));
    }

    /** It also shows that NVIDIA's library has every function that we need, by the name that we use. */
    @Test
    void nvidiasOwnStub() throws Exception {
        Files.createSymbolicLink(library(), Toolkit.file("lib/stubs/libcuda.so"));
        expect("is the toolkit's stub", withLibrary());
    }

    @Test
    void aFileThatIsNoLibrary() throws Exception {
        Files.createFile(library());
        expect("cannot load NVIDIA's driver: " + library(), withLibrary());
    }

    @Test
    void aDriverThatIsTooOld() throws Exception {
        bench.run(Command.of(Rig.program("cc"), "-shared", "-xc", "/dev/null", "-o", library()));
        expect("has no cuInit; the driver must be of CUDA 11.4 or later", withLibrary());
    }

    private Path library() {
        return bench.file(ForeignLibrary.SONAME);
    }

    private ChildJvm.Builder withLibrary() {
        return children.running(Script.Runner.class)
                .environment("LD_LIBRARY_PATH", library().getParent());
    }

    private static void expect(String reason, ChildJvm.Builder child) throws Exception {
        Script script = () -> {
            DeviceRuntime runtime = new CudaRuntime();
            assertThat(Path.of("/proc/self/maps")).content().doesNotContain("libcuda");
            RuntimeOnGpu.assertFails(ErrorCode.NO_DEVICE, reason, runtime::devices);
            assertThatThrownBy(() -> runtime.allocate(0, 1)).hasMessageContaining(reason);
        };
        assertThat(script.start(child).awaitExit()).isZero();
    }
}
