package org.fabric.itest.interop;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.itest.support.Rig;

/** A command line, or the start of one: a wrapper such as {@code env A=1}, which runs whatever follows it. */
public record Command(List<String> words) implements Serializable {
    public static Command of(Object... words) {
        return new Command(List.of()).with(words);
    }

    /** Requires the C libfabric 2.6, and returns the wrapper under which C programs load it. */
    public static Command onLibfabric() {
        return of("env", "LD_LIBRARY_PATH=" + Rig.libfabricPrefix().resolve("lib"));
    }

    /** Requires namespaces, and returns the wrapper whose command has a network of its own, with only loopback. */
    public static Command isolated() throws IOException, InterruptedException {
        Stream.of("bash", "unshare").forEach(Rig::program);
        Command isolated = of(rig("isolated"));
        Rig.require(isolated.with("true").succeeds(), "user namespaces, and ip (iproute2)");
        return isolated;
    }

    /** Appends words, or the words of other commands. */
    public Command with(Object... more) {
        Stream<String> added = Stream.of(more)
                .flatMap(each -> each instanceof Command command ? command.words.stream() : Stream.of(each.toString()));
        return new Command(Stream.concat(words.stream(), added).toList());
    }

    /** Runs it, and drops its output. */
    public boolean succeeds() throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(words).redirectErrorStream(true);
        return builder.redirectOutput(ProcessBuilder.Redirect.DISCARD).start().waitFor() == 0;
    }

    static String rig(String name) {
        return Rig.root().resolve("org.fabric.itest/rigs/c-peer").resolve(name).toString();
    }
}
