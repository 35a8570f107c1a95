package org.fabric.prov.verbs.device;

import java.util.List;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.verbs.CacheLimits;

/**
 * The settings that apply to every queue pair of a domain.
 *
 * @param inlineBytes the least inline size to accept, or -1 for any
 * @param notReadyTimer InfiniBand's code for how long a peer waits before it resends to a pair that has no receive
 *     posted
 * @param ackTimeout its code for how long a request waits for an acknowledgement, or 0 for that of the path
 */
public record DeviceSettings(int inlineBytes, int notReadyTimer, int ackTimeout, CacheLimits cache) {
    private static final Setting<Integer> INLINE_SIZE = Setting.integer(
                    "FI_VERBS_INLINE_SIZE",
                    -1,
                    -1,
                    1024,
                    "Bytes that a work request must be able to carry inline; -1 takes the first of 256, 96, 64 and 0 that the device grants.")
            .lenient();
    private static final Setting<Integer> MIN_RNR_TIMER = Setting.integer(
                    "FI_VERBS_MIN_RNR_TIMER",
                    12,
                    0,
                    31,
                    "InfiniBand's code for the pause before a peer resends a message that found no receive; 12 is 0.64 ms.")
            .lenient();

    private static final Setting<Integer> ACK_TIMEOUT = Setting.integer(
            "FI_VERBS_ACK_TIMEOUT",
            0,
            0,
            31,
            "A request is resent after 4.096 us times 2 to this power, and its peer is gone after 8 tries; 0 asks the path.");

    public static final List<Setting<?>> DECLARED =
            List.of(INLINE_SIZE, MIN_RNR_TIMER, ACK_TIMEOUT, CacheLimits.MAX_COUNT, CacheLimits.MAX_SIZE);

    public boolean insistsOnInline() {
        return inlineBytes >= 0;
    }

    public static DeviceSettings from(Settings settings) {
        return new DeviceSettings(
                settings.get(INLINE_SIZE),
                settings.get(MIN_RNR_TIMER),
                settings.get(ACK_TIMEOUT),
                CacheLimits.from(settings));
    }
}
