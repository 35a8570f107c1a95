package org.fabric.api;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * The declaration of one setting: its name, type, default and help. {@link Settings} gives its value.
 *
 * @param <T> the type of the value
 */
public final class Setting<T> {
    private static final Pattern SIZE = Pattern.compile("(\\d+) ?(?:([kmg])(?:i?b)?)?");

    private final String name;
    private final String type;
    private final T defaultValue;
    private final String help;
    private final String expected;
    private final Function<String, Optional<T>> parser;

    private Setting(
            String name,
            String type,
            T defaultValue,
            String help,
            String expected,
            Function<String, Optional<T>> parser) {
        this.name = name;
        this.type = type;
        this.defaultValue = defaultValue;
        this.help = help;
        this.expected = expected;
        this.parser = parser;
    }

    /** Declares a setting that takes any text. */
    public static Setting<String> text(String name, String defaultValue, String help) {
        return new Setting<>(name, "String", defaultValue, help, "text", Optional::of);
    }

    /** Declares a setting that takes one of some words, in any letter case. */
    public static Setting<String> choice(String name, String defaultValue, List<String> choices, String help) {
        List<String> words = List.copyOf(choices);
        return new Setting<>(
                name,
                "String",
                defaultValue,
                help,
                "one of " + String.join(", ", words),
                text -> words.stream().filter(text::equalsIgnoreCase).findFirst());
    }

    /** Declares a setting that is on or off. */
    public static Setting<Boolean> bool(String name, boolean defaultValue, String help) {
        String words = "0/1, on/off, true/false, yes/no";
        return new Setting<>(
                name,
                "Boolean (" + words + ")",
                defaultValue,
                help,
                "one of " + words,
                text -> switch (text.toLowerCase(Locale.ROOT)) {
                    case "1", "on", "true", "yes" -> Optional.of(true);
                    case "0", "off", "false", "no" -> Optional.of(false);
                    default -> Optional.empty();
                });
    }

    /** Declares a setting that takes a decimal number from {@code min} to {@code max}, both included. */
    public static Setting<Integer> integer(String name, int defaultValue, int min, int max, String help) {
        return new Setting<>(
                name,
                "Integer",
                defaultValue,
                help,
                "a whole number from " + min + " to " + max,
                text -> Optional.of(Integer.parseInt(text)).filter(value -> value >= min && value <= max));
    }

    /**
     * Declares a setting that takes a number of bytes, with an optional {@code k}, {@code m} or {@code g} for powers of
     * 1024.
     */
    public static Setting<Long> size(String name, long defaultValue, long min, long max, String help) {
        String range = max == Long.MAX_VALUE ? "of at least " + min : "from " + min + " to " + max;
        return new Setting<>(
                name,
                "size_t",
                defaultValue,
                help,
                "a number of bytes " + range + ", with an optional k, m or g",
                text -> parseSize(text).filter(value -> value >= min && value <= max));
    }

    private static Optional<Long> parseSize(String text) {
        var parts = SIZE.matcher(text.toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            return Optional.empty();
        }
        int shift = parts.group(2) == null ? 0 : 10 * ("kmg".indexOf(parts.group(2)) + 1);
        return Optional.of(Math.multiplyExact(Long.parseLong(parts.group(1)), 1L << shift));
    }

    /** Returns the name, which is the same in the environment, among system properties and in Configuration Admin. */
    public String name() {
        return name;
    }

    /** Returns the type as {@code fi_info -e} prints it. */
    public String type() {
        return type;
    }

    /** Returns the value that applies where none is given. */
    public T defaultValue() {
        return defaultValue;
    }

    /** Returns what the setting does, without its default. */
    public String help() {
        return help;
    }

    /**
     * Converts a value, ignoring white space around it.
     *
     * @throws FabricException that names the setting, the value and what would be valid
     */
    public T parse(String text) {
        Optional<T> value;
        try {
            value = parser.apply(text.strip());
        } catch (NumberFormatException | ArithmeticException e) {
            value = Optional.empty();
        }
        return value.orElseThrow(
                () -> FabricException.invalid("%s='%s' is not valid: expected %s", name, text, expected));
    }

    @Override
    public String toString() {
        return name;
    }
}
