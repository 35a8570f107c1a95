package org.fabric.util.verbs;

import org.fabric.api.Setting;
import org.fabric.api.Settings;

/** The bounds of a {@link RegistrationCache}. Only registrations that are in use can take it beyond them. */
public record CacheLimits(int entries, long bytes) {
    public static final Setting<Integer> MAX_COUNT = Setting.integer(
                    "FI_MR_CACHE_MAX_COUNT",
                    1024,
                    -1,
                    Integer.MAX_VALUE,
                    "Registrations of local buffers that a domain keeps for reuse; 0 keeps none, and -1 any number.")
            .lenient();
    public static final Setting<Long> MAX_SIZE = Setting.size(
                    "FI_MR_CACHE_MAX_SIZE",
                    4L << 30,
                    0,
                    Long.MAX_VALUE,
                    "Bytes that the registrations which a domain keeps for reuse may cover.")
            .lenient();

    public static CacheLimits from(Settings settings) {
        int count = settings.get(MAX_COUNT);
        return new CacheLimits(count < 0 ? Integer.MAX_VALUE : count, settings.get(MAX_SIZE));
    }
}
