package org.fabric.shell.deploy;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Hashtable;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Settings;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.BundleContext;
import org.osgi.framework.ServiceReference;
import org.osgi.service.cm.Configuration;
import org.osgi.service.cm.ConfigurationAdmin;

/** Hands {@code PID.cfg} and {@code FACTORY_PID-NAME.cfg} to Configuration Admin. */
final class Configurations {
    private static final String SUFFIX = ".cfg";
    static final String SETTINGS = Settings.PID + SUFFIX;

    /** Tells each version of the settings from the others, once it shows among the registry's service properties. */
    private static final String REVISION = "org.fabric.deploy.revision";

    private static final Duration DELIVERY_LIMIT = Duration.ofSeconds(10);
    private static final String ANY_BUNDLE = "?";

    private final BundleContext context;
    private final ConfigurationAdmin admin;
    private final Warnings warnings;
    private final Map<Path, Configuration> byFile = new HashMap<>();
    private long revision;
    private boolean settingsUnreadable;

    Configurations(BundleContext context, ConfigurationAdmin admin, Warnings warnings) {
        this.context = context;
        this.admin = admin;
        this.warnings = warnings;
    }

    static boolean takes(Path file) {
        return file.toString().endsWith(SUFFIX);
    }

    /** Returns whether there is a file of settings that could not be read. */
    boolean settingsUnreadable() {
        return settingsUnreadable;
    }

    /** Follows a file that has come, changed or gone. If it cannot be read, its earlier values stay. */
    void apply(Path file) throws InterruptedException {
        boolean ours = file.endsWith(SETTINGS);
        try {
            if (FolderScanner.isGone(file)) {
                remove(file);
            } else if (ours) {
                applySettings(file);
            } else {
                applyOther(file);
            }
            if (ours) {
                settingsUnreadable = false;
                awaitRegistry(byFile.containsKey(file) ? revision : null);
            }
        } catch (IOException | IllegalArgumentException | IllegalStateException e) {
            settingsUnreadable |= ours;
            warnings.warn(file.toString(), "not read", e);
        }
    }

    /** Warns of each file whose PID is not among these. */
    void warnOfUnused(Set<String> pids) {
        byFile.keySet().forEach(file -> {
            String pid = nameParts(file)[0];
            if (!pids.contains(pid)) {
                warnings.warn(file, "no component or managed service has the PID " + pid);
            }
        });
    }

    private void remove(Path file) throws IOException {
        Configuration configuration = byFile.remove(file);
        if (configuration != null) {
            configuration.delete();
        }
    }

    private void applySettings(Path file) throws IOException {
        Consumer<String> problems = problem -> warnings.warn(file, problem);
        Map<String, Object> values = new HashMap<>(ConfigurationFile.readSettings(file, problems));
        if (values.remove("FI_LOG_LEVEL") != null) {
            problems.accept("FI_LOG_LEVEL has no effect here, as logging starts earlier; set it in the environment");
        }
        values.put(REVISION, ++revision);
        update(file, values);
    }

    private void applyOther(Path file) throws IOException {
        Map<String, String> values = ConfigurationFile.readProperties(file, problem -> warnings.warn(file, problem));
        String pid = nameParts(file)[0];
        boolean misnamed = pid.equalsIgnoreCase(Settings.PID);
        if (misnamed || values.keySet().stream().anyMatch(name -> name.startsWith("FI_"))) {
            warnings.warn(file, "settings are read only from " + SETTINGS);
        }
        if (!misnamed) {
            update(file, values);
        }
    }

    @SuppressWarnings("JdkObsolete") // OSGi takes a Dictionary.
    private void update(Path file, Map<String, ?> values) throws IOException {
        String[] name = nameParts(file);
        Configuration configuration = name.length == 1
                ? admin.getConfiguration(name[0], ANY_BUNDLE)
                : admin.getFactoryConfiguration(name[0], name[1], ANY_BUNDLE);
        byFile.put(file, configuration);
        configuration.updateIfDifferent(new Hashtable<>(values));
    }

    /** Returns the PID, and then the name if it is a factory's. */
    private static String[] nameParts(Path file) {
        String name = file.getFileName().toString();
        return name.substring(0, name.length() - SUFFIX.length()).split("[-~]", 2);
    }

    /** Configuration Admin delivers on a thread of its own, and whatever starts next must see the new settings. */
    private void awaitRegistry(@Nullable Long expected) throws InterruptedException, IOException {
        long start = System.nanoTime();
        ServiceReference<FabricRegistry> registry;
        while ((registry = context.getServiceReference(FabricRegistry.class)) != null
                && !Objects.equals(registry.getProperty(REVISION), expected)) {
            if (System.nanoTime() - start > DELIVERY_LIMIT.toNanos()) {
                throw new IOException("Configuration Admin has not delivered it");
            }
            Thread.sleep(1);
        }
    }
}
