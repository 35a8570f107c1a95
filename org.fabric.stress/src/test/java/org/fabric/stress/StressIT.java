package org.fabric.stress;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.openjdk.jcstress.Main;
import org.openjdk.jcstress.infra.runners.TestList;

/** Runs every jcstress test of this module, and leaves the report in {@code target/jcstress}. */
class StressIT {
    /**
     * A short run must reach the optimizing compiler at once. The interpreter and the first compiler make every ordered
     * store a volatile one, which hides a missing fence.
     */
    private static final List<String> BRIEF = List.of(
            "-f=1",
            "-fsm=1",
            "-iters=3",
            "-time=600",
            "-sc=false",
            "-jvmArgs=-XX:-TieredCompilation -Xbatch -XX:CompileThreshold=2000");

    /** Each actor under the interpreter and each compiler, with the optimizer's order of work shuffled. */
    private static final List<String> SOAK = List.of("-m=default");

    private volatile Process jcstress;

    @Test
    void noForbiddenOutcomeIsSeen() throws Exception {
        Rig.require(Runtime.getRuntime().availableProcessors() > 1, "two processors");
        Path directory = Files.createDirectories(Rig.root().resolve("org.fabric.stress/target/jcstress"));
        Path log = directory.resolve("log");

        jcstress = new ProcessBuilder(command())
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        int status = jcstress.waitFor();

        String output = Files.readString(log);
        assertThat(status).as(output).isZero();
        // jcstress also exits with 0 if it has skipped a test.
        assertThat(TestList.tests())
                .isNotEmpty()
                .allSatisfy(test -> assertThat(output).contains("[OK] " + test));
    }

    @AfterEach
    void stop() {
        if (jcstress != null) {
            jcstress.descendants().forEach(ProcessHandle::destroyForcibly);
            jcstress.destroyForcibly();
        }
    }

    private static List<String> command() {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName()));
        // Small batches, since every state costs a system call or direct memory.
        command.addAll(List.of("-v", "-c=2", "-af=NONE", "-strideSize=32", "-strideCount=8"));
        command.addAll(Boolean.getBoolean("fabric.soak") ? SOAK : BRIEF);
        return command;
    }
}
