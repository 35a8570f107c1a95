package org.fabric.core;

import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.Explanation.Rejection;
import org.fabric.api.Flag;
import org.fabric.api.Info;
import org.fabric.api.Symbolic;
import org.fabric.api.Symbols;
import org.jspecify.annotations.Nullable;

/** Takes the checks of one offer in turn, and keeps the first that fails. */
final class Verdict {
    private final Info offer;
    private @Nullable Rejection rejection;

    Verdict(Info offer) {
        this.offer = offer;
    }

    void require(boolean holds, String field, Object wanted, Object offered) {
        if (!holds && rejection == null) {
            rejection = new Rejection(offer, field, text(wanted), text(offered));
        }
    }

    void requireEqual(String field, Object wanted, Object offered) {
        require(wanted.equals(offered), field, wanted, offered);
    }

    void requireAtLeast(String field, long wanted, long offered) {
        require(offered >= wanted, field, "at least " + wanted, offered);
    }

    /** Names only the missing members as wanted, which spares the reader comparing two long lists. */
    <F extends Flag> void requireAll(String field, Set<F> wanted, Set<F> offered) {
        Set<F> missing = new HashSet<>(wanted);
        missing.removeAll(offered);
        require(missing.isEmpty(), field, Symbols.format(missing), Symbols.format(offered));
    }

    <F extends Flag> void requireTolerated(String field, Set<F> tolerated, Set<F> required) {
        require(
                tolerated.containsAll(required),
                field,
                "at most " + Symbols.format(tolerated),
                Symbols.format(required));
    }

    Optional<Rejection> rejection() {
        return Optional.ofNullable(rejection);
    }

    private static String text(Object value) {
        if (value instanceof Address address) {
            return address.withoutSecret().toString();
        }
        return value instanceof Symbolic constant ? constant.symbol() : value.toString();
    }
}
