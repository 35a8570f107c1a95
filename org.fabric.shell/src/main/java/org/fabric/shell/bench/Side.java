package org.fabric.shell.bench;

import java.time.Duration;
import java.util.List;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.shell.libc.Affinity;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.pair.Station;
import org.fabric.shell.tool.DeviceOptions;
import org.jspecify.annotations.Nullable;

/**
 * One of the two processes.
 *
 * @param memory where the library allocates the buffers, or null for direct ByteBuffers
 * @param more whether a send says that another follows
 * @param warmUp the least traffic before a measurement
 * @param samples how many spells are measured
 * @param probe what tells the distance of the cores around each spell
 */
record Side(
        FabricRegistry registry,
        Info info,
        boolean leads,
        int cpu,
        @Nullable DeviceOptions memory,
        boolean more,
        Duration warmUp,
        Duration duration,
        int samples,
        @Nullable CacheLine probe) {
    private static final byte PAYLOAD = 0x5a;
    private static final byte UNTOUCHED = (byte) 0xff;

    /** Runs one test on an endpoint of its own, and returns its samples, which are of use if this side leads. */
    List<Sample> measure(ControlChannel control, Workload workload, int size) throws InterruptedException {
        try (Station<RdmEndpoint> station = Station.reliable(registry, info);
                Flow data = flow(station, size, workload.burst(), leads);
                Flow replies = flow(station, workload.replySize(size), 1, !leads)) {
            Flow incoming = leads ? replies : data;
            control.sendName(station.endpoint().address());
            Peer peer = station.peers().insert(control.receiveName());
            Traffic traffic =
                    new Traffic(station.endpoint(), station.queue(), peer, leads ? data : replies, incoming, more);
            traffic.postReceives();
            control.write(new byte[1]);
            control.awaitByte();

            List<Sample> measured = new Spells(traffic, control, this, station::close).measure();
            incoming.checkPayload(PAYLOAD);
            return measured;
        }
    }

    /** Pages are placed near the CPU that first touches them. */
    private Flow flow(Station<RdmEndpoint> station, int size, int perRound, boolean outgoing) {
        return Affinity.pinned(cpu, () -> {
            Flow flow = new Flow(station.buffers(), memory, size, perRound);
            flow.fill(outgoing ? PAYLOAD : UNTOUCHED);
            return flow;
        });
    }
}
