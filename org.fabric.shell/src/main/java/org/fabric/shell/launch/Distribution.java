package org.fabric.shell.launch;

import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.fabric.api.FabricException;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.bundle.Header;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;

/**
 * Takes charge of the JVM, if the framework is our own distribution. It is an activator and not a component because
 * SLF4J reads its level once, which must be after this and so before any component is made.
 */
@Header(name = Constants.BUNDLE_ACTIVATOR, value = "${@class}")
public final class Distribution implements BundleActivator {
    /** libfabric's levels, from the quietest: its {@code trace} says less than its {@code info}. */
    public static final Setting<String> LOG_LEVEL = Setting.choice(
            "FI_LOG_LEVEL",
            "warn",
            List.of("warn", "trace", "info", "debug"),
            "How much is logged: warn, trace, info or debug. It is read at the start, and not from deploy/");

    private static final String MARKER = "org.fabric.distribution";
    private static final String SLF4J_LEVEL = "org.slf4j.simpleLogger.defaultLogLevel";

    /** Returns whether a bundle runs in our distribution. */
    public static boolean hosts(BundleContext context) {
        return Boolean.parseBoolean(context.getProperty(MARKER));
    }

    /** Returns what starts another JVM like this one. A debugger's port cannot be shared, so its option is left out. */
    public static List<String> commandLine() {
        List<String> words = new ArrayList<>();
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        words.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        words.removeIf(word -> word.startsWith("-agentlib:jdwp"));
        words.addAll(List.of("-jar", System.getProperty("java.class.path")));
        return words;
    }

    @Override
    @SuppressWarnings("JdkObsolete") // OSGi takes a Dictionary.
    public void start(BundleContext context) {
        if (hosts(context)) {
            System.setProperty(Console.GOSH_ARGUMENTS, "--nointeractive");
            context.registerService(
                    Callable.class, new Main(context, setLogLevel()), new Hashtable<>(Map.of("main.thread", "true")));
        }
    }

    @Override
    public void stop(BundleContext context) {
        // The framework unregisters the service.
    }

    /** Returns the error to end the run with, if the level is not valid. */
    private static @Nullable FabricException setLogLevel() {
        try {
            String level = switch (Settings.system().get(LOG_LEVEL)) {
                case "warn" -> "warn";
                case "debug" -> "trace";
                default -> "info";
            };
            System.getProperties().putIfAbsent(SLF4J_LEVEL, level);
            return null;
        } catch (FabricException e) {
            System.getProperties().putIfAbsent(SLF4J_LEVEL, "warn");
            return e;
        }
    }
}
