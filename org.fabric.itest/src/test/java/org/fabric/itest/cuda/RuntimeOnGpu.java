package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.itest.cuda.Copies.noise;
import static org.fabric.itest.cuda.Copies.read;
import static org.fabric.itest.cuda.Copies.write;
import static org.fabric.itest.cuda.ForeignLibrary.PIECE;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.UUID;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.DeviceRuntime.Allocation;
import org.fabric.api.DeviceRuntime.CopyStream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.cuda.CudaRuntime;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.util.libc.Pages;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The CUDA runtime does what {@link DeviceRuntime} says, on any driver. */
class RuntimeOnGpu {
    private static final int SIZE = 100_003;

    @RegisterExtension
    final Children children = new Children();

    private final DeviceRuntime runtime = new CudaRuntime();

    static void assertFails(ErrorCode code, String text, ThrowingCallable call) {
        assertThatThrownBy(call)
                .hasMessageStartingWith("CUDA: ")
                .hasMessageContaining(text)
                .isInstanceOfSatisfying(
                        FabricException.class, e -> assertThat(e.code()).isEqualTo(code));
    }

    @Test
    void memoryIsZeroedEachTimeItIsAllocated() {
        for (int i = 0; i < 2; i++) {
            long address = runtime.allocate(0, SIZE);
            assertThat(read(runtime, address, SIZE)).isEqualTo(new byte[SIZE]);
            write(runtime, address, noise(SIZE));
            assertThat(read(runtime, address, SIZE)).isEqualTo(noise(SIZE));
            runtime.free(0, address);
        }
    }

    @Test
    void copiesRunInOrderThroughPinnedMemoryAndPast4GiB() {
        long far = (4L << 30) + 1;
        long device = runtime.allocate(0, far + SIZE);
        long host = Pages.allocate(PIECE);
        runtime.pin(0, host, PIECE);
        Pages.view(host, SIZE).put(noise(SIZE));
        try (CopyStream stream = runtime.openStream(0)) {
            stream.copyToDevice(device, host, SIZE);
            stream.copyOnDevice(device + far, device, SIZE);
            stream.copyToHost(host + SIZE, device + far, SIZE);
            stream.copyToHost(host, device, 0);
            while (!stream.isIdle()) {
                Thread.onSpinWait();
            }
        }
        assertThat(Pages.view(host + SIZE, SIZE).mismatch(Pages.view(host, SIZE)))
                .isEqualTo(-1);
        assertThat(runtime.allocationAt(device + far).size()).isEqualTo(far + SIZE);
        runtime.unpin(0, host);
        Pages.unmap(host, PIECE);
        runtime.free(0, device);
    }

    @Test
    void anAllocationIsFoundFromAnyOfItsBytesAndItsIdNeverReturns() {
        long address = runtime.allocate(0, SIZE);
        long id = runtime.allocationIdAt(address);
        assertThat(runtime.allocationAt(address + SIZE - 1)).isEqualTo(new Allocation(0, address, SIZE, id, false));
        runtime.free(0, address);
        assertThat(runtime.allocationIdAt(address)).isNotEqualTo(id);
        long again = runtime.allocate(0, SIZE);
        assertThat(runtime.allocationIdAt(again)).isNotIn(0L, id);
        runtime.free(0, again);
    }

    @Test
    void hostMemoryIsNotDeviceMemoryEvenWhenPinned() {
        long host = Pages.allocate(2 * PIECE);
        runtime.pin(0, host, PIECE);
        for (long address : List.of(0L, -1L, host, host + PIECE)) {
            assertFails(ErrorCode.INVALID_ARGUMENT, "is not in device memory", () -> runtime.allocationAt(address));
            assertThat(runtime.allocationIdAt(address)).isZero();
        }
        runtime.unpin(0, host);
        Pages.unmap(host, 2 * PIECE);
    }

    @Test
    void badArgumentsAreNamed() {
        int count = runtime.devices().size();
        assertFails(ErrorCode.INVALID_ARGUMENT, "no device " + count, () -> runtime.allocate(count, 1));
        assertFails(ErrorCode.INVALID_ARGUMENT, "no device -1", () -> runtime.openStream(-1));
        assertFails(ErrorCode.INVALID_ARGUMENT, "0 bytes", () -> runtime.allocate(0, 0));
        assertFails(ErrorCode.NO_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY (2)", () -> runtime.allocate(0, 1L << 42));
        assertFails(ErrorCode.INVALID_ARGUMENT, "not 63", () -> runtime.openHandle(0, new byte[63]));
        assertFails(ErrorCode.IO_ERROR, "cuIpcOpenMemHandle failed", () -> runtime.openHandle(0, new byte[64]));
        CopyStream stream = runtime.openStream(0);
        assertFails(ErrorCode.INVALID_ARGUMENT, "-1 bytes", () -> stream.copyOnDevice(0, 0, -1));
        stream.close();
        stream.close();
        assertFails(ErrorCode.BAD_STATE, "closed", stream::isIdle);
    }

    @Test
    void aCopyFromFreedMemoryIsAnErrorAndNoCrash() {
        long address = runtime.allocate(0, 4 * PIECE);
        runtime.free(0, address);
        assertFails(ErrorCode.IO_ERROR, "cuMemcpyDtoHAsync failed", () -> read(runtime, address, SIZE));
    }

    @Test
    void theThreadsOwnContextIsLeftAsItWas() {
        runtime.free(0, runtime.allocate(0, SIZE));
        assertThatThrownBy(() -> runtime.free(0, 1)).isInstanceOf(FabricException.class);
        assertThat(ForeignLibrary.currentContext()).isZero();
        try (ForeignLibrary library = new ForeignLibrary()) {
            long own = ForeignLibrary.currentContext();
            runtime.free(0, library.allocate(SIZE));
            assertThat(ForeignLibrary.currentContext()).isNotZero().isEqualTo(own);
        }
    }

    @Test
    void memoryWorksWhileTheApplicationCapturesAGraphAndTheGraphSurvives() {
        try (ForeignLibrary library = new ForeignLibrary()) {
            library.whileCapturing(() -> {
                long address = runtime.allocate(0, SIZE);
                runtime.synchronizeCopies(runtime.allocationAt(address));
                write(runtime, address, noise(SIZE));
                assertThat(read(runtime, address, SIZE)).isEqualTo(noise(SIZE));
                runtime.free(0, address);
            });
            assertThat(library.resetCaptureMode()).isEqualTo(ForeignLibrary.CAPTURE_GLOBAL);
        }
    }

    @Test
    void anotherProcessReachesAnAllocationByItsHandleEvenWhileItCaptures() throws Exception {
        long address = runtime.allocate(0, SIZE);
        write(runtime, address, noise(SIZE));
        byte[] handle = runtime.exportHandle(runtime.allocationAt(address + 1));
        List<UUID> devices = runtime.devices();
        Script importer = () -> {
            DeviceRuntime other = new CudaRuntime();
            new ForeignLibrary().whileCapturing(() -> {
                long opened = other.openHandle(0, handle);
                assertThat(other.devices()).isEqualTo(devices);
                Allocation mapped = other.allocationAt(opened);
                assertThat(opened).isBetween(mapped.base(), mapped.base() + mapped.size() - SIZE);
                assertThat(read(other, opened, SIZE)).isEqualTo(noise(SIZE));
                write(other, opened, noise(10));
                other.closeHandle(0, opened);
            });
        };
        ChildJvm child = importer.start(children.running(Script.Runner.class));
        assertThat(child.awaitExit()).isZero();
        assertThat(read(runtime, address, 10)).isEqualTo(noise(10));
        assertFails(ErrorCode.IO_ERROR, "cuIpcOpenMemHandle failed", () -> runtime.openHandle(0, handle));
        runtime.free(0, address);
    }

    @Test
    void managedMemoryIsMarkedAndHasNoHandle() {
        try (ForeignLibrary library = new ForeignLibrary()) {
            long address = library.allocateManaged(SIZE);
            Allocation allocation = runtime.allocationAt(address);
            assertThat(allocation.managed()).isTrue();
            assertThat(allocation.base()).isEqualTo(address);
            assertThat(allocation.size()).isGreaterThanOrEqualTo(SIZE);
            runtime.synchronizeCopies(allocation);
            library.upload(address, noise(SIZE));
            assertThat(read(runtime, address, SIZE)).isEqualTo(noise(SIZE));
            assertThatThrownBy(() -> runtime.exportHandle(allocation)).hasMessageContaining("cuIpcGetMemHandle");
            library.free(address);
        }
    }

    @Test
    void theMappedPiecesThatARangeCoversAreOneAllocationThatOnlyCopiesMayReach() {
        try (ForeignLibrary library = new ForeignLibrary()) {
            long start = library.mapPieces(7, 1, 2, 3, 5);
            long middle = start + 2 * PIECE;
            long id = runtime.allocationIdAt(middle);
            assertThat(runtime.allocationAt(middle, PIECE)).isEqualTo(new Allocation(0, middle, PIECE, id, false));
            for (long length : List.of(PIECE + 1L, 4L * PIECE, Long.MAX_VALUE)) {
                assertThat(runtime.allocationAt(middle, length))
                        .isEqualTo(new Allocation(0, middle, 2 * PIECE, id, true));
            }
            assertFails(ErrorCode.INVALID_ARGUMENT, "not in device memory", () -> runtime.allocationAt(start));
            write(runtime, middle - 1, noise(SIZE));
            assertThat(read(runtime, middle - 1, SIZE)).isEqualTo(noise(SIZE));
        }
    }

    /** One test, as the setting for mapped memory covers the whole context for good, and so must come second. */
    @Test
    void theApplicationsBlockingCopiesHaveLandedOnceTheyAreSynchronized() throws Exception {
        Script application = () -> {
            DeviceRuntime own = new CudaRuntime();
            try (ForeignLibrary library = new ForeignLibrary()) {
                for (long address : List.of(library.allocate(SIZE), library.mapPieces(1, 0))) {
                    library.upload(address, noise(SIZE));
                    own.synchronizeCopies(own.allocationAt(address));
                    assertThat(read(own, address, SIZE)).isEqualTo(noise(SIZE));
                    library.upload(address, noise(100));
                    assertThat(read(own, address, 100)).isEqualTo(noise(100));
                }
            }
        };
        assertThat(application.start(children.running(Script.Runner.class)).awaitExit())
                .isZero();
    }

    @Test
    void theDataPathAllocatesNothing() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long address = runtime.allocate(0, 2);
        long least = Long.MAX_VALUE;
        try (CopyStream stream = runtime.openStream(0)) {
            for (int round = 0; round < 5; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < 100; i++) {
                    runtime.allocationIdAt(address);
                    stream.copyOnDevice(address, address + 1, 1);
                    stream.isIdle();
                    stream.await();
                }
                least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
        }
        runtime.free(0, address);
        assertThat(least).isZero();
    }
}
