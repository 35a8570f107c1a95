package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Noise;
import org.fabric.itest.interop.RmaChecks;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** RMA, atomics and delivery-complete, to and from libfabric 2.6. */
class CPeerIT {
    private static final List<Integer> LENGTHS = List.of(0, 1, 4096, 8800, 8928, 65_536, 70_001, (2 << 20) + 3);

    @RegisterExtension
    final Network network = new Network();

    /** On host a, the C program is a local peer that our shm cannot reach. */
    @ParameterizedTest
    @CsvSource({"NONE, b", "READ, a", "WRITE, a", "UNSOLICITED, b"})
    void bothDirections(Level level, String host) throws Exception {
        Command program =
                Command.isolated().with(Network.theirs(host), CPeer.compile(network), "-p", "efa", "-f", "efa", "-a");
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
