package org.fabric.itest.bench;

import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.FabricRegistry;
import org.fabric.shell.bench.BenchTool;

/** Runs {@code fi_bench} from the class path, so that a rig needs no distribution. */
public final class FiBench {
    private FiBench() {}

    /** Takes the words of a command line, from {@code fi_bench} on. */
    public static void main(String[] words) {
        List<String> options = List.of(words).subList(1, words.length);
        System.exit(new BenchTool(FabricRegistry.load(), FiBench::launcher).execute(options, System.out, System.err));
    }

    private static List<String> launcher() {
        List<String> words = new ArrayList<>();
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        words.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        words.addAll(List.of("-cp", System.getProperty("java.class.path"), FiBench.class.getName()));
        return words;
    }
}
