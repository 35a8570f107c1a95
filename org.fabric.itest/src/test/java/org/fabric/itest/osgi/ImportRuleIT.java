package org.fabric.itest.osgi;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.osgi.framework.Constants;

/** Imports go one way: every bundle may use the API, providers and CUDA the toolkit too, and none those or the core. */
class ImportRuleIT {
    private static final String API = "org.fabric.api";
    private static final String CORE = "org.fabric.core";
    private static final String CUDA = "org.fabric.cuda";
    private static final String GROUP = "org.fabric.group";
    private static final String NIO = "org.fabric.nio";
    private static final String SHELL = "org.fabric.shell";
    private static final String UTIL = "org.fabric.util";
    private static final String PROVIDERS = "org.fabric.prov.";

    static List<String> bundles() throws IOException {
        try (Stream<Path> jars = Files.list(FelixContainer.jars())) {
            List<String> names = jars.map(jar -> jar.getFileName().toString().replace(".jar", ""))
                    .filter(name -> name.startsWith("org.fabric.") && !name.equals("org.fabric.jnr"))
                    .sorted()
                    .toList();
            assertThat(names).contains(API, CORE, UTIL, PROVIDERS + "shm", GROUP, SHELL);
            return names;
        }
    }

    @ParameterizedTest
    @MethodSource("bundles")
    void importsGoOneWay(String bundle) throws IOException {
        boolean usesToolkit = bundle.startsWith(PROVIDERS) || bundle.equals(CUDA);
        List<String> allowed = List.of(API, usesToolkit ? UTIL : bundle.equals(SHELL) ? GROUP : bundle);
        assertThat(packages(bundle, Constants.IMPORT_PACKAGE))
                .noneMatch(name -> name.startsWith("sun.") || name.startsWith("jdk.internal."))
                .filteredOn(name -> name.startsWith("org.fabric."))
                .allMatch(
                        name -> allowed.stream().anyMatch(root -> (name + ".").startsWith(root + ".")),
                        "within " + allowed);
    }

    @ParameterizedTest
    @MethodSource("bundles")
    void onlyTheApisAndTheToolkitExport(String bundle) throws IOException {
        boolean mayExport = List.of(API, GROUP, NIO, UTIL).contains(bundle);
        assertThat(packages(bundle, Constants.EXPORT_PACKAGE)).allMatch(name -> mayExport && name.startsWith(bundle));
    }

    @ParameterizedTest
    @MethodSource("bundles")
    void noBundleGoesAroundTheRule(String bundle) throws IOException {
        assertThat(packages(bundle, Constants.REQUIRE_BUNDLE)).isEmpty();
        assertThat(packages(bundle, Constants.DYNAMICIMPORT_PACKAGE)).isEmpty();
        try (JarFile jar = new JarFile(FelixContainer.jar(bundle).toFile())) {
            assertThat(jar.stream().map(JarEntry::getName))
                    .filteredOn(name -> name.endsWith(".class") && !name.equals("module-info.class"))
                    .allMatch(name -> name.startsWith(bundle.replace('.', '/') + "/"));
        }
    }

    @Test
    void theApiNeedsOnlyTheJdksHmacAndTheCoreOnlyLoggingJmxAndTheFramework() throws IOException {
        assertThat(packages(API, Constants.IMPORT_PACKAGE)).isSubsetOf(API, "javax.crypto", "javax.crypto.spec");
        assertThat(packages(CORE, Constants.IMPORT_PACKAGE))
                .containsExactlyInAnyOrder(API, "org.slf4j", "javax.management", "org.osgi.framework");
    }

    private static List<String> packages(String bundle, String header) throws IOException {
        try (JarFile jar = new JarFile(FelixContainer.jar(bundle).toFile())) {
            String value = jar.getManifest().getMainAttributes().getValue(header);
            // Quoted values, such as version ranges, hold commas of their own.
            return value == null
                    ? List.of()
                    : Stream.of(value.replaceAll("\"[^\"]*\"", "").split(","))
                            .map(clause -> clause.split(";")[0])
                            .toList();
        }
    }
}
