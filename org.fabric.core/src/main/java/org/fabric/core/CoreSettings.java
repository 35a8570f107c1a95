package org.fabric.core;

import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.FabricException;
import org.fabric.api.Setting;
import org.fabric.api.Settings;

/** The registry's own settings. */
final class CoreSettings {
    private static final Setting<String> PROVIDER =
            Setting.text("FI_PROVIDER", "", "Use only these providers, joined by commas; or, after a ^, all but these");

    private static final Setting<String> LOG_LEVEL = Setting.choice(
            "FI_LOG_LEVEL",
            "warn",
            List.of("warn", "trace", "info", "debug"),
            "How much the distribution logs: warn, trace, info or debug. Elsewhere, configure SLF4J's back end");

    private CoreSettings() {}

    static Stream<Setting<?>> declared(Catalog catalog) {
        return Stream.concat(
                Stream.of(PROVIDER, LOG_LEVEL), catalog.providers().stream().map(Provider::rankingSetting));
    }

    /** Throws a {@link FabricException} that names the first one whose value is not valid. */
    static void check(Catalog catalog, Settings values) {
        declared(catalog).forEach(values::get);
    }

    static ProviderFilter providerFilter(Settings values) {
        return ProviderFilter.parse(PROVIDER.name(), values.get(PROVIDER));
    }
}
