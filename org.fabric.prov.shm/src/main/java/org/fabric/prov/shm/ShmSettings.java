package org.fabric.prov.shm;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.api.CommonSettings;
import org.fabric.api.FabricException;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.libc.Libc;
import org.fabric.util.settings.ToolkitSettings;

/**
 * The settings of shm, as they stood when a fabric was opened.
 *
 * @param directory where endpoints have their names
 * @param directCopy whether one process may copy from the other's memory, in either direction
 * @param handoverNanos how long a hand-over waits for a peer that is paused while it serves a ring
 */
record ShmSettings(Path directory, boolean directCopy, long handoverNanos) {
    static final Setting<String> DIRECTORY = CommonSettings.SHM_DIRECTORY;
    static final Setting<Boolean> DISABLE_CMA = Setting.bool(
                    "FI_SHM_DISABLE_CMA",
                    false,
                    "Copy large transfers through shared memory, and never straight from the sender's host memory.")
            .lenient();
    static final Setting<Integer> HANDOVER_TIMEOUT = Setting.integer(
            "FI_SHM_HANDOVER_TIMEOUT_MS",
            30_000,
            1,
            Integer.MAX_VALUE,
            "Milliseconds that stopping shm under another provider waits for a peer that is paused in mid-copy, before it fails that peer.");
    static final List<Setting<?>> DECLARED = ToolkitSettings.declaredWith(DIRECTORY, DISABLE_CMA, HANDOVER_TIMEOUT);

    static ShmSettings from(Settings settings) {
        String directory = settings.get(DIRECTORY).replace("%u", Integer.toUnsignedString(Libc.userId()));
        try {
            return new ShmSettings(
                    Path.of(directory).toAbsolutePath(),
                    !settings.get(DISABLE_CMA),
                    TimeUnit.MILLISECONDS.toNanos(settings.get(HANDOVER_TIMEOUT)));
        } catch (InvalidPathException e) {
            throw FabricException.invalid("%s='%s' is not a path: %s", DIRECTORY, directory, e.getReason());
        }
    }
}
