package org.fabric.itest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/** Makes the jar of a small bundle. */
final class TestBundle {
    private final String name;
    private final Manifest manifest = new Manifest();
    private final Map<String, byte[]> entries = new HashMap<>();

    TestBundle(String name) {
        this.name = name;
        header("Manifest-Version", "1.0");
        header("Bundle-ManifestVersion", "2");
        header("Bundle-SymbolicName", name);
        header("Import-Package", "org.fabric.api,org.osgi.framework");
    }

    TestBundle header(String key, String value) {
        manifest.getMainAttributes().putValue(key, value);
        return this;
    }

    TestBundle activator(Class<?> type) throws IOException {
        return add(type).header("Bundle-Activator", type.getName());
    }

    /** Adds an immediate component, whose constructor takes the registry and then the bundle's context. */
    TestBundle component(Class<?> type, String moreXml) throws IOException {
        entries.put("OSGI-INF/component.xml", """
                <scr:component xmlns:scr="http://www.osgi.org/xmlns/scr/v1.4.0" name="%s" init="2" immediate="true">
                  <reference name="registry" interface="org.fabric.api.FabricRegistry" parameter="0"/>
                  %s
                  <implementation class="%s"/>
                </scr:component>
                """.formatted(name, moreXml, type.getName())
                .getBytes(UTF_8));
        return add(type).header("Service-Component", "OSGI-INF/component.xml");
    }

    /** Puts the whole jar into the folder at once. */
    Path deployTo(Path folder) throws IOException {
        Path jar = folder.resolveSibling(name + ".jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest)) {
            for (Map.Entry<String, byte[]> entry : entries.entrySet()) {
                out.putNextEntry(new JarEntry(entry.getKey()));
                out.write(entry.getValue());
            }
        }
        return Files.move(jar, folder.resolve(jar.getFileName()), ATOMIC_MOVE);
    }

    private TestBundle add(Class<?> type) throws IOException {
        String path = type.getName().replace('.', '/') + ".class";
        try (InputStream code = type.getClassLoader().getResourceAsStream(path)) {
            entries.put(path, code.readAllBytes());
        }
        return this;
    }
}
