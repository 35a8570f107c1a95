package org.fabric.api;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The text form of constants and of sets of them. */
public final class Symbols {
    private static final Pattern SEPARATOR = Pattern.compile("[|,]");
    private static final Pattern PREFIX = Pattern.compile("^(FI_)?((EP|MR|ORDER|THREAD|PROTO|ADDR)_)?");
    private static final List<Class<? extends Symbolic>> CONFUSABLE =
            List.of(Capability.class, Mode.class, RegistrationMode.class, EndpointType.class, AddressFormat.class);

    private Symbols() {}

    /**
     * Parses one name: libfabric's, in any letter case and with or without its prefix, or the Java one.
     *
     * @throws FabricException that says which other kind of constant the name is, or else the nearest valid name
     */
    public static <E extends Enum<E> & Symbolic> E parse(Class<E> type, String text) {
        String name = text.strip().toUpperCase(Locale.ROOT);
        for (E constant : type.getEnumConstants()) {
            if (constant.name().equals(name) || isNamed(constant, name)) {
                return constant;
            }
        }
        for (Class<? extends Symbolic> other : CONFUSABLE) {
            for (Symbolic constant : other.getEnumConstants()) {
                if (isNamed(constant, name)) {
                    throw FabricException.invalid("%s is %s, not %s", constant.symbol(), noun(other), noun(type));
                }
            }
        }
        E nearest = Collections.min(
                EnumSet.allOf(type), Comparator.comparingInt(e -> distance(bare(name), bare(e.symbol()))));
        throw FabricException.invalid("'%s' is not %s; did you mean %s?", text.strip(), noun(type), nearest.symbol());
    }

    /**
     * Parses names that are joined by {@code |} or {@code ,}, each as by {@link #parse}. Blank text is the empty set.
     */
    public static <F extends Enum<F> & Flag> Set<F> parseSet(Class<F> type, String text) {
        Set<F> flags = EnumSet.noneOf(type);
        SEPARATOR.splitAsStream(text).filter(name -> !name.isBlank()).forEach(name -> flags.add(parse(type, name)));
        return flags;
    }

    /** Returns a set as libfabric prints it, in the order of its bits: {@code [ FI_MSG, FI_TAGGED ]}. */
    public static String format(Set<? extends Flag> flags) {
        return flags.stream()
                .sorted(Comparator.comparingLong(Flag::bit))
                .map(Flag::symbol)
                .collect(Collectors.joining(", ", "[ ", " ]"));
    }

    /** Returns the candidate that takes the fewest edits to reach from a misspelt name, ignoring letter case. */
    public static Optional<String> nearest(String name, Collection<String> candidates) {
        String wanted = name.toUpperCase(Locale.ROOT);
        return candidates.stream()
                .sorted()
                .min(Comparator.comparingInt(c -> distance(wanted, c.toUpperCase(Locale.ROOT))));
    }

    /** Returns the name of a type as prose, with its article: "an endpoint type". */
    static String noun(Class<?> type) {
        String words = type.getSimpleName().replaceAll("(?<=.)([A-Z])", " $1").toLowerCase(Locale.ROOT);
        return ("aeiou".indexOf(words.charAt(0)) < 0 ? "a " : "an ") + words;
    }

    private static boolean isNamed(Symbolic constant, String name) {
        String symbol = constant.symbol();
        return symbol.equals(name)
                || symbol.equals("FI_" + name)
                || bare(symbol).equals(name);
    }

    private static String bare(String symbol) {
        return PREFIX.matcher(symbol).replaceFirst("");
    }

    /** Edit distance, in which swapping two neighbours counts as one edit. */
    private static int distance(String a, String b) {
        int[][] cost = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int replace = cost[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(replace, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], cost[i - 2][j - 2] + 1);
                }
            }
        }
        return cost[a.length()][b.length()];
    }
}
