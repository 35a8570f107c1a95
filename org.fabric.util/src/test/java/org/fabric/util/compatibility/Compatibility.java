package org.fabric.util.compatibility;

import static javax.lang.model.element.Modifier.ABSTRACT;
import static javax.lang.model.element.Modifier.PROTECTED;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Finds the changes that would stop a program written against a release from compiling or linking. */
final class Compatibility {
    private Compatibility() {}

    /** Returns a sentence for each incompatible change. */
    static List<String> breaks(List<Declaration> released, Api current) {
        Map<String, Declaration> before = byKey(released);
        Map<String, Declaration> now = byKey(current.offered());
        List<String> breaks = new ArrayList<>();
        for (Declaration old : released) {
            Declaration successor = now.get(old.key());
            if (successor == null) {
                breaks.add(old + " is gone");
            } else if (isMoreRestricted(successor, old, isExtensible(old.type(), before))) {
                breaks.add(old + " has become " + successor.restrictions());
            }
        }
        for (Declaration method : current.abstractMethods()) {
            if (isExtensible(method.type(), before) && !before.containsKey(method.key())) {
                breaks.add(method + " is new, and needs a default");
            }
        }
        return breaks;
    }

    /** Whether a member is abstract or final matters only to a subclass. */
    private static boolean isMoreRestricted(Declaration successor, Declaration old, boolean extensible) {
        return successor.restrictions().stream()
                .anyMatch(restriction -> !old.is(restriction) && (extensible || restriction == PROTECTED));
    }

    private static boolean isExtensible(String type, Map<String, Declaration> declarations) {
        return declarations.containsKey(type + ": " + Declaration.EXTENSIBLE);
    }

    /** Where a type inherits a method both with and without a body, the one with a body counts. */
    private static Map<String, Declaration> byKey(List<Declaration> declarations) {
        return declarations.stream()
                .collect(Collectors.toMap(Declaration::key, Function.identity(), (a, b) -> a.is(ABSTRACT) ? b : a));
    }
}
