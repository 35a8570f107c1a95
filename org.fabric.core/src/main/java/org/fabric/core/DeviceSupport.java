package org.fabric.core;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.fabric.api.Capability;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Hints;
import org.jspecify.annotations.Nullable;

/**
 * Whether device memory works now. Finding out loads a driver, so only a query or an entry with {@code FI_HMEM} does.
 *
 * @param runtime the first runtime whose driver works, or null
 * @param reasons why there is none
 */
record DeviceSupport(@Nullable DeviceRuntime runtime, List<Absence> reasons) {
    static final DeviceSupport NOT_ASKED = new DeviceSupport(null, List.of());

    private static final String NAME = Capability.HMEM.symbol();

    static boolean isAskedFor(Hints hints) {
        return hints.caps().contains(Capability.HMEM) || hints.preferredCaps().contains(Capability.HMEM);
    }

    /** Tries runtimes in an order that is the same in every process. */
    static DeviceSupport among(List<DeviceRuntime> installed) {
        List<Absence> reasons = new ArrayList<>();
        List<DeviceRuntime> runtimes = new ArrayList<>(installed);
        runtimes.sort(Comparator.comparing(runtime -> runtime.getClass().getName()));
        for (DeviceRuntime runtime : runtimes) {
            try {
                if (!ProviderFailure.guard(runtime::devices).isEmpty()) {
                    return new DeviceSupport(runtime, List.of());
                }
                reasons.add(unavailable(runtime.name() + " has no device"));
            } catch (ProviderFailure e) {
                reasons.add(unavailable(e.isRefusal() ? e.reason() : runtime.name() + ": " + e.reason()));
            }
        }
        return runtimes.isEmpty()
                ? missing("no runtime for device memory is installed; CUDA's is the bundle org.fabric.cuda")
                : new DeviceSupport(null, reasons);
    }

    static DeviceSupport missing(String reason) {
        return new DeviceSupport(null, List.of(unavailable(reason)));
    }

    private static Absence unavailable(String reason) {
        return new Absence(NAME, Absence.Kind.UNAVAILABLE, reason);
    }
}
