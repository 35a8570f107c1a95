package org.fabric.shell.deploy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Setting;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.osgi.framework.ServiceReference;
import org.osgi.service.cm.ConfigurationAdmin;
import org.osgi.service.component.runtime.ServiceComponentRuntime;

/**
 * Makes the framework follow a folder. Each set of changes takes effect in one order: configuration, then libraries and
 * providers, and last the applications, which therefore find the rest in place. A file that has no effect draws a
 * warning. Felix FileInstall gives neither that order nor those warnings.
 */
public final class Deployer {
    /** The name of the logger that takes the warnings. */
    public static final String LOGGER = "org.fabric.deploy";

    /** Keeps a bundle whose code never returns from hanging the launcher. */
    public static final Setting<Integer> TIMEOUT = Setting.integer(
            "FI_DEPLOY_TIMEOUT_MS",
            30_000,
            1,
            Integer.MAX_VALUE,
            "Milliseconds for which the launcher waits for a bundle to start or stop");

    private static final long POLL_MILLIS = 200;

    private final BundleContext context;
    private final Bundle framework;
    private final Path folder;
    private final Warnings warnings = new Warnings();
    private final FolderScanner scanner;
    private final Configurations configurations;
    private final Lifecycle lifecycle;
    private final DeployedBundles bundles;
    private final Components components;
    private Duration timeout = Duration.ofMillis(TIMEOUT.defaultValue());
    private boolean runsApplications;
    private volatile boolean stopping;
    private boolean stoppedWell = true;

    /** Throws a {@link FabricException} if a service that it needs has not started. */
    public Deployer(BundleContext context, Path folder) {
        service(context, FabricRegistry.class);
        this.context = context;
        framework = context.getBundle(Constants.SYSTEM_BUNDLE_ID);
        this.folder = folder.toAbsolutePath();
        scanner = new FolderScanner(this.folder);
        configurations = new Configurations(context, service(context, ConfigurationAdmin.class), warnings);
        lifecycle = new Lifecycle(context, warnings, () -> timeout);
        bundles = new DeployedBundles(context, lifecycle, warnings);
        components = new Components(service(context, ServiceComponentRuntime.class), warnings);
    }

    /** Returns a service of the distribution's own, or throws a {@link FabricException} that says that it is missing. */
    public static <S> S service(BundleContext context, Class<S> type) {
        ServiceReference<S> reference = context.getServiceReference(type);
        S service = reference == null ? null : context.getService(reference);
        if (service == null) {
            throw new FabricException(
                    ErrorCode.OTHER, "the bundle that provides " + type.getName() + " has failed or was stopped");
        }
        return service;
    }

    /** Loads what a query needs, which is everything but the applications. */
    public synchronized void load() throws InterruptedException {
        applyChanges();
        bundles.all().forEach(components::warnOfIdle);
    }

    /** Throws a {@link FabricException} if applications would run with other settings than were meant for them. */
    public synchronized void requireSettings() {
        if (configurations.settingsUnreadable()) {
            throw FabricException.invalid(
                    "no application is started without the settings of %s", folder.resolve(Configurations.SETTINGS));
        }
        checkSettings();
    }

    /** Returns whether an application that has not started may have a Gogo command of this name. */
    public synchronized boolean mayOfferCommand(String name) {
        return bundles.all().stream()
                .anyMatch(bundle -> BundleJar.mayOfferCommand(Path.of(bundle.getLocation()), name));
    }

    /** Starts the applications, and from then on follows the folder's changes. */
    public synchronized void startApplications() throws InterruptedException {
        if (stopping) {
            return;
        }
        runsApplications = true;
        bundles.start(Role.APPLICATION);
        warnOfIdle();
        Thread watcher = new Thread(this::watch, "fabric-deploy");
        watcher.setDaemon(true);
        watcher.start();
    }

    /**
     * Stops the applications and then the providers, so that what an application has sent can still be delivered. It
     * may be called again, and from any thread.
     *
     * @return whether every bundle has stopped in time and without an error
     */
    public synchronized boolean stop() throws InterruptedException {
        if (!stopping) {
            stopping = true;
            // Whoever has stopped the framework has stopped its bundles too.
            stoppedWell = !runsApplications || framework.getState() != Bundle.ACTIVE || bundles.stopAll();
        }
        return stoppedWell;
    }

    /** Returns whether a bundle's code has not returned, so that stopping the framework would wait for ever. */
    public boolean isStuck() {
        return lifecycle.isStuck();
    }

    private void watch() {
        try {
            boolean changed = false;
            while (!stopping) {
                Thread.sleep(POLL_MILLIS);
                changed = poll(changed);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Components are judged one poll after a change, because they get their configuration on another thread. */
    private synchronized boolean poll(boolean changedLastTime) throws InterruptedException {
        try {
            if (changedLastTime && !stopping) {
                warnOfIdle();
            }
            return !stopping && applyChanges();
        } catch (RuntimeException e) {
            warnings.warn(folder.toString(), "a change was not followed", e);
            return false;
        }
    }

    private boolean applyChanges() throws InterruptedException {
        List<Path> changed;
        try {
            changed = scanner.scan();
        } catch (IOException e) {
            warnings.warn(folder, "not read: " + e);
            return false;
        }
        if (changed.isEmpty()) {
            readTimeout();
            return false;
        }
        changed.forEach(warnings::forget);
        changed = changed.stream().filter(this::isUsable).toList();
        for (Path file : changed.stream().filter(Configurations::takes).toList()) {
            configurations.apply(file);
        }
        readTimeout();
        bundles.apply(changed.stream().filter(DeployedBundles::takes).toList());
        for (Role role : Role.values()) {
            if (role != Role.APPLICATION || runsApplications) {
                bundles.start(role);
            }
        }
        return true;
    }

    private boolean isUsable(Path file) {
        if (FolderScanner.isGone(file)) {
            return true;
        }
        // Reading a pipe could block for ever. Whoever reads a dead link reports it.
        boolean usable = (Configurations.takes(file) || DeployedBundles.takes(file))
                && (Files.isRegularFile(file) || !Files.exists(file));
        if (!usable) {
            warnings.warn(file, "ignored: only files named *.jar and *.cfg are deployed");
        }
        return usable;
    }

    private void readTimeout() {
        try {
            timeout = Duration.ofMillis(
                    service(context, FabricRegistry.class).settings().get(TIMEOUT));
        } catch (FabricException e) {
            warnings.warn(folder, String.valueOf(e.getMessage()));
        }
    }

    /** Listing the providers makes the registry check the settings, and warn of those that have no effect. */
    private void checkSettings() {
        service(context, FabricRegistry.class).providers();
    }

    private void warnOfIdle() {
        bundles.all().forEach(components::warnOfIdle);
        Set<String> pids = components.configurationPids();
        for (Bundle bundle : bundles.all()) {
            ServiceReference<?>[] services = bundle.getRegisteredServices();
            for (ServiceReference<?> service : services == null ? new ServiceReference<?>[0] : services) {
                if (service.getProperty(Constants.SERVICE_PID) instanceof String pid) {
                    pids.add(pid);
                }
            }
        }
        configurations.warnOfUnused(pids);
        try {
            checkSettings();
        } catch (FabricException e) {
            warnings.warn(folder, "every query will fail: " + e.getMessage());
        }
    }
}
