package org.fabric.itest.hosts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.itest.cuda.CudaSim;
import org.fabric.itest.interop.Command;
import org.fabric.itest.osgi.FelixContainer;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * One application on the built jars: packaged in each way that people package, and run where little is allowed. Its
 * messages arrive, or a short error names the cure.
 */
class PackagingIT {
    private static final List<String> MODULES = Stream.of(
                    "api", "core", "cuda", "group", "util", "prov.shm", "prov.tcp", "prov.efa", "prov.verbs")
            .map(name -> "org.fabric." + name)
            .toList();

    private static final String APPLICATION = """
            package app;

            import org.fabric.api.*;

            public class Main {
                public static void main(String[] arguments) {
                    FabricRegistry registry = FabricRegistry.load();
                    System.out.println(registry.providers().stream().map(ProviderInfo::name).sorted().toList());
                    if (arguments.length > 0) {
                        Hints hints = Hints.builder().provider("shm").caps(java.util.Set.of(Capability.HMEM)).build();
                        try (AsyncEndpoint endpoint = registry.openAsyncEndpoint(hints)) {
                            System.out.println("device holds " + endpoint.domain().buffers().allocateDevice(0, 8).getLong(0));
                        }
                    }
                    for (String provider : new String[] {"shm", "tcp"}) {
                        Hints hints = Hints.builder().provider(provider).build();
                        try (AsyncEndpoint from = registry.openAsyncEndpoint(hints);
                                AsyncEndpoint to = registry.openAsyncEndpoint(hints)) {
                            from.send(from.peers().insert(Address.parse(to.address().toString())), 1, new byte[1 << 20]);
                            System.out.println(provider + " carried " + to.receive(1, 1 << 20).join().bytes().length);
                        } catch (FabricException e) {
                            System.out.println(e.getMessage());
                        }
                    }
                }
            }
            """;
    private static final String SHM_WORKS = "shm carried 1048576";
    private static final String TCP_WORKS = "tcp carried 1048576";

    @TempDir
    static Path application;

    @TempDir
    Path temporary;

    @BeforeAll
    static void compile(@TempDir Path sources) throws IOException {
        Path module = Files.writeString(sources.resolve("module-info.java"), "module app { requires org.fabric.api; }");
        Path main = Files.writeString(sources.resolve("Main.java"), APPLICATION);
        String[] arguments = {"-p", path(jars()), "-d", application.toString(), module.toString(), main.toString()};
        assertThat(ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    @Test
    void onTheModulePath() throws Exception {
        assertWorks(run(java().with("-p", path(jars()), "-m", "app/app.Main")));
    }

    @Test
    void deviceMemoryOnTheModulePath() throws Exception {
        assertThat(run(CudaSim.on().with(java(), "-p", path(jars()), "-m", "app/app.Main", "device")))
                .contains("device holds 0", SHM_WORKS);
    }

    /** Build tools leave a jar that declares no module name on the class path. */
    @Test
    void onTheModulePathWithNamelessJarsOnTheClassPath() throws Exception {
        String nameless = "jffi-[\\d.]+jar|jnr-.*asm-.*";
        assertWorks(run(java().with("-p", path(jars().filter(jar -> !name(jar).matches(nameless))))
                .with("-cp", path(jars().filter(jar -> name(jar).matches(nameless))), "-m", "app/app.Main")));
    }

    @ParameterizedTest
    @FieldSource("MODULES")
    void moduleExportsWhatItsBundleDoes(String module) throws IOException {
        Path file = FelixContainer.jar(module);
        ModuleDescriptor descriptor =
                ModuleFinder.of(file).find(module).orElseThrow().descriptor();
        assertThat(descriptor.isAutomatic()).isFalse();
        try (JarFile jar = new JarFile(file.toFile())) {
            String exports = jar.getManifest().getMainAttributes().getValue("Export-Package");
            assertThat(descriptor.exports())
                    .as("the exports in %s/src/main/module/module-info.java", module)
                    .map(ModuleDescriptor.Exports::source)
                    .containsExactlyInAnyOrder(
                            exports == null
                                    ? new String[0]
                                    : exports.replaceAll(";[^=]+=(\"[^\"]*\"|\\w+)", "")
                                            .split(","));
        }
    }

    /** Of the files that have one name, a careless merge keeps the first. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void mergedIntoOneJar(boolean keepsServiceFiles) throws Exception {
        Path merged = temporary.resolve("merged");
        for (Path file : jars().filter(Files::isRegularFile).toList()) {
            try (JarFile jar = new JarFile(file.toFile())) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    Path target = merged.resolve(entry.getName());
                    boolean kept = keepsServiceFiles || !entry.getName().startsWith("META-INF/services/");
                    if (kept && !entry.isDirectory() && !Files.exists(target)) {
                        Files.createDirectories(target.getParent());
                        Files.copy(jar.getInputStream(entry), target);
                    }
                }
            }
        }
        Command program = java().with("-cp", path(Stream.of(application, merged)), "app.Main");
        assertWorks(run(program));
        assertThat(run(CudaSim.on().with(program, "device"))).contains("device holds 0");
    }

    @ParameterizedTest
    @ValueSource(strings = {"tr-TR", "ar-EG"})
    void inALocaleWithOtherLettersOrDigits(String locale) throws Exception {
        String[] parts = locale.split("-");
        assertWorks(run(Command.of("env", "LC_ALL=POSIX")
                .with(onClassPath("-Duser.language=" + parts[0], "-Duser.country=" + parts[1]))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"noexec", "ro"})
    void temporaryDirectoryThatCannotHoldALibraryIsNamedWithTheCure(String option) throws Exception {
        Path restricted = Files.createDirectory(temporary.resolve("restricted"));
        Command confined = after("mount -t tmpfs -o " + option + " none $0 && cd $0", restricted);
        String directory = "-Djava.io.tmpdir=" + restricted;
        assertThat(run(confined.with(onClassPath(directory))))
                .contains("JNR-FFI cannot be loaded", restricted.toString(), "-Djffi.extract.dir=DIR")
                .satisfies(output -> assertThat(output.lines()).hasSizeLessThan(15));
        assertWorks(run(confined.with(onClassPath(directory, "-Djffi.extract.dir=" + temporary))));
    }

    @Test
    void readOnlyDirectoryOfNamesCostsOnlyShmAndIsNamedWithTheCure() throws Exception {
        Path names = Files.createDirectory(temporary.resolve("names"));
        assertThat(run(after("mount -t tmpfs -o ro,mode=700 none $0", names).with(onClassPath())))
                .contains("Read-only", "set FI_SHM_DIR", TCP_WORKS);
    }

    @Test
    void seccompCostsShmOnlyIfItForbidsSharedMemory() throws Exception {
        Path deny = temporary.resolve("deny");
        Path source = Path.of(
                getClass().getResource("/org/fabric/itest/faults/deny.c").toURI());
        assertThat(Command.of(Rig.program("gcc"), "-o", deny, source).succeeds())
                .isTrue();
        assertWorks(run(after("mount -t tmpfs -o ro none $0", Path.of("/dev/shm"))
                .with(deny, "getrandom,membarrier,process_vm_readv", onClassPath())));
        assertThat(run(Command.of(deny, "memfd_create", onClassPath())))
                .contains("shm: cannot call memfd_create", "seccomp", TCP_WORKS);
    }

    private static void assertWorks(String output) {
        assertThat(output).contains("[efa, shm, tcp, verbs]", SHM_WORKS, TCP_WORKS);
        assertThat(output).doesNotContain("Exception");
    }

    /** Returns a wrapper that first runs a script, in which {@code $0} is the directory, with mounts of its own. */
    private static Command after(String script, Path directory) {
        return Command.of("unshare", "--mount", "sh", "-c", script + " && exec \"$@\"", directory);
    }

    private Command onClassPath(Object... options) {
        return java().with(options).with("-cp", path(jars()), "app.Main");
    }

    private Command java() {
        return Command.of(
                Path.of(System.getProperty("java.home"), "bin", "java"),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-DFI_SHM_DIR=" + temporary.resolve("names"));
    }

    private String run(Command command) throws Exception {
        Path output = Files.createTempFile(temporary, "output", "");
        ProcessBuilder builder = new ProcessBuilder(
                        Command.isolated().with(command).words())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("FI_"));
        Process process = builder.start();
        try {
            int status = process.waitFor();
            String text = new String(Files.readAllBytes(output), UTF_8).replaceAll("(?m)^WARNING.*\\R", "");
            assertThat(status).as(text).isZero();
            return text;
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
    }

    /** Returns the application, and what Maven would give it. */
    private static Stream<Path> jars() {
        Stream<Path> dependencies = Stream.of(
                        System.getProperty("java.class.path").split(File.pathSeparator))
                .map(Path::of)
                .filter(jar -> name(jar).matches("(jnr|jffi|asm|slf4j)-.*\\.jar"));
        return Stream.of(Stream.of(application), MODULES.stream().map(FelixContainer::jar), dependencies)
                .flatMap(paths -> paths);
    }

    private static String name(Path file) {
        return file.getFileName().toString();
    }

    private static String path(Stream<Path> entries) {
        return entries.map(Path::toString).collect(Collectors.joining(File.pathSeparator));
    }
}
