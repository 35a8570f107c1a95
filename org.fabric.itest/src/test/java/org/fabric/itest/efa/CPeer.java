package org.fabric.itest.efa;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.Rig;

/** The program {@code rma-peer.c}, joined to a station. Each of the two has a region that the other knows. */
final class CPeer {
    static final int SIZE = 8 << 20;

    final Station station;
    final Peer peer;
    final RemoteRegion region;

    /** The station's registered memory. */
    final Buffer ours;

    /** The C program's registered memory, mapped here too. */
    final Buffer theirs;

    private final BufferedReader answers;
    private final PrintStream commands;

    /** Starts the program on a host. It ends with its input, and so with this process. */
    CPeer(Station station, String host, String program, String file) throws IOException, InterruptedException {
        this.station = station;
        try (RandomAccessFile memory = new RandomAccessFile(file, "rw")) {
            memory.setLength(SIZE);
        }
        ours = station.domain.buffers().allocate(SIZE);
        theirs = station.domain.buffers().map(Path.of(file), 0, SIZE);
        ProcessBuilder builder = new ProcessBuilder(
                        "unshare", "--map-root-user", "--net", Network.rig("on"), host, program, file)
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().put("LIBFABRIC", Rig.libfabricPrefix().toString());
        builder.environment().put("FI_PROVIDER", "efa");
        // On our host it would look for us in a shm that only it speaks.
        builder.environment().put("FI_EFA_ENABLE_SHM_TRANSFER", "0");
        builder.environment().remove(Ledger.VARIABLE);
        Process process = builder.start();
        answers = process.inputReader(UTF_8);
        commands = new PrintStream(process.getOutputStream(), true, UTF_8);

        String[] words = answer().split(" ", -1);
        peer = station.insert("fi_addr_efa://" + words[0]);
        region = new RemoteRegion(Long.parseLong(words[1]), Long.parseLong(words[2]), SIZE);
        RemoteRegion exposed = Efa.region(Efa.expose(station, ours));
        run("peer", HexFormat.of().formatHex(station.endpoint.address().bytes()), exposed.base(), exposed.key());
    }

    /** Has a command carried out while the station makes progress, and returns the answer. */
    String run(Object... command) throws InterruptedException {
        commands.println(Stream.of(command).map(String::valueOf).collect(joining(" ")));
        String answer = answer();
        assertThat(answer).startsWith("done ");
        return answer;
    }

    private String answer() throws InterruptedException {
        station.runUntil("an answer from the C peer", () -> unchecked(answers::ready));
        return unchecked(answers::readLine);
    }

    private static <T> T unchecked(Reading<T> reading) {
        try {
            return reading.get();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private interface Reading<T> {
        T get() throws IOException;
    }
}
