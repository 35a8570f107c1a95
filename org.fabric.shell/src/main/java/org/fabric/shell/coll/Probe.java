package org.fabric.shell.coll;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Supplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.group.Group;
import org.fabric.shell.bench.CacheLine;
import org.jspecify.annotations.Nullable;

/** Tells a benchmark rig how far apart the cores of ranks 0 and 1 are. The rig must pin those ranks to different cores. */
final class Probe {
    private static final int BOUNCES = 200;

    /** These have the JIT compiler translate the bouncing. */
    private static final int WARM_UP_CROSSINGS = 50;

    private final @Nullable CacheLine line;

    /** Takes an empty file that both ranks see, or null for no probing. */
    Probe(Group group, @Nullable Path file) {
        try {
            line = file == null || group.size() == 1 || group.rank() > 1
                    ? null
                    : new CacheLine(file, group.rank() == 0);
        } catch (IOException e) {
            throw new FabricException(ErrorCode.IO_ERROR, "cannot map the probe's file: " + e, e);
        }
        for (int i = 0; line != null && i < WARM_UP_CROSSINGS; i++) {
            line.crossing(BOUNCES);
        }
    }

    /** Takes a figure, and adds the nanoseconds that a cache line took to cross before and after. */
    String around(Supplier<String> figure) {
        return line == null
                ? figure.get()
                : String.format(
                        Locale.ROOT,
                        "%2$s %1$.0f %3$.0f",
                        line.crossing(BOUNCES),
                        figure.get(),
                        line.crossing(BOUNCES));
    }
}
