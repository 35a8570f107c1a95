package org.fabric.shell.launch;

import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.shell.deploy.Deployer;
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
    private static final Setting<String> LOG_LEVEL = Setting.choice(
                    "FI_LOG_LEVEL",
                    "warn",
                    List.of("warn", "trace", "info", "debug"),
                    "How much is logged: warn, trace, info or debug. It is read at the start, and not from deploy/")
            .lenient();

    /** Another framework cannot start a second JVM like itself, and needs a distribution for that. */
    public static final Setting<String> LAUNCHER = Setting.text(
            "FI_LAUNCHER", "", "The path of the fabric script, which starts the peer of fi_bench and of --pair");

    private static final String MARKER = "org.fabric.distribution";

    /** Marks the service that {@code org.fabric.boot} runs when the JVM ends. */
    private static final String ON_EXIT = "org.fabric.on.exit";

    private static final String SLF4J_LEVEL = "org.slf4j.simpleLogger.defaultLogLevel";

    /** Returns whether a bundle runs in our distribution. */
    public static boolean hosts(BundleContext context) {
        return Boolean.parseBoolean(context.getProperty(MARKER));
    }

    /** Returns the settings that the shell reads in a bundle's framework. */
    public static List<Setting<?>> settings(BundleContext context) {
        return hosts(context) ? List.of(LOG_LEVEL, Deployer.TIMEOUT) : List.of(LAUNCHER);
    }

    /**
     * Returns what starts another JVM like this one. A debugger's port cannot be shared, so its option is left out. The
     * other JVM does not repeat this one's warnings of settings and deployed files.
     */
    public static List<String> commandLine() {
        List<String> words = new ArrayList<>();
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        words.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        words.removeIf(word -> word.startsWith("-agentlib:jdwp"));
        for (String logger : List.of(Settings.class.getName(), Deployer.LOGGER)) {
            words.add("-Dorg.slf4j.simpleLogger.log." + logger + "=error");
        }
        words.addAll(List.of("-jar", System.getProperty("java.class.path")));
        return words;
    }

    @Override
    @SuppressWarnings("JdkObsolete") // OSGi takes a Dictionary.
    public void start(BundleContext context) {
        // As services, they are known to the registry, which warns of every other name.
        settings(context).forEach(setting -> context.registerService(Setting.class, setting, null));
        if (hosts(context)) {
            setLogLevel();
            System.setProperty(Console.GOSH_ARGUMENTS, "--nointeractive");
            Main main = new Main(context);
            context.registerService(Callable.class, main, new Hashtable<>(Map.of("main.thread", "true")));
            context.registerService(Runnable.class, main::stopOnExit, new Hashtable<>(Map.of(ON_EXIT, "true")));
        }
    }

    @Override
    public void stop(BundleContext context) {
        // The framework unregisters the services.
    }

    private static void setLogLevel() {
        String level = switch (Settings.system().get(LOG_LEVEL)) {
            case "warn" -> "warn";
            case "debug" -> "trace";
            default -> "info";
        };
        System.getProperties().putIfAbsent(SLF4J_LEVEL, level);
    }
}
