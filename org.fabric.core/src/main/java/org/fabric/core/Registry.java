package org.fabric.core;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Capability;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.EndpointStack;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Explanation;
import org.fabric.api.Explanation.Match;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.ProviderInfo;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.core.async.FutureEndpoint;

/** All of a registry but where its providers and settings come from. It keeps nothing between calls. */
abstract class Registry implements FabricRegistry {
    /** Returns the providers that are there now. */
    abstract Catalog catalog();

    /** Loads the driver for device memory, if there is one. */
    abstract DeviceSupport deviceSupport();

    /** Returns whether a provider is about to start, whose name and settings are not known yet. */
    boolean expectsAProvider() {
        return false;
    }

    /** Returns the settings that are read by something other than the core and the providers. */
    List<Setting<?>> otherSettings() {
        return List.of();
    }

    @Override
    public List<Info> find(Hints hints) {
        return explain(hints).matches().stream().map(Match::info).toList();
    }

    @Override
    public Info select(Hints hints) {
        return findSome(hints).get(0);
    }

    @Override
    public EndpointStack openRdmEndpoint(Hints hints, int queueCapacity) {
        List<Info> matches =
                findSome(hints.toBuilder().endpointType(EndpointType.RDM).build());
        String provider = matches.get(0).provider();
        return OpenStack.open(
                this,
                matches.stream()
                        .filter(match -> match.provider().equals(provider))
                        .toList(),
                queueCapacity);
    }

    @Override
    public AsyncEndpoint openAsyncEndpoint(Hints hints) {
        return FutureEndpoint.open(this, hints);
    }

    /** Returns the matches, or throws with the reasons if there are none. */
    private List<Info> findSome(Hints hints) {
        Explanation explanation = explain(hints);
        if (!explanation.matches().isEmpty()) {
            return explanation.matches().stream().map(Match::info).toList();
        }
        List<String> reasons = explanation.reasons();
        throw new FabricException(
                ErrorCode.NO_DATA,
                reasons.isEmpty()
                        ? "no entry matches the hints: no provider is installed"
                        : "no entry matches the hints:\n  " + String.join("\n  ", reasons));
    }

    @Override
    public Explanation explain(Hints hints) {
        Settings settings = settings();
        boolean complete = !expectsAProvider();
        Catalog catalog = catalog();
        warn(catalog, settings, complete);
        DeviceSupport devices = DeviceSupport.isAskedFor(hints) ? deviceSupport() : DeviceSupport.NOT_ASKED;
        Query query = new Query(catalog, hints, settings, devices);
        Explanation explanation = query.run();
        // Where nothing matches, the caller has the reasons to show.
        if (complete && !explanation.matches().isEmpty()) {
            query.unknownProviders().forEach(absence -> SettingWarnings.once(absence.toString()));
        }
        return explanation;
    }

    private void warn(Catalog catalog, Settings settings, boolean complete) {
        SettingWarnings.check(
                Stream.concat(declaredSettings(catalog).stream(), otherSettings().stream())
                        .toList(),
                settings,
                complete);
        catalog.unusable().stream()
                .filter(absence -> absence.kind() == Explanation.Absence.Kind.HIDDEN)
                .forEach(absence -> SettingWarnings.once(absence.toString()));
    }

    @Override
    public Fabric openFabric(Info info) {
        Settings settings = settings();
        ProviderFilter filter = CoreSettings.providerFilter(settings);
        if (!filter.admits(info)) {
            throw new FabricException(ErrorCode.NO_DEVICE, "cannot open " + info + ": filtered out by " + filter);
        }
        KeySettings.checkAppliedTo(info, settings);
        boolean shown = settings.get(CoreSettings.JMX);
        Fabric fabric = catalog()
                .ownerOf(info)
                .orElseThrow(() ->
                        new FabricException(ErrorCode.NO_DEVICE, "cannot open " + info + ": its provider has gone"))
                .openFabric(
                        info,
                        settings,
                        info.caps().contains(Capability.HMEM) ? deviceSupport() : DeviceSupport.NOT_ASKED);
        return shown ? JmxView.watch(this, fabric) : fabric;
    }

    @Override
    public List<EndpointSnapshot> endpoints() {
        return catalog().providers().stream()
                .flatMap(provider -> provider.endpoints().stream())
                .toList();
    }

    @Override
    public List<ProviderInfo> providers() {
        Settings settings = settings();
        boolean complete = !expectsAProvider();
        Catalog catalog = catalog();
        warn(catalog, settings, complete);
        CoreSettings.check(catalog, settings);
        ProviderFilter filter = CoreSettings.providerFilter(settings);
        return catalog.providers().stream()
                .filter(provider -> filter.admits(provider.name()))
                .map(provider -> new ProviderInfo(provider.name(), provider.version(), provider.ranking(settings)))
                .sorted(Comparator.comparingInt(ProviderInfo::ranking)
                        .reversed()
                        .thenComparing(ProviderInfo::name))
                .toList();
    }

    @Override
    public List<Setting<?>> declaredSettings() {
        return declaredSettings(catalog());
    }

    private static List<Setting<?>> declaredSettings(Catalog catalog) {
        Map<String, Setting<?>> byName = new LinkedHashMap<>();
        Stream.concat(
                        CoreSettings.declared(catalog),
                        catalog.providers().stream().flatMap(provider -> provider.settings().stream()))
                .forEach(setting -> byName.putIfAbsent(setting.name(), setting));
        return List.copyOf(byName.values());
    }
}
