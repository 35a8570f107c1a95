package org.fabric.itest.support;

import java.nio.file.Files;
import java.nio.file.Path;

/** The Soft-RoCE guest of {@code rigs/roce}, as the tests inside it see it. */
public final class Guest {
    private Guest() {}

    /** Returns the program that the host has built from {@code rigs/roce/NAME.c}. */
    public static Path program(String name) {
        Path program = Rig.root().resolve("org.fabric.itest/target/roce").resolve(name);
        Rig.require(Files.isExecutable(program), program + ", which rigs/roce/suite builds");
        return program;
    }
}
