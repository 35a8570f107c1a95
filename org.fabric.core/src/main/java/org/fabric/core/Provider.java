package org.fabric.core;

import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.ErrorCode;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.jspecify.annotations.Nullable;

/**
 * A provider and what it says about itself. Every call into a provider's code goes through here.
 *
 * @param defaultRanking the ranking unless a setting changes it
 * @param settings the settings that it declares
 */
record Provider(
        FabricProvider service,
        String name,
        String version,
        int defaultRanking,
        List<Setting<?>> settings,
        Catalog.Origin origin) {
    private static final Pattern NAME = Pattern.compile("[^\\p{Lu}\\s;,^]+");

    static Provider describe(Catalog.Registration registration) throws ProviderFailure {
        FabricProvider service = registration.service();
        Integer serviceRanking = registration.ranking();
        return ProviderFailure.guard(() -> {
            String name = Objects.requireNonNull(service.name(), "name() returned null");
            if (!NAME.matcher(name).matches()) {
                throw FabricException.invalid(
                        "its name '%s' must be in lower case, without white space, ';', ',' or '^'", name);
            }
            return new Provider(
                    service,
                    name,
                    Objects.requireNonNull(service.version(), "version() returned null"),
                    serviceRanking == null ? service.ranking() : serviceRanking,
                    List.copyOf(service.settings()),
                    registration.origin());
        });
    }

    String className() {
        return service.getClass().getName();
    }

    /** Returns whether the entry carries this provider's name, alone or before a layer's. */
    boolean owns(Info info) {
        return info.provider().equals(name) || info.provider().startsWith(name + ";");
    }

    Setting<Integer> rankingSetting() {
        return Setting.integer(
                "FI_" + name.toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]", "_") + "_RANKING",
                defaultRanking,
                Integer.MIN_VALUE,
                Integer.MAX_VALUE,
                "Ranking of the " + name + " provider. Among entries of equal reach, a higher one comes first");
    }

    int ranking(Settings values) {
        return values.get(rankingSetting());
    }

    /** Throws a {@link FabricException} that names the first of its settings whose value is not valid. */
    void checkSettings(Settings values) {
        settings.forEach(values::get);
    }

    /** Returns whether a text names one of its settings that has been given a value. */
    boolean blamesASetting(String reason, Settings values) {
        return settings.stream()
                .anyMatch(setting ->
                        reason.contains(setting.name()) && values.text(setting).isPresent());
    }

    Offers offers(Hints hints, Settings values, @Nullable DeviceRuntime devices) throws ProviderFailure {
        return ProviderFailure.guard(() -> Objects.requireNonNull(
                devices == null ? service.offers(hints, values) : service.offers(hints, values, devices),
                "offers() returned null"));
    }

    /** Returns none if the provider fails, so that it hides no other's. */
    List<EndpointSnapshot> endpoints() {
        try {
            return ProviderFailure.guard(() -> List.copyOf(service.endpoints()));
        } catch (ProviderFailure e) {
            e.report(name);
            return List.of();
        }
    }

    Fabric openFabric(Info info, Settings values, DeviceSupport devices) {
        checkSettings(values);
        DeviceRuntime runtime = devices.runtime();
        try {
            return ProviderFailure.guard(() -> Objects.requireNonNull(
                    runtime == null ? service.openFabric(info, values) : service.openFabric(info, values, runtime),
                    "openFabric() returned null"));
        } catch (ProviderFailure e) {
            throw e.getCause() instanceof FabricException refusal
                    ? withReasons(refusal, devices.reasons())
                    : new FabricException(ErrorCode.OTHER, "cannot open " + info + ": " + e.reason(), e.getCause());
        }
    }

    /** A provider that was given no device runtime does not know why. */
    private static FabricException withReasons(FabricException refusal, List<Absence> reasons) {
        String all = reasons.stream().map(absence -> "; " + absence.reason()).collect(Collectors.joining());
        return all.isEmpty() ? refusal : new FabricException(refusal.code(), refusal.getMessage() + all, refusal);
    }
}
