package org.fabric.shell.tool;

import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.fabric.api.FabricException;
import org.fabric.api.Setting;

/** Converts the values of options as those of settings are converted. A bad one is an error that names its option. */
public final class Values {
    private static final Pattern SECONDS = Pattern.compile("\\d{1,6}(\\.\\d*)?|\\.\\d+");

    private Values() {}

    public static int integer(String option, String text, int min, int max) {
        return Setting.integer(option, min, min, max, "").parse(text);
    }

    /** Accepts {@code k}, {@code m} and {@code g} after the number. */
    public static int size(String option, String text, int min, int max) {
        return Math.toIntExact(Setting.size(option, min, min, max, "").parse(text));
    }

    /** Returns the choice that the text is, in any letter case. */
    public static String choice(String option, String text, String... choices) {
        return Setting.choice(option, choices[0], List.of(choices), "").parse(text);
    }

    public static Duration seconds(String option, String text) {
        long nanos = SECONDS.matcher(text).matches() ? Math.round(Double.parseDouble(text) * 1e9) : 0;
        if (nanos == 0) {
            throw FabricException.invalid(
                    "%s='%s' is not valid: expected a number of seconds above 0 and below a million, such as 0.5",
                    option, text);
        }
        return Duration.ofNanos(nanos);
    }
}
