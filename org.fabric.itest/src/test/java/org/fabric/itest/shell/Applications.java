package org.fabric.itest.shell;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Peer;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;

/** The code of the bundles that {@link DeployIT} deploys. */
public final class Applications {
    private Applications() {}

    /** Needs a provider as it starts, and needs that and its data file as it stops. */
    public static final class Echo {
        private final AsyncEndpoint endpoint;
        private final Path state;

        public Echo(FabricRegistry registry, BundleContext context) throws IOException {
            endpoint = registry.openAsyncEndpoint();
            state = Files.write(context.getDataFile("state").toPath(), new byte[7]);
            System.out.println("Echo is at " + endpoint.address());
        }

        public String greet(String name) {
            return "Hello, " + name;
        }

        void deactivate() throws IOException, InterruptedException {
            Thread.sleep(200); // Whatever else runs at the JVM's end gets ahead.
            try (endpoint) {
                Peer self = endpoint.peers().insert(endpoint.address());
                endpoint.send(self, 1, Files.readAllBytes(state)).join();
                System.out.println(
                        "Echo stops with " + endpoint.receive(1, 64).join().bytes().length + " bytes");
            }
        }
    }

    /** A component that cannot be made. */
    public static final class Broken {
        public Broken(FabricRegistry registry, BundleContext context) {
            throw new IllegalStateException("no database");
        }
    }

    /** An activator that throws, or never returns. */
    public static final class Failing implements BundleActivator {
        @Override
        public void start(BundleContext context) throws InterruptedException {
            if (context.getBundle().getSymbolicName().equals("stuck")) {
                new CountDownLatch(1).await();
            }
            throw new IllegalStateException("no licence");
        }

        @Override
        public void stop(BundleContext context) {
            // It never starts.
        }
    }
}
