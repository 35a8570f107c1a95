package org.fabric.prov.efa;

import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.prov.efa.rdm.RdmSettings;
import org.fabric.util.settings.ToolkitSettings;
import org.fabric.util.verbs.CacheLimits;

/**
 * The settings of efa, as they stood when a fabric was opened.
 *
 * @param shmTransfer whether peers on this host are reached through the peer provider
 * @param hostIdFile where the EC2 instance id is
 */
record EfaSettings(boolean shmTransfer, String hostIdFile, CacheLimits cache, RdmSettings reliable) {
    static final String ALL_DEVICES = "all";

    static final Setting<String> IFACE =
            Setting.text("FI_EFA_IFACE", ALL_DEVICES, "Names of the EFA devices to offer, separated by commas.");
    static final Setting<Boolean> ENABLE_SHM_TRANSFER = Setting.bool(
                    "FI_EFA_ENABLE_SHM_TRANSFER",
                    true,
                    "Reach peers on this host through shm, and not through the device.")
            .lenient();
    static final Setting<String> HOST_ID_FILE = Setting.text(
            "FI_EFA_HOST_ID_FILE",
            "/sys/devices/virtual/dmi/id/board_asset_tag",
            "File that holds this host's EC2 instance id, which errors quote.");
    static final List<Setting<?>> DECLARED = Stream.concat(
                    ToolkitSettings.declaredWith(
                            IFACE, ENABLE_SHM_TRANSFER, HOST_ID_FILE, CacheLimits.MAX_COUNT, CacheLimits.MAX_SIZE)
                            .stream(),
                    RdmSettings.DECLARED.stream())
            .toList();

    static EfaSettings from(Settings settings) {
        return new EfaSettings(
                settings.get(ENABLE_SHM_TRANSFER),
                settings.get(HOST_ID_FILE),
                CacheLimits.from(settings),
                RdmSettings.from(settings));
    }
}
