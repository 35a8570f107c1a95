package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.itest.support.Rig;

/** Runs the system's own tools. */
final class Commands {
    private Commands() {}

    /** Returns the output of a command that must succeed. */
    static String run(String... command) throws IOException, InterruptedException {
        Process process = start(command);
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(process.waitFor()).as("%s: %s", List.of(command), output).isZero();
        return output;
    }

    /** Requires that a command which runs another one works here, and returns it. */
    static String[] prefix(String... command) throws IOException, InterruptedException {
        Rig.program(command[0]);
        Process trial =
                start(Stream.concat(Stream.of(command), Stream.of("true")).toArray(String[]::new));
        Rig.require(trial.waitFor() == 0, "the right to run " + String.join(" ", command));
        return command;
    }

    private static Process start(String... command) throws IOException {
        return new ProcessBuilder(command).redirectErrorStream(true).start();
    }
}
