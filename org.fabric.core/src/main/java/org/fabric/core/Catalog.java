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
    private static final Comparator<Provider> PRECEDENCE =
            Comparator.comparingInt(Provider::defaultRanking).reversed().thenComparing(Provider::className);

    /** A provider as it was found, with its {@code service.ranking} if it has one. */
    record Registration(FabricProvider service, @Nullable Integer ranking) {}

    static Catalog of(Collection<Registration> registrations, Collection<Absence> unloadable) {
        List<Absence> unusable = new ArrayList<>(unloadable);
        List<Provider> described = new ArrayList<>();
        for (Registration registration : registrations) {
            try {
                described.add(Provider.describe(registration.service(), registration.ranking()));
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
        return provider.className() + " (ranking " + provider.defaultRanking() + ")";
    }
}
