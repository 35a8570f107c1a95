package org.fabric.core;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.FabricProvider;
import org.fabric.api.Info;
import org.jspecify.annotations.Nullable;

/**
 * The providers at one moment.
 *
 * @param providers those that can be asked: one for each name, sorted by it
 * @param unusable why the others cannot
 */
record Catalog(List<Provider> providers, List<Absence> unusable) {
    /** Of two providers with one name, as during an upgrade, the first in this order is used. */
    private static final Comparator<Provider> PRECEDENCE = Comparator.comparingInt(Provider::defaultRanking)
            .reversed()
            .thenComparingInt(provider -> provider.origin().age())
            .thenComparing(Provider::className);

    /** A provider as it was found, with its {@code service.ranking} if it has one. */
    record Registration(FabricProvider service, @Nullable Integer ranking, Origin origin) {
        Registration(FabricProvider service, @Nullable Integer ranking) {
            this(service, ranking, new Origin("", 0));
        }
    }

    /**
     * Where a provider came from.
     *
     * @param bundle its bundle, for messages; empty on a class path
     * @param age how many providers are newer
     */
    record Origin(String bundle, int age) {}

    static Catalog of(Collection<Registration> registrations, Collection<Absence> unloadable) {
        List<Absence> unusable = new ArrayList<>(unloadable);
        List<Provider> described = new ArrayList<>();
        for (Registration registration : registrations) {
            try {
                described.add(Provider.describe(registration));
            } catch (ProviderFailure e) {
                unusable.add(e.report(registration.service().getClass().getName()));
            }
        }
        described.sort(PRECEDENCE);
        Map<String, Provider> byName = new TreeMap<>();
        for (Provider provider : described) {
            Provider used = byName.putIfAbsent(provider.name(), provider);
            if (used != null) {
                unusable.add(new Absence(
                        provider.name(),
                        Absence.Kind.HIDDEN,
                        label(provider) + " is hidden by " + label(used) + ", which has the same name"));
            }
        }
        return new Catalog(List.copyOf(byName.values()), List.copyOf(unusable));
    }

    Optional<Provider> ownerOf(Info info) {
        return providers.stream().filter(provider -> provider.owns(info)).findFirst();
    }

    private static String label(Provider provider) {
        String bundle = provider.origin().bundle();
        return provider.className() + (bundle.isEmpty() ? "" : " of " + bundle) + " (ranking "
                + provider.defaultRanking() + ")";
    }
}
