package org.fabric.core;

import java.util.stream.Stream;
import org.fabric.api.CommonSettings;
import org.fabric.api.FabricException;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.core.async.AsyncSettings;

/** The registry's own settings. */
final class CoreSettings {
    static final Setting<Boolean> JMX =
            Setting.bool("FI_JMX", true, "Show the statistics of endpoints over JMX while a fabric is open");

    private static final Setting<String> PROVIDER =
            Setting.text("FI_PROVIDER", "", "Use only these providers, joined by commas; or, after a ^, all but these");

    private CoreSettings() {}

    static Stream<Setting<?>> declared(Catalog catalog) {
        return Stream.concat(
                Stream.of(
                        PROVIDER,
                        KeySettings.KEY,
                        KeySettings.FILE,
                        JMX,
                        AsyncSettings.BLOCK,
                        AsyncSettings.MESSAGE_LIMIT,
                        CommonSettings.NIO_TCP_ALLOWANCE),
                catalog.providers().stream().map(Provider::rankingSetting));
    }

    /** Throws a {@link FabricException} that names the first one whose value is not valid. */
    static void check(Catalog catalog, Settings values) {
        declared(catalog).forEach(values::get);
    }

    static ProviderFilter providerFilter(Settings values) {
        return ProviderFilter.parseLeniently(PROVIDER.name(), values.get(PROVIDER));
    }
}
