package org.fabric.api;

import java.util.List;

/**
 * What a provider has to offer, or why it has nothing.
 *
 * @param entries the entries, in the provider's own order of preference
 * @param reason why there are none, such as a missing library or device; empty text if there are some
 */
public record Offers(List<Info> entries, String reason) {
    /** Copies the list. */
    public Offers {
        entries = List.copyOf(entries);
    }

    /** Returns an offer of these entries. */
    public static Offers of(List<Info> entries) {
        return new Offers(entries, entries.isEmpty() ? "it offers nothing" : "");
    }

    /** Returns an offer of nothing, with a reason that tells the user what to change. */
    public static Offers none(String reason) {
        return new Offers(List.of(), reason);
    }
}
