package org.fabric.shell.tool;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Capability;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options by which a command puts its data in device memory. They are those of libfabric's fabtests. */
public final class DeviceOptions {
    @Option(names = "-D", paramLabel = "KIND", description = "Use device memory of this kind: cuda.")
    @Nullable
    String kind;

    @Option(names = "-i", paramLabel = "DEVICE", description = "With -D, the number of the device (default: 0).")
    @Nullable
    String number;

    /** Returns whether the data is on a device, and throws if the options are wrong. */
    public boolean isChosen() {
        if (kind == null && number != null) {
            throw FabricException.invalid("-i names a device, so it needs -D");
        }
        if (kind != null) {
            Values.choice("-D", kind, "cuda");
            device();
        }
        return kind != null;
    }

    /** Returns the capabilities that a command needs for this memory, beside its own. */
    public Set<Capability> caps(Capability... own) {
        Set<Capability> caps = isChosen() ? EnumSet.of(Capability.HMEM) : EnumSet.noneOf(Capability.class);
        caps.addAll(List.of(own));
        return caps;
    }

    /** Allocates on the device if one is chosen, and otherwise on the host. */
    public Buffer allocate(Buffers buffers, long size) {
        return isChosen() ? buffers.allocateDevice(device(), size) : buffers.allocate(size);
    }

    /** Returns the words that give another process the same choice. */
    public List<String> words() {
        return kind == null ? List.of() : List.of("-D", kind, "-i", Integer.toString(device()));
    }

    private int device() {
        return number == null ? 0 : Values.integer("-i", number, 0, Integer.MAX_VALUE);
    }
}
