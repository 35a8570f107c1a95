package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.fabric.itest.support.Rig;

/** What the build has made for other people. */
final class Distribution {
    static final String VERSION = System.getProperty("fabric.version");
    static final Path TARGET = Rig.root().resolve("runbundles/target");

    /** Holds what {@code mvn install} would have put in the local repository. */
    static final Path REPOSITORY = TARGET.resolve("repository");

    private Distribution() {}

    /** Unpacks the archive in a new folder, and returns the one folder that it gives. */
    static Path unpack(Path where) throws IOException, InterruptedException {
        return unpack(TARGET.resolve("fabric-" + VERSION + ".tar.gz"), where);
    }

    static Path unpack(Path archive, Path where) throws IOException, InterruptedException {
        Files.createDirectory(where);
        Process tar = new ProcessBuilder(Rig.program("tar").toString(), "-xzf", archive.toString())
                .directory(where.toFile())
                .redirectErrorStream(true)
                .start();
        assertThat(tar.getInputStream()).isEmpty();
        assertThat(tar.waitFor()).isZero();
        assertThat(where.toFile().list()).hasSize(1);
        return where.toFile().listFiles()[0].toPath();
    }
}
