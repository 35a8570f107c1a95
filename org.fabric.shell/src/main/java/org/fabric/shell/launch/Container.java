package org.fabric.shell.launch;

import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import org.fabric.shell.deploy.Deployer;
import org.fabric.shell.tool.Tool;
import org.osgi.framework.BundleContext;

/** Ties the deployed bundles to the life of the process, so that they stop in order however it ends. */
final class Container {
    private static final String FOLDER = "org.fabric.deploy";

    private final Path folder;
    private final Deployer deployer;
    private volatile boolean runsApplications;

    Container(BundleContext context) {
        folder = Path.of(context.getProperty(FOLDER));
        deployer = new Deployer(context, folder);
    }

    void load() throws InterruptedException {
        deployer.load();
    }

    boolean mayOfferCommand(String name) {
        return deployer.mayOfferCommand(name);
    }

    void startApplications() throws InterruptedException {
        runsApplications = true;
        deployer.startApplications();
    }

    /** Runs the applications until a signal, or one of them, ends the JVM. */
    int serve() throws InterruptedException {
        deployer.requireSettings();
        startApplications();
        System.err.println(Main.NAME + ": serving " + folder);
        new CountDownLatch(1).await();
        return 0;
    }

    /** Stops the bundles after a command, and returns the exit status. */
    @SuppressWarnings("SystemExitOutsideMain")
    int finish(int commandStatus) throws InterruptedException {
        int status = deployer.stop() || commandStatus != 0 ? commandStatus : Tool.FAILURE;
        if (deployer.isStuck()) {
            System.exit(status); // The launcher would wait for the framework to stop.
        }
        return status;
    }

    /** Stops the bundles after a signal, or a call of {@link System#exit}. */
    void stopOnExit() {
        try {
            if (runsApplications) {
                deployer.stop();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
