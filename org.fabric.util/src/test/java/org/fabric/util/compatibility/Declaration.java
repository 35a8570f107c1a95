package org.fabric.util.compatibility;

import java.util.EnumSet;
import java.util.Set;
import java.util.stream.Collectors;
import javax.lang.model.element.Modifier;

/**
 * One fact about a type that a program can depend on, and one line of the API's listing.
 *
 * <pre>
 * org.fabric.api.Buffer: interface
 * org.fabric.api.Buffer: extensible
 * org.fabric.api.Buffer: extends AutoCloseable
 * org.fabric.api.Buffer: abstract size() long
 * </pre>
 *
 * @param restrictions the modifiers that a later release may drop, but not add
 */
record Declaration(String type, Set<Modifier> restrictions, String signature) {
    static final Set<Modifier> RESTRICTIONS = EnumSet.of(Modifier.PROTECTED, Modifier.ABSTRACT, Modifier.FINAL);

    /** The signature which says that a program can implement or subclass the type. */
    static final String EXTENSIBLE = "extensible";

    static Declaration parse(String line) {
        String[] parts = line.split(": ", 2);
        String rest = parts[1];
        Set<Modifier> restrictions = EnumSet.noneOf(Modifier.class);
        for (Modifier restriction : RESTRICTIONS) {
            if (rest.startsWith(restriction + " ")) {
                restrictions.add(restriction);
                rest = rest.substring(rest.indexOf(' ') + 1);
            }
        }
        return new Declaration(parts[0], restrictions, rest);
    }

    /** Returns what identifies the declaration from one release to the next. */
    String key() {
        return type + ": " + signature;
    }

    boolean is(Modifier restriction) {
        return restrictions.contains(restriction);
    }

    @Override
    public String toString() {
        return restrictions.stream()
                .sorted()
                .map(restriction -> restriction + " ")
                .collect(Collectors.joining("", type + ": ", signature));
    }
}
