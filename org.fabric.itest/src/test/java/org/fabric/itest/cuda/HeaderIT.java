package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.fabric.api.DeviceRuntime;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The constants and signatures of the bundle and of the emulator, against what a C compiler finds in cuda.h. */
class HeaderIT {
    /** What the emulator's header, and {@link ForeignLibrary}, assume of types. */
    private static final List<String> LAYOUTS = List.of(
            "sizeof(CUdeviceptr) == 8 && sizeof(CUdevice) == 4 && sizeof(CUpointer_attribute) == 4",
            "sizeof(CUuuid) == 16 && sizeof(CUipcMemHandle) == " + DeviceRuntime.MAX_HANDLE_SIZE,
            "_Alignof(CUipcMemHandle) == 1",
            "sizeof(CUmemAllocationProp) == 32 && offsetof(CUmemAllocationProp, location.id) == 12",
            "sizeof(CUmemAccessDesc) == 12 && offsetof(CUmemAccessDesc, flags) == 8");

    @RegisterExtension
    final Workbench bench = new Workbench();

    @Test
    void theBundlesConstantsAndPrototypes() throws Exception {
        List<String> claims = new ArrayList<>(LAYOUTS);
        for (Field constant : Class.forName("org.fabric.cuda.Abi").getDeclaredFields()) {
            constant.setAccessible(true);
            claims.add(constant.getName() + " == " + constant.getInt(null));
        }
        Class<?> calls = Class.forName("org.fabric.cuda.DriverCall");
        Field prototype = calls.getDeclaredField("prototype");
        prototype.setAccessible(true);
        for (Object call : calls.getEnumConstants()) {
            claims.add(declares((String) prototype.get(call)));
        }
        check(claims);
    }

    @Test
    void theEmulatorsConstants() throws Exception {
        List<String> claims = Pattern.compile("(?m)^\t(CU\\w+) = (\\d+),$")
                .matcher(Files.readString(CudaSim.rig("driver.h")))
                .results()
                .map(match -> match.group(1) + " == " + match.group(2))
                .toList();
        assertThat(claims).contains("CUDA_ERROR_NOT_READY == 600").hasSizeGreaterThan(40);
        check(claims);
    }

    /** A function that the header does not declare has no prototype, and one that differs conflicts with it. */
    @Test
    void theEmulatorsPrototypes() throws Exception {
        try (Stream<Path> files = Files.list(CudaSim.rig("."))) {
            compile(files.filter(file -> file.toString().endsWith(".c")).toArray());
        }
    }

    @Test
    void wrongClaimsAreNoticed() {
        List<String> wrong = List.of(
                "CUDA_ERROR_NOT_READY == 601", declares("cuMemFree_v2(int)"), declares("cuMemFree(CUdeviceptr)"));
        Toolkit.file("include/cuda.h");
        assertThatThrownBy(() -> check(wrong)).hasMessageContainingAll("claim 0", "claim 1", "claim 2");
    }

    /** A name that is a macro for a later version of its function expands to a longer one, and so fails too. */
    private static String declares(String prototype) {
        String[] parts = prototype.split("(?=\\()", 2);
        return "__builtin_types_compatible_p(typeof(%1$s), CUresult %2$s) && sizeof EXPANDED(%1$s) == sizeof \"%1$s\""
                .formatted(parts[0], parts[1]);
    }

    private void check(List<String> claims) throws Exception {
        StringBuilder source = new StringBuilder("""
                #include <stddef.h>
                #include <cuda.h>
                #define TEXT(name) #name
                #define EXPANDED(name) TEXT(name)
                """);
        for (int i = 0; i < claims.size(); i++) {
            source.append("_Static_assert(%s, \"claim %d\");\n".formatted(claims.get(i), i));
        }
        compile(Files.writeString(bench.file("claims.c"), source));
    }

    private void compile(Object... files) throws Exception {
        Rig.program("cc");
        Path include = Toolkit.file("include/cuda.h").getParent();
        bench.run(Command.of("cc", "-std=gnu11", "-fsyntax-only", "-Werror=missing-prototypes", "-I" + include)
                .with("-D_GNU_SOURCE", "-DWITH_CUDA_H")
                .with(files));
    }
}
