package org.fabric.itest.osgi;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** No package of a bundle depends on itself through others, so each can be read and tested after those below it. */
class PackageCycleIT {
    /**
     * A class file spells out each type that it uses, those of signatures and annotations too. {@code @Internal} only
     * marks what may change, and no code depends on it.
     */
    private static final Pattern TYPE = Pattern.compile("(org/fabric(?:/[a-z][a-z0-9]*)+)/(?!Internal;)[A-Z]\\w*");

    static List<String> bundles() throws IOException {
        try (Stream<Path> modules = Files.list(Rig.root())) {
            List<String> names = modules.map(module -> module.getFileName().toString())
                    .filter(name -> name.matches("org\\.fabric\\.(?!itest|conformance|stress).*"))
                    .sorted()
                    .toList();
            assertThat(names).contains("org.fabric.util", "org.fabric.prov.shm");
            return names;
        }
    }

    @ParameterizedTest
    @MethodSource("bundles")
    void packagesFormNoCycle(String bundle) throws IOException {
        Dependencies dependencies = new Dependencies();
        try (Stream<Path> files = Files.walk(Rig.root().resolve(bundle).resolve("target/classes"))) {
            for (Path file :
                    files.filter(name -> name.toString().endsWith(".class")).toList()) {
                dependencies.add(
                        file.toString().replaceFirst(".*/target/classes/", ""), Files.readString(file, ISO_8859_1));
            }
        }

        assertThat(dependencies.uses).isNotEmpty();
        assertThat(dependencies.cycles()).isEmpty();
    }

    @Test
    void aCycleIsReportedWithTheClassesThatMakeIt() {
        Dependencies dependencies = new Dependencies();
        dependencies.add("org/fabric/a/A.class", "org/fabric/a/Other;(Lorg/fabric/b/B;Lorg/fabric/c/C;)V");
        dependencies.add("org/fabric/b/B.class", "org/fabric/c/C");
        assertThat(dependencies.cycles()).isEmpty();

        dependencies.add("org/fabric/c/D.class", "Lorg/fabric/a/A$Inner;");
        assertThat(dependencies.cycles())
                .hasSize(3)
                .contains(List.of("org/fabric/a/A uses org/fabric/c/C", "org/fabric/c/D uses org/fabric/a/A"));
    }

    private static final class Dependencies {
        /** For each package, the packages that it uses, each with an example. */
        final Map<String, Map<String, String>> uses = new TreeMap<>();

        void add(String file, String contents) {
            String user = file.replace(".class", "");
            String home = user.substring(0, user.lastIndexOf('/'));
            Map<String, String> used = uses.computeIfAbsent(home, name -> new TreeMap<>());
            for (Matcher type = TYPE.matcher(contents); type.find(); ) {
                used.putIfAbsent(type.group(1), user + " uses " + type.group());
            }
            used.remove(home);
        }

        /** Returns a shortest cycle through each package that lies on one. */
        List<List<String>> cycles() {
            return uses.keySet().stream()
                    .map(this::cycleThrough)
                    .filter(cycle -> !cycle.isEmpty())
                    .toList();
        }

        private List<String> cycleThrough(String start) {
            Map<String, String> reachedFrom = new HashMap<>();
            Deque<String> open = new ArrayDeque<>(List.of(start));
            while (!open.isEmpty() && !reachedFrom.containsKey(start)) {
                String user = open.remove();
                for (String used : uses.getOrDefault(user, Map.of()).keySet()) {
                    if (reachedFrom.putIfAbsent(used, user) == null) {
                        open.add(used);
                    }
                }
            }
            LinkedList<String> cycle = new LinkedList<>();
            for (String at = start;
                    reachedFrom.containsKey(start) && (cycle.isEmpty() || !at.equals(start));
                    at = reachedFrom.get(at)) {
                cycle.addFirst(uses.get(reachedFrom.get(at)).get(at));
            }
            return cycle;
        }
    }
}
