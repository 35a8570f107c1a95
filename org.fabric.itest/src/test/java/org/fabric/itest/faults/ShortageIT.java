package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.EndpointType.MSG;
import static org.fabric.api.EndpointType.RDM;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.FabricException;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * A child that runs out of descriptors or address space. Its limit starts at what it already has and rises a step at a
 * time, so each call that needs more is the one to fail once. The error gives the numbers, nothing leaks, and a later
 * attempt works.
 */
class ShortageIT {
    private static final String DONE = "done";
    private static final int MAX_STEPS = 40;

    @RegisterExtension
    final Stage stage = new Stage();

    @TempDir
    Path temporary;

    enum Resource {
        /** As {@code ulimit -n}. */
        DESCRIPTORS("--nofile", ErrorCode.TOO_MANY_FILES) {
            @Override
            long limit(Path process, int steps) {
                return IntStream.iterate(0, number -> number + 1)
                        .filter(number -> !Files.isSymbolicLink(process.resolve("fd/" + number)))
                        .skip(steps)
                        .findFirst()
                        .orElseThrow();
            }

            @Override
            String numbers(long limit) {
                return "\\b" + limit + "\\b";
            }
        },
        /** As {@code ulimit -v}. */
        MEMORY("--as", ErrorCode.NO_MEMORY) {
            @Override
            long limit(Path process, int steps) throws IOException {
                return (Footprint.status(process, "VmSize") + 256L * steps) << 10;
            }

            @Override
            String numbers(long limit) {
                return "\\d+ bytes";
            }
        };

        final String option;
        final ErrorCode code;

        Resource(String option, ErrorCode code) {
            this.option = option;
            this.code = code;
        }

        abstract long limit(Path process, int steps) throws IOException;

        abstract String numbers(long limit);
    }

    /** Whether the process has opened anything before, or has only chosen its entry. */
    enum Start {
        COLD,
        WARM
    }

    @ForEachEntry(on = RDM)
    void openFailsWithTheNumbersAndLeavesNothingBehind(Entry entry, Resource resource, Start start) throws Exception {
        Starved child = new Starved(entry, resource);
        Station station = stage.open(entry);
        if (start == Start.WARM) {
            assertThat(child.ask(station, "open")).isEqualTo(DONE);
        }

        assertThat(child.failuresBeforeSuccess(station, "open")).isPositive();

        assertThat(child.ask(station, "send " + station.endpoint.address())).isEqualTo(DONE);
        station.receive(null, Station.ANY, 8).delivers(1, 8);
    }

    @ForEachEntry(on = RDM)
    void firstSendFailsWithTheNumbersAndCanBeRepeated(Entry entry, Resource resource) throws Exception {
        Starved child = new Starved(entry, resource);
        Station station = stage.open(entry);
        assertThat(child.ask(station, "open")).isEqualTo(DONE);

        assertTried(entry, resource, child.failuresBeforeSuccess(station, "send " + station.endpoint.address()));

        station.receive(null, Station.ANY, 8).delivers(1, 8);
        Operation duplicate = station.receive(null, Station.ANY, 8);
        station.runFor(Duration.ofMillis(20));
        assertThat(station.endpoint.cancel(duplicate)).as("%s", duplicate).isTrue();
    }

    @ForEachEntry(on = RDM)
    void receiverReportsWithTheNumbersAndTheMessageIsLateOrItsSenderIsTold(Entry entry, Resource resource)
            throws Exception {
        Starved child = new Starved(entry, resource);
        Station first = stage.open(entry);
        assertThat(child.ask(first, "open")).isEqualTo(DONE);
        String address = child.ask(first, "address");
        int failures = 0;
        while (true) {
            Station sender = first.sibling();
            child.restrict(failures);
            Operation send = sender.send(sender.insert(address), 1, 8, TransmitFlags.DELIVERY_COMPLETE);
            String outcome = child.ask(sender, "receive");
            child.relieve();
            if (send.ends().error != null) {
                // Its plain sends complete before the receiver accepts, so it may refuse none.
                assertThat(entry.info().provider()).isNotEqualTo("shm");
                child.assertExplained(send.error + " " + send.message);
                sender.send(sender.insert(address), 1, 8, TransmitFlags.DELIVERY_COMPLETE)
                        .succeeds();
            }
            assertThat(sender.hear(child.line)).isEqualTo("delivered");
            if (outcome.equals(DONE)) {
                break;
            }
            child.assertExplained(outcome);
            assertThat(++failures).isLessThan(MAX_STEPS);
        }
        assertTried(entry, resource, failures);
    }

    @ForEachEntry(on = MSG)
    void connectFailsWithTheNumbersAndCanBeRepeated(Entry entry) throws Exception {
        Starved child = new Starved(entry, Resource.DESCRIPTORS);
        Station server = stage.open(entry);
        String connect = "connect " + server.connector.listen().address();
        server.chores.add(() -> server.connector
                .events
                .poll()
                .filter(event -> event.kind() == Event.Kind.REQUESTED)
                .ifPresent(event -> server.connector.accept(event.request(), Connector.NO_DATA)));
        assertThat(child.ask(server, "open")).isEqualTo(DONE);
        assertThat(child.ask(server, connect)).isEqualTo(DONE);
        assertTried(entry, Resource.DESCRIPTORS, child.failuresBeforeSuccess(server, connect));
    }

    /** A device may make contact at no cost, and a socket costs a descriptor alone; shared memory costs both. */
    private static void assertTried(Entry entry, Resource resource, int failures) {
        boolean free = entry.info().provider().equals("tcp")
                ? resource == Resource.MEMORY
                : entry.info().caps().contains(Capability.REMOTE_COMM);
        assertThat(failures > 0 || free).as("the shortage had an effect").isTrue();
    }

    private static void obey(Entry entry) throws Exception {
        // The test's own classes are files, which could not be opened later.
        for (Class<?> type : List.of(
                Station.class, Station.Condition.class, Operation.class, Messages.class, Line.class, Troupe.class)) {
            Class.forName(type.getName());
        }
        Parent.send(entry.info().provider());
        Station station = null;
        while (true) {
            String[] words = (station == null ? Parent.receive() : station.serve(Line.PARENT)).split(" ", -1);
            try {
                switch (words[0]) {
                    case "open" -> station = open(entry);
                    case "address" -> Line.PARENT.send(station.endpoint.address());
                    case "connect" -> connect(station, Address.parse(words[1]));
                    case "send" ->
                        Parent.send(describe(
                                station.send(station.insert(words[1]), 1, 8).ends()));
                    default -> receive(station);
                }
            } catch (FabricException e) {
                Parent.send(e.code() + " " + e.getMessage());
            }
        }
    }

    private static Station open(Entry entry) {
        Station station = entry.open();
        try {
            station.domain.buffers().allocate(1 << 20).close();
        } catch (FabricException e) {
            station.close();
            throw e;
        }
        Parent.send(DONE);
        return station;
    }

    private static void connect(Station station, Address server) {
        station.connector
                .next(station.connector.connect(server, Connector.NO_DATA))
                .throwIfFailed();
        Parent.send(DONE);
    }

    private static void receive(Station station) throws InterruptedException {
        Operation receive = station.receive(null, Station.ANY, 8);
        station.sleepUntil("a message or a fault", () -> receive.hasEnded() || !station.strays.isEmpty());
        Parent.send(describe(station.strays.isEmpty() ? receive : station.strays.peek()));
        receive.delivers(1, 8);
        station.strays.clear();
        Parent.send("delivered");
    }

    private static String describe(Operation operation) {
        return operation.error == null ? DONE : operation.error + " " + operation.message;
    }

    /** The child, and its soft limit. */
    private final class Starved {
        final Line line;

        private final Resource resource;
        private final ChildJvm child;
        private final String pid;
        private final String usual;
        private long limit;

        Starved(Entry entry, Resource resource) throws IOException, InterruptedException {
            Rig.program("prlimit");
            this.resource = resource;
            Script script = () -> obey(entry);
            // The JVM itself dies if a compiler is refused memory.
            child = script.start(stage.child().options("-Xint").property("jffi.extract.dir", temporary));
            child.expect(entry.info().provider());
            line = Line.to(child);
            pid = Long.toString(child.pid());
            usual = Commands.run("prlimit", "--pid", pid, resource.option, "--noheadings", "--output=SOFT")
                    .strip();
        }

        String ask(Station station, String command) throws InterruptedException {
            line.send(command);
            return station.hear(line);
        }

        int failuresBeforeSuccess(Station station, String command) throws IOException, InterruptedException {
            List<String> before = Footprint.handles(child.pid());
            for (int steps = 0; steps < MAX_STEPS; steps++) {
                restrict(steps);
                String outcome = ask(station, command);
                relieve();
                if (outcome.equals(DONE)) {
                    return steps;
                }
                assertExplained(outcome);
                assertThat(Footprint.handles(child.pid()))
                        .as("held after %s", outcome)
                        .isEqualTo(before);
            }
            throw new AssertionError("'" + command + "' never succeeded");
        }

        void restrict(int steps) throws IOException, InterruptedException {
            limit = resource.limit(Path.of("/proc", pid), steps);
            Commands.run("prlimit", "--pid", pid, resource.option + "=" + limit + ":");
        }

        void relieve() throws IOException, InterruptedException {
            Commands.run("prlimit", "--pid", pid, resource.option + "=" + usual + ":");
        }

        void assertExplained(String outcome) {
            assertThat(outcome).startsWith(resource.code + " ").containsPattern(resource.numbers(limit));
        }
    }
}
