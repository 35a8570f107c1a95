package org.fabric.itest.cuda;

import java.nio.file.Files;
import java.nio.file.Path;
import org.fabric.itest.support.Rig;

/** NVIDIA's own files, of which the tests need the header and the stub library. */
final class Toolkit {
    private Toolkit() {}

    /** Requires a file below {@code $CUDA_PREFIX}, and returns it. */
    static Path file(String name) {
        String prefix = System.getenv("CUDA_PREFIX");
        Rig.require(prefix != null && Files.exists(Path.of(prefix, name)), "CUDA's toolkit as $CUDA_PREFIX/" + name);
        return Path.of(prefix, name);
    }
}
