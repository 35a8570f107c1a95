package org.fabric.core;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.fabric.api.ErrorCode;
import org.fabric.api.Explanation;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Explanation.Rejection;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Settings;

/** One query: asks each provider, and sorts what comes back into matches, rejections and absences. Used once. */
final class Query {
    private final Catalog catalog;
    private final Hints hints;
    private final Settings settings;
    private final DeviceSupport devices;
    private final List<ProviderFilter> filters;

    private final List<Candidate> candidates = new ArrayList<>();
    private final List<Rejection> rejections = new ArrayList<>();
    private final List<Absence> absences = new ArrayList<>();
    private final Set<String> knownNames = new HashSet<>();
    private final Set<String> silentProviders = new HashSet<>();

    Query(Catalog catalog, Hints hints, Settings settings, DeviceSupport devices) {
        this.devices = devices;
        this.catalog = catalog;
        this.hints = KeySettings.addTo(hints, settings);
        this.settings = settings;
        this.filters = List.of(
                CoreSettings.providerFilter(settings),
                ProviderFilter.parse("provider", hints.provider().orElse("")));
    }

    Explanation run() {
        CoreSettings.check(catalog, settings);
        for (Provider provider : catalog.providers()) {
            knownNames.add(provider.name());
            List<Info> offers = ask(provider);
            boolean oneLink = !offers.isEmpty() && Candidate.isLinkLocal(offers.get(0));
            for (int position = 0; position < offers.size(); position++) {
                judge(provider, offers.get(position), position, oneLink);
            }
        }
        reportBadSettings();
        absences.addAll(catalog.unusable());
        absences.addAll(devices.reasons());
        absences.sort(Comparator.comparing(Absence::provider).thenComparing(Absence::reason));
        // A misspelt name is the likeliest cause of a failed query, so it comes first.
        absences.addAll(
                0,
                filters.stream()
                        .flatMap(filter -> filter.unknownNames(knownNames, silentProviders).stream())
                        .toList());
        return new Explanation(Ranking.rank(DeviceChoice.OF_THIS_PROCESS.order(candidates)), rejections, absences);
    }

    /** After {@link #run}, explains each name in {@code FI_PROVIDER} that stands for nothing. */
    List<Absence> unknownProviders() {
        return filters.get(0).unknownNames(knownNames, silentProviders);
    }

    /** Returns a provider's offers, or notes why it has none. */
    private List<Info> ask(Provider provider) {
        for (ProviderFilter filter : filters) {
            if (!filter.admits(provider.name())) {
                return absent(provider, Absence.Kind.FILTERED, "filtered out by " + filter);
            }
        }
        try {
            provider.checkSettings(settings);
        } catch (FabricException e) {
            return absent(provider, Absence.Kind.MISCONFIGURED, e.getMessage());
        }
        try {
            Offers offers = provider.offers(hints, settings, devices.runtime());
            String reason = offers.reason().isBlank() ? "it offers nothing" : offers.reason();
            return offers.entries().isEmpty() ? absent(provider, Absence.Kind.UNAVAILABLE, reason) : offers.entries();
        } catch (ProviderFailure e) {
            String reason = e.report(provider.name()).reason();
            return absent(provider, e.isRefusal() ? Absence.Kind.UNAVAILABLE : Absence.Kind.BROKEN, reason);
        }
    }

    private List<Info> absent(Provider provider, Absence.Kind kind, String reason) {
        if (kind == Absence.Kind.UNAVAILABLE && provider.blamesASetting(reason, settings)) {
            SettingWarnings.leftOut(provider.name(), reason);
        }
        silentProviders.add(provider.name());
        absences.add(new Absence(provider.name(), kind, reason));
        return List.of();
    }

    private void judge(Provider provider, Info offer, int position, boolean oneLink) {
        if (provider.owns(offer)) {
            knownNames.add(offer.provider());
        }
        Verdict verdict = new Verdict(offer);
        Consistency.check(provider, offer, verdict);
        for (ProviderFilter filter : filters) {
            verdict.require(filter.admits(offer), "fabric_attr.prov_name", filter.text(), offer.provider());
        }
        Matching.check(hints, offer, verdict);
        verdict.rejection()
                .ifPresentOrElse(
                        rejections::add,
                        () -> candidates.add(new Candidate(
                                hints, offer, provider.name(), provider.ranking(settings), position, oneLink)));
    }

    private void reportBadSettings() {
        List<Absence> misconfigured = absences.stream()
                .filter(absence -> absence.kind() == Absence.Kind.MISCONFIGURED)
                .toList();
        if (candidates.isEmpty() && !misconfigured.isEmpty()) {
            throw new FabricException(
                    ErrorCode.INVALID_ARGUMENT,
                    misconfigured.stream().map(Absence::reason).distinct().collect(Collectors.joining("\n")));
        }
        misconfigured.forEach(absence -> SettingWarnings.leftOut(absence.provider(), absence.reason()));
    }
}
