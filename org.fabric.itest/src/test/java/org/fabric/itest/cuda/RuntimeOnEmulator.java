package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.itest.cuda.Copies.noise;
import static org.fabric.itest.cuda.Copies.read;
import static org.fabric.itest.cuda.Copies.write;
import static org.fabric.itest.cuda.ForeignLibrary.PIECE;
import static org.fabric.itest.cuda.RuntimeOnGpu.assertFails;

import java.io.FileInputStream;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.DeviceRuntime.CopyStream;
import org.fabric.api.ErrorCode;
import org.fabric.cuda.CudaRuntime;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Parent;
import org.fabric.util.libc.Libc;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The CUDA runtime where it takes injected errors, counts or several devices to see what it does. */
class RuntimeOnEmulator {
    private static final int SIZE = 1000;

    @RegisterExtension
    final Children children = new Children();

    private final CudaRuntime runtime = new CudaRuntime();

    @AfterEach
    void mendTheDriver() {
        CudaSim.fail("");
    }

    @Test
    void listingDevicesMakesNoContextAndIsTriedAgainAfterAFailure() {
        long retained = CudaSim.calls("cuDevicePrimaryCtxRetain");
        CudaSim.fail("cuDeviceGetUuid=12345:0:1");
        assertFails(ErrorCode.NO_DEVICE, "cuDeviceGetUuid failed: error 12345", runtime::devices);
        assertThat(runtime.devices()).hasSize(1);
        assertThat(CudaSim.calls("cuDevicePrimaryCtxRetain")).isEqualTo(retained);
    }

    @ParameterizedTest
    @ValueSource(strings = {"cuMemAlloc", "cuStreamCreateWithPriority", "cuMemsetD8Async", "cuStreamSynchronize"})
    void anAllocationThatFailsLeavesNothingBehind(String function) {
        List<Long> before = List.of(CudaSim.live("allocation"), CudaSim.live("stream"));
        CudaSim.fail(function + "=999:0:1");
        assertFails(
                ErrorCode.IO_ERROR, function + " failed: CUDA_ERROR_UNKNOWN (999)", () -> runtime.allocate(0, SIZE));
        assertThat(List.of(CudaSim.live("allocation"), CudaSim.live("stream"))).isEqualTo(before);
        assertThat(ForeignLibrary.currentContext()).isZero();
    }

    /** The emulator aborts if memory is freed under a copy, so freeing it shows that none is running. */
    @ParameterizedTest
    @ValueSource(strings = {"landing", "cuStreamQuery"})
    void afterAnErrorNoCopyRunsAndTheStreamWorks(String what) {
        long from = runtime.allocate(0, SIZE);
        long lost = runtime.allocate(0, SIZE);
        long to = runtime.allocate(0, SIZE);
        write(runtime, from, noise(SIZE));
        try (CopyStream stream = runtime.openStream(0)) {
            stream.copyOnDevice(lost, from, SIZE);
            assertThat(stream.isIdle()).isFalse();
            CudaSim.fail(what + "=700:0:1");
            assertFails(ErrorCode.IO_ERROR, "CUDA_ERROR_ILLEGAL_ADDRESS (700)", stream::isIdle);
            runtime.free(0, lost);
            stream.copyOnDevice(to, from, SIZE);
            stream.await();
        }
        assertThat(read(runtime, to, SIZE)).isEqualTo(noise(SIZE));
        List.of(from, to).forEach(address -> runtime.free(0, address));
    }

    @Test
    void aDmabufIsTriedThroughPcieAndThenAsItComes() throws Exception {
        long address = runtime.allocate(0, PIECE);
        write(runtime, address, noise(SIZE));
        long tries = CudaSim.calls("cuMemGetHandleForAddressRange");
        int descriptor = runtime.exportDmabuf(0, address, PIECE);
        assertThat(CudaSim.calls("cuMemGetHandleForAddressRange")).isEqualTo(tries + 2);
        try (FileInputStream file = new FileInputStream("/proc/self/fd/" + descriptor)) {
            assertThat(file.readAllBytes()).containsSequence(noise(SIZE));
        }
        Libc.close(descriptor);
        assertFails(ErrorCode.IO_ERROR, "INVALID_VALUE", () -> runtime.exportDmabuf(0, address + 1, SIZE));
        CudaSim.fail("cuDeviceGetAttribute=1");
        assertFails(ErrorCode.NOT_SUPPORTED, "does not support dmabuf", () -> runtime.exportDmabuf(0, address, PIECE));
        runtime.free(0, address);
    }

    @Test
    void uuidsNameADeviceWhateverItsOrdinalAndMemoryWorksAcrossDevices() throws Exception {
        UUID first = runtime.devices().get(0);
        long address = runtime.allocate(0, SIZE);
        write(runtime, address, noise(SIZE));
        byte[] handle = runtime.exportHandle(runtime.allocationAt(address));
        Script reordered = () -> {
            DeviceRuntime other = new CudaRuntime();
            assertThat(other.devices()).hasSize(2).doesNotHaveDuplicates().endsWith(first);
            assertThat(read(other, other.openHandle(0, handle), SIZE)).isEqualTo(noise(SIZE));
            DeviceRuntime.Allocation second = other.allocationAt(other.allocate(1, SIZE));
            assertThat(second.device()).isEqualTo(1);
            Parent.send("exported " + other.exportHandle(second).length);
        };
        ChildJvm child = reordered.start(children.running(Script.Runner.class)
                .environment("CUDA_SIM_DEVICES", 3)
                .environment("CUDA_VISIBLE_DEVICES", "2,0"));
        child.expect("exported 64");
        assertThat(child.awaitExit()).isZero();
        runtime.free(0, address);
    }

    @Test
    void aLackOfDirectMemoryIsAnErrorOfTheCall() throws Exception {
        Script starved = () -> {
            DeviceRuntime other = new CudaRuntime();
            other.devices();
            List<ByteBuffer> hoard = new ArrayList<>();
            for (int size : List.of(1 << 10, 1)) {
                assertThatThrownBy(() -> Stream.generate(() -> ByteBuffer.allocateDirect(size))
                                .forEach(hoard::add))
                        .isInstanceOf(OutOfMemoryError.class);
            }
            assertFails(ErrorCode.NO_MEMORY, "direct memory", () -> other.openStream(0));
            assertThat(hoard).isNotEmpty();
        };
        ChildJvm.Builder child = children.running(Script.Runner.class).options("-XX:MaxDirectMemorySize=1m");
        assertThat(starved.start(child).awaitExit()).isZero();
    }

    @Test
    void stoppingRunsEveryActionWhileTheRuntimeWorksAndThenFailsEveryCall() throws Exception {
        long allocations = CudaSim.live("allocation");
        long address = runtime.allocate(0, SIZE);
        CopyStream stream = runtime.openStream(0);
        List<String> done = new ArrayList<>();
        runtime.onStop(() -> runtime.free(0, 1));
        runtime.onStop(() -> runtime.free(0, address));
        runtime.onStop(() -> runtime.onStop(() -> done.add("late")));

        Method deactivate = CudaRuntime.class.getDeclaredMethod("deactivate");
        deactivate.setAccessible(true);
        deactivate.invoke(runtime);

        assertThat(done).containsExactly("late");
        assertThat(CudaSim.live("allocation")).isEqualTo(allocations);
        assertThat(runtime.name()).isEqualTo("CUDA");
        assertFails(ErrorCode.NO_DEVICE, "stopped", runtime::devices);
        assertFails(ErrorCode.NO_DEVICE, "stopped", stream::isIdle);
        assertFails(ErrorCode.NO_DEVICE, "stopped", () -> runtime.onStop(() -> {}));
    }
}
