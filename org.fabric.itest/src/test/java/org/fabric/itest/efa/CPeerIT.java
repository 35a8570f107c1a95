package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Noise;
import org.fabric.itest.interop.RmaChecks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** RMA, atomics and delivery-complete, to and from libfabric 2.6. */
class CPeerIT {
    private static final List<Integer> LENGTHS = List.of(0, 1, 4096, 8800, 8928, 65_536, 70_001, (2 << 20) + 3);

    private static final int RUNT = 307_200;

    @RegisterExtension
    final Network network = new Network();

    /** On host a, the C program is a local peer that our shm cannot reach. */
    @ParameterizedTest
    @CsvSource({"NONE, b", "READ, a", "WRITE, a", "UNSOLICITED, b"})
    void bothDirections(Level level, String host) throws Exception {
        Command program = network.cPeer(host);
        String memory = network.file("memory").toString();
        Trace trace = network.level(level).trace();

        Team.play(network.hosts("a"), team -> {
            CPeer c = new CPeer(team.open(), program, Path.of(memory));
            for (int length : LENGTHS) {
                RmaChecks.accessTheirMemory(c, length);
                RmaChecks.haveOurMemoryAccessed(c, length);
                RmaChecks.exchangeWithDelivery(c, length);
            }
            RmaChecks.compareAtomics(c);
            Efa.assertSent(c.station, 0, LENGTHS.size());
            Efa.assertReceived(c.station, 0, LENGTHS.size());
            receiveOnTheHeap(c, level);
        });

        assertThat(trace.initiators("read")).as("ends that read by RDMA").isEqualTo(level.has(Level.READ) ? 2 : 0);
        assertThat(trace.initiators("write")).as("ends that wrote by RDMA").isEqualTo(level.has(Level.WRITE) ? 2 : 0);
    }

    /** A runt is the start of a message, which libfabric sends ahead in packets. The rest is read. */
    @ParameterizedTest(name = "reordered {0}")
    @ValueSource(booleans = {false, true})
    void runtsArrive(boolean reordered) throws Exception {
        if (reordered) {
            network.set("EFA_SIM_REORDER", Soak.SEED);
        }
        Command program = network.cPeer("b", "FI_EFA_RUNT_SIZE=" + RUNT, "FI_EFA_INTER_MIN_READ_MESSAGE_SIZE=100000");
        String memory = network.file("memory").toString();
        Team.play(network.hosts("a"), team -> {
            CPeer c = new CPeer(team.open(), program, Path.of(memory));
            RmaChecks.exchangeWithDelivery(c, 1);
            int sent = 0;
            for (int length : List.of(2 << 20, RUNT, RUNT + 1)) {
                for (int room : List.of(length, length - 1, RUNT / 2)) {
                    for (int way = 0; way < 4; way++, sent++) {
                        receiveRunt(c, new Noise(sent, length), room, way % 2 == 0, way / 2 == 0);
                    }
                }
            }
            assertThat(c.station.endpoint.statistics())
                    .containsEntry("efa.runts", (long) sent)
                    .containsEntry("efa.held.bytes", 0L);
            assertThat(Efa.count(c.station, "efa.nacks.sent")).isPositive();
        });
    }

    /** libfabric has no packet that would end its receive, so it must get the rest of the message. */
    @Test
    void messageArrivesWholeAlthoughItsBufferIsClosedUnderIt() throws Exception {
        Command program = network.cPeer("b");
        String memory = network.file("memory").toString();
        Team.play(network.hosts("a"), team -> {
            CPeer c = new CPeer(team.open(), program, Path.of(memory));
            RmaChecks.exchangeWithDelivery(c, 1);
            Noise noise = new Noise(1, 900_000);
            Buffer buffer = c.station.domain.buffers().allocate(noise.length());
            noise.fill(buffer, 0);
            Operation send = c.station.start(
                    context -> c.station.endpoint.sendTagged(c.peer, 5, buffer, 0, buffer.size(), context));
            buffer.close();
            send.fails(ErrorCode.CANCELED, "buffer was closed");
            c.run("receive", 0, 5, noise.length());
            noise.check(c.theirs, 0);
        });
    }

    private static void receiveRunt(CPeer c, Noise noise, int room, boolean expected, boolean direct)
            throws InterruptedException {
        Station station = c.station;
        Buffer buffer = direct
                ? station.domain.buffers().allocate(room)
                : station.domain.buffers().wrap(new byte[room]);
        noise.fill(c.theirs, 0);
        Operation receive = expected ? station.receive(c.peer, 9, buffer) : null;
        c.begin("send", 0, 9, noise.length(), 0, 0);
        if (!expected) {
            station.runUntil("the message", () -> Efa.count(station, "unexpected.messages") == 1);
            receive = station.receive(c.peer, 9, buffer);
        }
        c.finish();
        if (room < noise.length()) {
            receive.fails(ErrorCode.TRUNCATED, "");
        } else {
            receive.succeeds();
        }
        byte[] found = new byte[room];
        byte[] wanted = new byte[room];
        buffer.get(0, found);
        c.theirs.get(0, wanted);
        assertThat(Arrays.mismatch(found, wanted)).as("the first wrong byte").isNegative();
    }

    /** The device cannot read into the heap, so libfabric is asked to send the message after all. */
    private static void receiveOnTheHeap(CPeer c, Level level) throws InterruptedException {
        Noise noise = new Noise(9, 2 << 20);
        noise.fill(c.theirs, 0);
        Buffer heap = c.station.domain.buffers().wrap(new byte[(int) noise.length()]);
        long declined = Efa.count(c.station, "efa.nacks.sent");
        Operation receive = c.station.receive(c.peer, 9, heap);
        c.run("send", 0, 9, noise.length(), 0, 0);
        receive.succeeds();
        noise.check(heap, 0);
        assertThat(Efa.count(c.station, "efa.nacks.sent") - declined).isEqualTo(level.has(Level.READ) ? 1 : 0);
    }
}
