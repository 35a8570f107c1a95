package org.fabric.boot;

import java.util.Collection;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;
import org.osgi.framework.InvalidSyntaxException;
import org.osgi.framework.ServiceReference;

/**
 * Joins the shell's main program to {@link Boot}. bnd's launcher calls this activator once the first bundles have
 * started, among them the shell, and then waits without limit for a main program. One that is missing now never comes.
 */
public final class BootActivator implements BundleActivator {
    /** Selects the service that stops the deployed bundles, which the shell registers after its main program. */
    private static final String ON_EXIT = "(org.fabric.on.exit=true)";

    /** For the launcher. */
    public BootActivator() {}

    @Override
    @SuppressWarnings("SystemExitOutsideMain") // An exception would add pages of the launcher's own report.
    public void start(BundleContext context) throws InvalidSyntaxException {
        Collection<ServiceReference<Runnable>> found = context.getServiceReferences(Runnable.class, ON_EXIT);
        if (!found.isEmpty()) {
            Boot.onExit(context.getService(found.iterator().next()));
        } else if (Boolean.parseBoolean(context.getProperty("org.fabric.distribution"))) {
            System.err.println("fabric: the bundle org.fabric.shell has not started, for the reason above."
                    + " If this Java runtime was made by jlink, see docs/deploying.md for the modules that it needs.");
            System.exit(1);
        }
    }

    @Override
    public void stop(BundleContext context) {
        // It holds nothing.
    }
}
