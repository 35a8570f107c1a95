package org.fabric.api;

import java.util.List;
import java.util.stream.Stream;

/**
 * The whole outcome of one query. Each offer is either a match or a rejection, and each provider without one is absent.
 *
 * @param matches the entries that fit, best first
 * @param rejections the offers that do not fit
 * @param absences the providers that made no offer, and the names asked for that no provider has
 */
public record Explanation(List<Match> matches, List<Rejection> rejections, List<Absence> absences) {
    /** Copies the lists. */
    public Explanation {
        matches = List.copyOf(matches);
        rejections = List.copyOf(rejections);
        absences = List.copyOf(absences);
    }

    /** Returns one line for each rejection and absence, each starting with its provider's name. */
    public List<String> reasons() {
        return Stream.concat(
                        rejections.stream().map(Rejection::toString),
                        absences.stream().map(Absence::toString))
                .toList();
    }

    /**
     * An entry that fits the hints.
     *
     * @param rank its place, from 1
     * @param info the entry, narrowed to the hints
     * @param decidedBy the rule that put it behind the entry before it or, for the first, ahead of the second
     */
    public record Match(int rank, Info info, String decidedBy) {}

    /**
     * An offer that does not fit the hints, or that contradicts itself.
     *
     * @param offer the entry as its provider described it
     * @param field the first field that failed, by its name in libfabric
     * @param wanted what the hints, or the offer's other fields, call for
     * @param offered what the offer has
     */
    public record Rejection(Info offer, String field, String wanted, String offered) {
        @Override
        public String toString() {
            return offer + ": " + field + ": wanted " + wanted + ", offered " + offered;
        }
    }

    /**
     * A provider that made no offer, or the lack of device memory where the hints name {@link Capability#HMEM}.
     *
     * @param provider its name, or {@code FI_HMEM}
     * @param kind why, for a program
     * @param reason why, for people; its wording may change
     */
    public record Absence(String provider, Kind kind, String reason) {
        /** Why a provider made no offer. Later releases may add to these. */
        public enum Kind {
            /** The hints or {@code FI_PROVIDER} rule it out, so it was not asked. */
            FILTERED,
            /** A filter has the name, but no provider does. */
            UNKNOWN,
            /** It has nothing to offer, as for lack of a library or a device. */
            UNAVAILABLE,
            /** One of its settings has a bad value. */
            MISCONFIGURED,
            /** It cannot be loaded, or its code failed. */
            BROKEN,
            /** Another provider has the same name, and takes precedence. */
            HIDDEN
        }

        @Override
        public String toString() {
            return provider + ": " + reason;
        }
    }
}
