package org.fabric.shell.deploy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import org.apache.felix.service.command.CommandProcessor;
import org.fabric.api.FabricProvider;
import org.osgi.framework.Constants;

/** Tells what a bundle does from its jar, without running any of its code. */
final class BundleJar {
    private static final String SERVICE = FabricProvider.class.getName();
    private static final String PROVIDES_SERVICE =
            "provide\\s+interface\\s*=\\s*[\"']" + Pattern.quote(SERVICE) + "[\"']";
    private static final String COMPONENTS = "OSGI-INF/.*\\.xml";
    private static final String CODE = ".*\\.(xml|class)";

    private BundleJar() {}

    static Role role(Path file) throws IOException {
        try (JarFile jar = new JarFile(file.toFile())) {
            Manifest manifest = jar.getManifest();
            Attributes headers = manifest == null ? new Attributes() : manifest.getMainAttributes();
            if (headers.getValue(Constants.BUNDLE_SYMBOLICNAME) == null) {
                throw new IOException(
                        "it is not an OSGi bundle, as its manifest has no " + Constants.BUNDLE_SYMBOLICNAME);
            }
            if (String.valueOf(headers.getValue(Constants.PROVIDE_CAPABILITY)).contains(SERVICE)
                    || jar.getEntry("META-INF/services/" + SERVICE) != null
                    || contains(jar, COMPONENTS, PROVIDES_SERVICE)) {
                return Role.PROVIDER;
            }
            boolean runs = headers.getValue(Constants.BUNDLE_ACTIVATOR) != null
                    || headers.getValue("Service-Component") != null;
            return runs ? Role.APPLICATION : Role.LIBRARY;
        }
    }

    /** A component's description or an activator's class that registers a Gogo command has both words in it. */
    static boolean mayOfferCommand(Path file, String name) {
        try (JarFile jar = new JarFile(file.toFile())) {
            return contains(jar, CODE, Pattern.quote(CommandProcessor.COMMAND_FUNCTION))
                    && contains(jar, CODE, "(?<!\\w)" + Pattern.quote(name) + "(?!\\w)");
        } catch (IOException e) {
            return false; // It has gone since it was installed.
        }
    }

    private static boolean contains(JarFile jar, String entryPattern, String textPattern) throws IOException {
        Pattern entries = Pattern.compile(entryPattern);
        Pattern text = Pattern.compile(textPattern);
        for (JarEntry entry : Collections.list(jar.entries())) {
            if (entries.matcher(entry.getName()).matches()) {
                try (InputStream bytes = jar.getInputStream(entry)) {
                    if (text.matcher(new String(bytes.readAllBytes(), UTF_8)).find()) {
                        return true;
                    }
                }
            }
        }
        return false;
    }
}
