package org.fabric.shell.deploy;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.FabricProvider;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.Constants;
import org.osgi.framework.ServiceReference;

/** The bundles of the jars in the folder. A bundle's location is the path of its file. */
final class DeployedBundles {
    private final BundleContext context;
    private final Lifecycle lifecycle;
    private final Warnings warnings;
    private final Map<Bundle, Role> roles = new LinkedHashMap<>();

    /** Those that are to start when they can, the distribution's own providers too if they have been replaced. */
    private final Set<Bundle> waiting = new LinkedHashSet<>();

    /** Files whose name and version another bundle had, which may go. */
    private final Set<Path> duplicates = new LinkedHashSet<>();

    DeployedBundles(BundleContext context, Lifecycle lifecycle, Warnings warnings) {
        this.context = context;
        this.lifecycle = lifecycle;
        this.warnings = warnings;
    }

    static boolean takes(Path file) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(".jar");
    }

    List<Bundle> all() {
        // Someone may have uninstalled one in the shell.
        roles.keySet().removeIf(bundle -> bundle.getState() == Bundle.UNINSTALLED);
        return List.copyOf(roles.keySet());
    }

    /** Follows files that have come, changed or gone, and starts nothing. */
    void apply(List<Path> files) throws InterruptedException {
        Set<Path> changed = new LinkedHashSet<>(files);
        changed.addAll(duplicates);
        duplicates.clear();
        for (Bundle bundle : inStoppingOrder(all())) {
            Path file = Path.of(bundle.getLocation());
            if (changed.contains(file) && FolderScanner.isGone(file)) {
                lifecycle.run(bundle, "removed", bundle::uninstall);
            }
        }
        for (Path file : changed) {
            if (!FolderScanner.isGone(file)) {
                install(file);
            }
        }
        if (!changed.isEmpty()) {
            lifecycle.refresh();
        }
    }

    /** Starts the waiting bundles of a role. One that fails is tried again after the next change. */
    void start(Role role) throws InterruptedException {
        waiting.removeIf(bundle -> bundle.getState() == Bundle.UNINSTALLED || bundle.getState() == Bundle.ACTIVE);
        List<Bundle> due = new ArrayList<>(waiting);
        due.removeIf(bundle -> roleOf(bundle) != role);
        if (role == Role.PROVIDER) {
            due.sort(Comparator.comparing(Bundle::getVersion).reversed());
        }
        for (Bundle bundle : due) {
            if (role == Role.PROVIDER ? startProvider(bundle) : startOther(bundle)) {
                waiting.remove(bundle);
            }
        }
    }

    /** Stops the applications and then every provider, and returns whether all have stopped well. */
    boolean stopAll() throws InterruptedException {
        Set<Bundle> running = new LinkedHashSet<>(inStoppingOrder(all()));
        running.removeIf(bundle -> roleOf(bundle) == Role.LIBRARY);
        Stream.of(context.getBundles()).filter(DeployedBundles::hasProvider).forEach(running::add);
        boolean clean = true;
        for (Bundle bundle : running) {
            clean &= lifecycle.stop(bundle);
        }
        return clean;
    }

    /** A file that cannot be read leaves the bundle of its earlier contents running. */
    private void install(Path file) throws InterruptedException {
        try (InputStream content = Files.newInputStream(file)) {
            Role role = BundleJar.role(file);
            Bundle known = context.getBundle(file.toString());
            Bundle bundle = known == null ? context.installBundle(file.toString(), content) : known;
            if (known != null) {
                if (!isFragment(known)) {
                    lifecycle.stop(known);
                }
                lifecycle.run(known, "updated", () -> known.update(content));
            }
            roles.put(bundle, role);
            waiting.add(bundle);
        } catch (IOException | SecurityException e) {
            warnings.warn(file.toString(), "not read as a jar", e);
        } catch (BundleException e) {
            if (e.getType() == BundleException.DUPLICATE_BUNDLE_ERROR) {
                duplicates.add(file);
            }
            warnings.warn(file.toString(), "not installed", e);
        }
    }

    private boolean startOther(Bundle bundle) throws InterruptedException {
        if (isFragment(bundle)) {
            if (bundle.getState() == Bundle.INSTALLED) {
                warnings.warn(bundle.getLocation(), "not attached: its host is missing, or was running already");
            }
            return bundle.getState() != Bundle.INSTALLED;
        }
        boolean started = lifecycle.start(bundle);
        if (started && hasProvider(bundle)) {
            warnings.warn(
                    bundle.getLocation(),
                    "it has a provider but does not say so in " + Constants.PROVIDE_CAPABILITY
                            + ", so it starts with the applications, and queries do not see it");
        }
        return started;
    }

    /**
     * Of the versions of a provider's bundle, only the highest that starts runs. Otherwise a component could be bound
     * to one of them while its endpoints are another's.
     */
    private boolean startProvider(Bundle bundle) throws InterruptedException {
        List<Bundle> rivals = Stream.of(context.getBundles())
                .filter(other -> other.getState() == Bundle.ACTIVE && !other.equals(bundle))
                .filter(other -> bundle.getSymbolicName().equals(other.getSymbolicName()))
                .toList();
        for (Bundle rival : rivals) {
            if (rival.getVersion().compareTo(bundle.getVersion()) > 0) {
                warnOfReplacement(bundle, rival);
                return false;
            }
        }
        if (!lifecycle.start(bundle)) {
            return false;
        }
        for (Bundle rival : rivals) {
            warnOfReplacement(rival, bundle);
            lifecycle.stop(rival);
            waiting.add(rival);
        }
        return true;
    }

    private void warnOfReplacement(Bundle older, Bundle newer) {
        warnings.warn(
                newer.getLocation(),
                "version " + newer.getVersion() + " of " + newer.getSymbolicName() + " is used, and not "
                        + older.getVersion() + " from "
                        + (roles.containsKey(older) ? older.getLocation() : "the distribution"));
    }

    private List<Bundle> inStoppingOrder(List<Bundle> bundles) {
        List<Bundle> sorted = new ArrayList<>(bundles);
        sorted.sort(Comparator.comparing(this::roleOf));
        Collections.reverse(sorted);
        return sorted;
    }

    private Role roleOf(Bundle bundle) {
        return roles.getOrDefault(bundle, Role.PROVIDER);
    }

    private static boolean isFragment(Bundle bundle) {
        return bundle.getHeaders("").get(Constants.FRAGMENT_HOST) != null;
    }

    private static boolean hasProvider(Bundle bundle) {
        ServiceReference<?>[] services = bundle.getState() == Bundle.ACTIVE ? bundle.getRegisteredServices() : null;
        return services != null
                && Stream.of(services)
                        .flatMap(service -> Stream.of((String[]) service.getProperty(Constants.OBJECTCLASS)))
                        .anyMatch(FabricProvider.class.getName()::equals);
    }
}
