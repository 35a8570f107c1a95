package org.fabric.shell.info;

import static java.util.stream.Collectors.joining;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Flag;
import org.fabric.api.Symbolic;
import org.jspecify.annotations.Nullable;

/** Named values in a fixed order. They print as libfabric prints a struct, or as JSON, so the two never disagree. */
final class Fields {
    private static final String INDENT = "    ";

    private final Map<String, @Nullable Object> values = new LinkedHashMap<>();

    /** Adds a number, a constant, a list, other fields or null; anything else counts as its text. */
    Fields add(String name, @Nullable Object value) {
        values.put(name, value instanceof Symbolic constant ? constant.symbol() : value);
        return this;
    }

    Fields addFlags(String name, Set<? extends Flag> flags) {
        return add(
                name,
                flags.stream()
                        .sorted(Comparator.comparingLong(Flag::bit))
                        .map(Flag::symbol)
                        .toList());
    }

    /** Returns a line for each value, indented one level. */
    String toText() {
        StringBuilder text = new StringBuilder();
        values.forEach((name, value) -> text.append(name).append(':').append(text(value)));
        return text.toString().indent(INDENT.length());
    }

    private static String text(@Nullable Object value) {
        if (value instanceof Fields fields) {
            return "\n" + fields.toText();
        }
        if (value instanceof List<?> list) {
            return list.stream().map(String::valueOf).collect(joining(", ", " [ ", " ]\n"));
        }
        return " " + (value == null ? "(null)" : value) + "\n";
    }

    /** Returns the JSON of anything that {@link #add} takes. */
    static String json(@Nullable Object value) {
        if (value instanceof Fields fields) {
            return block(
                    "{",
                    fields.values.entrySet().stream().map(e -> quote(e.getKey()) + ": " + json(e.getValue())),
                    "}");
        }
        if (value instanceof List<?> list) {
            Stream<String> items = list.stream().map(Fields::json);
            return list.stream().anyMatch(Fields.class::isInstance)
                    ? block("[", items, "]")
                    : items.collect(joining(", ", "[", "]"));
        }
        return value == null || value instanceof Number || value instanceof Boolean
                ? String.valueOf(value)
                : quote(value.toString());
    }

    private static String block(String open, Stream<String> items, String close) {
        return open + "\n" + items.collect(joining(",\n")).indent(2) + close;
    }

    /** Escapes all but printable ASCII, so that the terminal's encoding does not matter. */
    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        text.chars().forEach(c -> {
            if (c < ' ' || c > '~') {
                quoted.append(String.format("\\u%04x", c));
            } else {
                quoted.append(c == '"' || c == '\\' ? "\\" : "").append((char) c);
            }
        });
        return quoted.append('"').toString();
    }
}
