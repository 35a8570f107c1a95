package org.fabric.util.libc;

import java.util.Set;
import java.util.stream.Collectors;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/** Whether this process can make native calls. Linking is tried once, since the JVM remembers a failure for ever. */
public final class NativeAccess {
    private static final @Nullable String OBSTACLE = link();

    private NativeAccess() {}

    /** Links the C library, or throws {@link ErrorCode#NO_DEVICE} with what to change. */
    public static void require() {
        if (OBSTACLE != null) {
            throw new FabricException(ErrorCode.NO_DEVICE, OBSTACLE);
        }
    }

    private static @Nullable String link() {
        String system = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
        if (!Set.of("Linux on amd64", "Linux on aarch64").contains(system)) {
            return "it needs Linux on x86-64 or AArch64, and this is " + system;
        }
        // jffi declares no module name, so Gradle leaves it on the class path when this is on the module path.
        NativeAccess.class
                .getModule()
                .addReads(ClassLoader.getSystemClassLoader().getUnnamedModule());
        try {
            Libc.link();
            return null;
        } catch (LinkageError e) {
            return "JNR-FFI cannot be loaded (" + summary(e) + "). It unpacks a native library into "
                    + System.getProperty("jffi.extract.dir", System.getProperty("java.io.tmpdir"))
                    + "; if that is read-only or noexec, name another directory with -Djffi.extract.dir=DIR."
                    + " It needs glibc 2.14 or later."
                    + " A shaded jar must keep jffi's jni/ folder, and must not relocate com.kenai.jffi";
        }
    }

    /** JNR-FFI puts whole stack traces into its messages. The dynamic linker's own complaint is the second line. */
    private static String summary(Throwable error) {
        if (error.getCause() != null) {
            return summary(error.getCause());
        }
        return error.toString()
                .lines()
                .limit(2)
                .filter(line -> !line.startsWith("\t"))
                .map(line -> line.replaceFirst(".*UnsatisfiedLinkError: ", ""))
                .collect(Collectors.joining(" "));
    }
}
