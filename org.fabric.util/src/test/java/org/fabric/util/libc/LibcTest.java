package org.fabric.util.libc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LibcTest {
    @Test
    void plainCallsTakeTheGeneratedPathThatDoesNotAllocate() {
        assertThat(Libc.C.getClass().getName()).contains("$jnr$ffi$");
    }

    /** A symbol's version is the release that brought it. AArch64's oldest is 2.17, and x86-64's JDK needs 2.12. */
    @Test
    void everyFunctionIsInTheOldestGlibcOfTheJdk() throws Exception {
        Rigs.require(Files.isExecutable(Path.of("/usr/bin/nm")), "nm (binutils)");
        String library = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.matches(".*/libc[.-][^/]*"))
                .map(line -> line.substring(line.indexOf('/')))
                .findFirst()
                .orElseThrow();
        Process nm = new ProcessBuilder("/usr/bin/nm", "-D", "--with-symbol-versions", library).start();
        List<String> old = Pattern.compile("(\\w+)@+GLIBC_2\\.(\\d+)")
                .matcher(new String(nm.getInputStream().readAllBytes(), StandardCharsets.US_ASCII))
                .results()
                .filter(symbol -> Integer.parseInt(symbol.group(2)) <= (Libc.X86_64 ? 12 : 17))
                .map(symbol -> symbol.group(1).replace("_", ""))
                .toList();
        assertThat(Libc.Calls.class.getMethods())
                .filteredOn(method ->
                        !old.contains(method.getName().toLowerCase(Locale.ROOT).replace("_", "")))
                .isEmpty();
    }

    @Test
    void theSixthArgumentOfMmapArrives(@TempDir Path directory) throws IOException {
        byte[] content = new byte[2 * Pages.ALIGNMENT];
        content[Pages.ALIGNMENT] = 7;
        try (NativeFile file = NativeFile.open(Files.write(directory.resolve("file"), content))) {
            long address = Pages.map(file, Pages.ALIGNMENT, 1);
            assertThat(Pages.view(address, 1).get(0)).isEqualTo((byte) 7);
            Pages.unmap(address, 1);
        }
    }

    @Test
    void aSealDoesNotMakeHugePagesSafe() {
        int hugetlb = 0x4;
        int descriptor = Libc.memfdCreate("huge", NativeFile.MFD_CLOEXEC_SEALABLE | hugetlb);
        assumeTrue(descriptor >= 0, "this kernel has no sealable files of huge pages");
        try (NativeFile huge = new NativeFile(descriptor, "huge");
                NativeFile ordinary = NativeFile.sealedMemory("ordinary", 1, 1)) {
            assertThat(Libc.C.fcntl(descriptor, NativeFile.F_ADD_SEALS, NativeFile.F_SEAL_SHRINK))
                    .isZero();
            assertThat(huge.cannotFault()).isFalse();
            assertThat(ordinary.cannotFault()).isTrue();
        }
    }

    @Test
    void aCopyFromAProcessNeedsItsCookie() {
        NativeBlock from = new NativeBlock(16);
        NativeBlock to = new NativeBlock(16);
        from.bytes.putLong(0, 1234).putLong(8, 5678);
        int self = (int) ProcessHandle.current().pid();
        ProcessMemory memory = new ProcessMemory();
        int result = memory.add(from.address + 8, to.address, 8)
                .add(from.address, to.address + 8, 8)
                .read(new ProcessMemory.Identity(self, from.address, 1234));
        Rigs.require(
                result != ErrorCode.NOT_PERMITTED.code() && result != ErrorCode.NOT_IMPLEMENTED.code(),
                "permission to call process_vm_readv");
        assertThat(result).isZero();
        assertThat(to.bytes.getLong(0)).isEqualTo(5678);
        assertThat(to.bytes.getLong(8)).isEqualTo(1234);
        assertThat(memory.add(from.address + 8, to.address, 8).read(new ProcessMemory.Identity(self, from.address, 1)))
                .isEqualTo(ProcessMemory.MISMATCH);
        assertThat(memory.add(8, to.address, 8).read(new ProcessMemory.Identity(self, from.address, 1234)))
                .isNotZero();
        Reference.reachabilityFence(from);
        Reference.reachabilityFence(to);
    }

    @Test
    void aLackOfDescriptorsGivesTheLimit() {
        FabricException error = Errno.exception(Errno.EMFILE, "open it");
        assertThat(error.code()).isEqualTo(ErrorCode.TOO_MANY_FILES);
        assertThat(error).hasMessageContainingAll("cannot open it", Long.toString(Libc.descriptorLimit()), "ulimit -n");
    }
}
