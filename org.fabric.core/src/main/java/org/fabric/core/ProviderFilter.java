package org.fabric.core;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.Symbols;

/**
 * A value of {@code FI_PROVIDER} or of the provider hint. Each term is a provider's name, layers' names, or both,
 * joined by {@code ;} in any order, and stands for the entries that have all of them. A layer after {@code ;^} is one that
 * they must not have.
 *
 * @param origin where the text came from, for messages
 * @param negated whether the terms say what to leave out
 */
record ProviderFilter(String origin, String text, boolean negated, List<Term> terms) {
    static ProviderFilter parse(String origin, String given) {
        return parse(origin, given, true);
    }

    /** As libfabric does with {@code FI_PROVIDER}, takes a misplaced {@code ^} as part of a name that nothing has. */
    static ProviderFilter parseLeniently(String origin, String given) {
        return parse(origin, given, false);
    }

    private static ProviderFilter parse(String origin, String given, boolean strict) {
        String text = given.strip();
        boolean negated = text.startsWith("^");
        List<Term> terms = new ArrayList<>();
        for (String item : split(text, ",")) {
            String name = negated && item.startsWith("^") ? item.substring(1) : item;
            if (strict && hasMisplacedNegation(name)) {
                throw FabricException.invalid(
                        "%s='%s' is not valid: a ^ goes before the whole list, as in ^shm,tcp", origin, text);
            }
            terms.add(Term.of(name));
        }
        return new ProviderFilter(
                origin,
                text,
                negated,
                terms.stream()
                        .filter(term -> !term.parts().isEmpty())
                        .distinct()
                        .toList());
    }

    /** Returns whether any entry of this provider could pass. If not, it is never asked, and loads no library. */
    boolean admits(String provider) {
        if (negated) {
            return terms.stream().noneMatch(term -> term.covers(provider));
        }
        return terms.isEmpty()
                || terms.stream().anyMatch(term -> term.parts().contains(provider) || term.isOnlyLayers());
    }

    boolean admits(Info entry) {
        return terms.isEmpty() || negated != terms.stream().anyMatch(term -> term.covers(entry.provider()));
    }

    /**
     * Explains each term that stands for nothing.
     *
     * @param known the names of all providers and of their offers
     * @param silent the providers that made no offer, whose layers are therefore unknown
     */
    List<Absence> unknownNames(Set<String> known, Set<String> silent) {
        return terms.stream()
                .filter(term -> known.stream().noneMatch(term::covers))
                .filter(term -> Collections.disjoint(term.parts(), silent))
                .map(term -> new Absence(term.toString(), Absence.Kind.UNKNOWN, whyUnknown(term, known)))
                .toList();
    }

    private String whyUnknown(Term term, Set<String> known) {
        if (hasMisplacedNegation(term.toString())) {
            return "a ^ goes before the whole list, as in ^shm,tcp (in " + this + ")";
        }
        boolean layerIsMissing = term.isOnlyLayers() || !Collections.disjoint(term.parts(), known);
        String cure = Symbols.nearest(term.toString(), known)
                .map(name -> "; did you mean " + name + "?")
                .orElse("");
        return (layerIsMissing ? "no provider speaks this layered protocol" : "no such provider") + " (in " + this + ")"
                + cure;
    }

    @Override
    public String toString() {
        return origin + "=" + text;
    }

    private static boolean hasMisplacedNegation(String term) {
        return term.replace(";^", ";").contains("^");
    }

    private static List<String> split(String text, String separator) {
        return Arrays.stream(text.toLowerCase(Locale.ROOT).split(separator))
                .map(String::strip)
                .filter(part -> !part.isEmpty())
                .toList();
    }

    record Term(List<String> parts) {
        /** libfabric's layers are told from its providers by this. */
        private static final String LAYER_PREFIX = "ofi_";

        static Term of(String name) {
            return new Term(split(name, ";"));
        }

        boolean covers(String name) {
            List<String> present = of(name).parts;
            return !hasMisplacedNegation(toString())
                    && parts.stream()
                            .allMatch(part -> part.startsWith("^")
                                    ? !present.contains(part.substring(1))
                                    : present.contains(part));
        }

        boolean isOnlyLayers() {
            return parts.stream().allMatch(part -> part.startsWith(LAYER_PREFIX));
        }

        @Override
        public String toString() {
            return String.join(";", parts);
        }
    }
}
