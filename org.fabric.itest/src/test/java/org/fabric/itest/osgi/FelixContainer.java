package org.fabric.itest.osgi;

import static org.ops4j.pax.exam.CoreOptions.bootDelegationPackages;
import static org.ops4j.pax.exam.CoreOptions.bundle;
import static org.ops4j.pax.exam.CoreOptions.composite;
import static org.ops4j.pax.exam.CoreOptions.frameworkProperty;
import static org.ops4j.pax.exam.CoreOptions.junitBundles;
import static org.ops4j.pax.exam.CoreOptions.streamBundle;
import static org.ops4j.pax.exam.CoreOptions.systemPackage;
import static org.ops4j.pax.exam.CoreOptions.systemProperty;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import javax.inject.Inject;
import org.fabric.api.FabricRegistry;
import org.fabric.itest.support.Rig;
import org.fabric.itest.support.Scale;
import org.junit.Rule;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.ops4j.pax.exam.Configuration;
import org.ops4j.pax.exam.Option;
import org.ops4j.pax.exam.junit.PaxExam;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;

/**
 * The base of JUnit 4 tests that run inside Apache Felix. Each test gets a new framework with Declarative Services,
 * Configuration Admin, the API and the core, from the distribution's own jars. AssertJ works there too.
 */
@RunWith(PaxExam.class)
public abstract class FelixContainer {
    private static final List<String> PLATFORM = List.of(
            "org.osgi.util.function",
            "org.osgi.util.promise",
            "org.osgi.service.component",
            "org.apache.felix.configadmin",
            "org.apache.felix.scr",
            "org.fabric.api",
            "org.fabric.core");

    @Rule
    public final Timeout timeLimit =
            Timeout.seconds(Scale.patience(Duration.ofSeconds(Long.getLong("fabric.timeout.seconds", 60)))
                    .toSeconds());

    @Inject
    protected BundleContext context;

    @Inject
    protected FabricRegistry registry;

    /** Returns the distribution's jar with this artifact id. */
    public static Path jar(String artifact) {
        return jars().resolve(artifact + ".jar");
    }

    static Path jars() {
        return Rig.root().resolve("runbundles/target/bundles");
    }

    /** Returns the artifact ids of further bundles to start, such as a provider and what it needs. */
    protected List<String> moreBundles() {
        return List.of();
    }

    @Configuration
    public Option[] configuration() throws IOException, URISyntaxException {
        return new Option[] {
            junitBundles(),
            systemProperty("org.ops4j.pax.logging.DefaultServiceLog.level").value("WARN"),
            systemPackage("org.slf4j;org.slf4j.event;org.slf4j.spi;version=2.0"),
            frameworkProperty(Constants.FRAMEWORK_BUNDLE_PARENT).value(Constants.FRAMEWORK_BUNDLE_PARENT_FRAMEWORK),
            bootDelegationPackages("org.assertj.*", "org.junit.jupiter.*", "org.opentest4j"),
            packedTestClasses(),
            composite(Stream.concat(PLATFORM.stream(), moreBundles().stream())
                    .map(artifact -> bundle(jar(artifact).toUri().toString()))
                    .toArray(Option[]::new))
        };
    }

    /**
     * Returns a bundle with the classes that the probe lacks. Pax Exam puts a whole directory of test classes into its
     * probe, but of a jar only the test itself, and never the support classes of the conformance module.
     */
    private static Option packedTestClasses() throws IOException, URISyntaxException {
        Path classes = locationOf(FelixContainer.class);
        boolean packed = !Files.isDirectory(classes);
        Manifest manifest = new Manifest();
        Attributes headers = manifest.getMainAttributes();
        headers.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        headers.putValue(Constants.BUNDLE_CLASSPATH, packed ? ".,classes.jar" : ".");
        headers.putValue(Constants.BUNDLE_SYMBOLICNAME, "org.fabric.itest");
        headers.putValue(
                Constants.EXPORT_PACKAGE,
                (packed ? "org.fabric.itest.osgi,org.fabric.itest.faults," : "") + "org.fabric.itest.support");
        headers.putValue(Constants.DYNAMICIMPORT_PACKAGE, "*");
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (JarOutputStream jar = new JarOutputStream(bytes, manifest)) {
            jar.setLevel(Deflater.NO_COMPRESSION);
            if (packed) {
                jar.putNextEntry(new JarEntry("classes.jar"));
                Files.copy(classes, jar);
            }
            addSupportClasses(jar);
        }
        return streamBundle(new ByteArrayInputStream(bytes.toByteArray()));
    }

    private static void addSupportClasses(JarOutputStream jar) throws IOException, URISyntaxException {
        String folder = "org/fabric/itest/support/";
        Path module = locationOf(Rig.class);
        try (FileSystem zip = Files.isDirectory(module) ? null : FileSystems.newFileSystem(module);
                Stream<Path> files = Files.list(zip == null ? module.resolve(folder) : zip.getPath(folder))) {
            for (Path file : files.toList()) {
                jar.putNextEntry(new JarEntry(folder + file.getFileName()));
                Files.copy(file, jar);
            }
        }
    }

    private static Path locationOf(Class<?> type) throws URISyntaxException {
        return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
    }

    protected Bundle installed(String symbolicName) {
        return Stream.of(context.getBundles())
                .filter(bundle -> symbolicName.equals(bundle.getSymbolicName()))
                .findFirst()
                .orElseThrow();
    }

    /** Waits for something that the framework does on its own threads. The test's time limit bounds the wait. */
    protected static void await(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(1);
        }
    }
}
