package org.fabric.itest.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.fabric.api.FabricException;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Rig;
import org.fabric.util.libc.NativeLibrary;
import org.fabric.util.libc.Pages;

/** The emulated driver of {@code rigs/cuda-sim}: how to start a process on it, and its hooks in such a process. */
public final class CudaSim {
    private CudaSim() {}

    /** Requires what builds the emulator, and returns a file of its sources. */
    public static Path rig(String name) {
        Stream.of("bash", "cc", "make", "flock").forEach(Rig::program);
        return Rig.root().resolve("org.fabric.itest/rigs/cuda-sim").resolve(name);
    }

    /** Returns the wrapper that runs a command on the emulator. */
    public static Command on() {
        return Command.of(rig("on"));
    }

    /** Puts a child on the emulator. */
    public static ChildJvm.Builder on(ChildJvm.Builder child) {
        return child.prefix(rig("on").toString());
    }

    /** Returns whether this process's driver is the emulator, and not a real one or none. */
    public static boolean isPresent() {
        try {
            return NativeLibrary.open(ForeignLibrary.SONAME).find("cudasim_fail") != 0;
        } catch (FabricException e) {
            return false;
        }
    }

    /** Replaces this process's injected errors by rules such as {@code landing=700:0:1}. Empty text clears them. */
    public static void fail(String rules) {
        assertThat((int) hook("cudasim_fail", rules)).as(rules).isZero();
    }

    /** Returns how often this process has called a function, or had one of the emulator's named events. */
    public static long calls(String name) {
        return hook("cudasim_calls", name);
    }

    /** Returns how many of a kind this process has: {@code allocation}, {@code mapping}, {@code pin} or {@code stream}. */
    public static long live(String kind) {
        return hook("cudasim_live", kind);
    }

    private static long hook(String name, String argument) {
        Rig.require(isPresent(), "a JVM under rigs/cuda-sim/on");
        byte[] text = argument.getBytes(UTF_8);
        ByteBuffer string = ByteBuffer.allocateDirect(text.length + 1).put(0, text);
        try {
            long function = NativeLibrary.open(ForeignLibrary.SONAME).find(name);
            return NativeLibrary.call(function, Pages.addressOf(string), 0, 0, 0, 0);
        } finally {
            Reference.reachabilityFence(string);
        }
    }
}
