package org.fabric.prov.verbs.device;

import java.util.List;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.verbs.CacheLimits;

/**
 * The settings that apply to every queue pair of a domain.
 *
 * @param inlineBytes the least inline size to ask for
 * @param notReadyTimer InfiniBand's code for how long a peer waits before it resends to a pair that has no receive posted
 */
public record DeviceSettings(int inlineBytes, int notReadyTimer, CacheLimits cache) {
    private static final Setting<Integer> INLINE_SIZE = Setting.integer(
            "FI_VERBS_INLINE_SIZE",
            0,
            0,
            1024,
            "Bytes that a work request must be able to carry inline; 0 takes what the device grants unasked.");
    private static final Setting<Integer> MIN_RNR_TIMER = Setting.integer(
            "FI_VERBS_MIN_RNR_TIMER",
            12,
            0,
            31,
            "InfiniBand's code for the pause before a peer resends a message that found no receive; 12 is 0.64 ms.");

    public static final List<Setting<?>> DECLARED =
            List.of(INLINE_SIZE, MIN_RNR_TIMER, CacheLimits.MAX_COUNT, CacheLimits.MAX_SIZE);

    public static DeviceSettings from(Settings settings) {
        return new DeviceSettings(settings.get(INLINE_SIZE), settings.get(MIN_RNR_TIMER), CacheLimits.from(settings));
    }
}
