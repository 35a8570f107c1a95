package org.fabric.itest.osgi;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Settings;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.slf4j.LoggerFactory;

/**
 * A provider in a bundle of its own, made on the spot. It is named after the bundle, and its domain after the version.
 */
public final class ProviderBundle implements BundleActivator, FabricProvider {
    /** The name of a provider that throws when it is asked for offers. */
    static final String THROWING = "throwing";

    /** The name of a provider that then needs a package that its bundle does not import. */
    static final String UNLINKED = "unlinked";

    private String name;
    private String version;

    static InputStream jar(String name, int version) throws IOException {
        Manifest manifest = new Manifest();
        Attributes headers = manifest.getMainAttributes();
        headers.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        headers.putValue(Constants.BUNDLE_MANIFESTVERSION, "2");
        headers.putValue(Constants.BUNDLE_SYMBOLICNAME, name);
        headers.putValue(Constants.BUNDLE_VERSION, Integer.toString(version));
        headers.putValue(Constants.BUNDLE_ACTIVATOR, ProviderBundle.class.getName());
        headers.putValue(Constants.IMPORT_PACKAGE, "org.fabric.api, org.osgi.framework");

        String entry = ProviderBundle.class.getName().replace('.', '/') + ".class";
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (JarOutputStream jar = new JarOutputStream(bytes, manifest);
                InputStream code = ProviderBundle.class.getResourceAsStream("/" + entry)) {
            jar.putNextEntry(new JarEntry(entry));
            code.transferTo(jar);
        }
        return new ByteArrayInputStream(bytes.toByteArray());
    }

    @Override
    public void start(BundleContext context) {
        name = context.getBundle().getSymbolicName();
        version = "v" + context.getBundle().getVersion().getMajor();
        context.registerService(FabricProvider.class, this, null);
    }

    @Override
    public void stop(BundleContext context) {}

    @Override
    public String name() {
        return name;
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        return switch (name) {
            case THROWING -> throw new IllegalStateException("broken on purpose");
            case UNLINKED -> Offers.none(LoggerFactory.getLogger(name).getName());
            default ->
                Offers.of(List.of(
                        Info.builder(name, EndpointType.RDM).domainName(version).build()));
        };
    }

    @Override
    public Fabric openFabric(Info info, Settings settings) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "reached " + name + " " + version);
    }
}
