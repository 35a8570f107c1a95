package org.fabric.itest.interop;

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
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.Connections;
import org.fabric.itest.support.Connector;

/** The program {@code rma-peer.c}, joined to a station. Each of the two has a region that the other knows. */
public final class CPeer implements AutoCloseable {
    public static final int SIZE = 8 << 20;

    private static final byte[] GREETING = "private data, there and back".getBytes(UTF_8);

    public final Station station;
    public final Peer peer;
    public final RemoteRegion region;

    /** The station's registered memory. */
    public final Buffer ours;

    /** The C program's registered memory, mapped here too. */
    public final Buffer theirs;

    private final Process process;
    private final BufferedReader answers;
    private final PrintStream commands;

    /**
     * Compiles the program, and returns its command. Add a wrapper before it and the options of {@code rma-peer.c}
     * after it.
     */
    public static Command compile(Workbench bench) throws IOException, InterruptedException {
        Workbench.requireHeader("rdma/fabric.h", "libfabric-dev");
        Path program = bench.file("rma-peer");
        bench.run(Command.of("cc", "-Wall", "-Wextra", "-o", program, Command.rig("rma-peer.c"), "-lfabric"));
        return Command.of(program);
    }

    /** Starts the program, with its memory in a new file. It ends with its input, and so with this process. */
    public CPeer(Station station, Command program, Path file) throws IOException, InterruptedException {
        this.station = station;
        try (RandomAccessFile memory = new RandomAccessFile(file.toFile(), "rw")) {
            memory.setLength(SIZE);
        }
        ours = station.domain.buffers().allocate(SIZE);
        theirs = station.domain.buffers().map(file, 0, SIZE);
        process = new ProcessBuilder(program.with(file).words())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        answers = process.inputReader(UTF_8);
        commands = new PrintStream(process.getOutputStream(), true, UTF_8);

        String[] words = answer().split(" ", -1);
        Address name = Address.of(station.info.addressFormat(), HexFormat.of().parseHex(words[0]));
        Connector connector = station.endpoint instanceof Connections
                ? new Connector(station.domain, station.info, station.queue, EndpointOptions.defaults())
                : null;
        MsgEndpoint connection = connector == null ? null : connector.connect(name, GREETING);
        peer = connector == null ? station.peers.insert(name) : ((Connections) station.endpoint).add(connection);
        Address address = station.endpoint.address();
        region = new RemoteRegion(Long.parseLong(words[1]), Long.parseUnsignedLong(words[2]), SIZE);
        RemoteRegion exposed = station.domain
                .register(ours, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
        run("peer", HexFormat.of().formatHex(address.bytes()), exposed.base(), Long.toUnsignedString(exposed.key()));
        if (connector != null) {
            assertThat(connector.expect(connection, Event.Kind.CONNECTED, null).data())
                    .isEqualTo(GREETING);
        }
    }

    /** Has a command carried out while the station makes progress, and returns the answer. */
    public String run(Object... command) throws InterruptedException {
        begin(command);
        return finish();
    }

    /** Gives a command, whose answer {@link #finish} waits for. */
    public void begin(Object... command) {
        commands.println(Stream.of(command).map(String::valueOf).collect(joining(" ")));
    }

    public String finish() throws InterruptedException {
        String answer = answer();
        assertThat(answer).startsWith("done ");
        return answer;
    }

    @Override
    public void close() {
        commands.close();
    }

    private String answer() throws InterruptedException {
        station.runUntil("an answer from the C peer", () -> unchecked(answers::ready) || !process.isAlive());
        String answer = unchecked(answers::readLine);
        assertThat(answer).as("the answer of the C peer, which has ended").isNotNull();
        return answer;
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
