package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.fabric.api.AtomicOp;
import org.fabric.api.AuthKey;
import org.fabric.api.Datatype;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Info;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.RmaChecks;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** RMA and delivery-complete, to and from libfabric 2.6. */
class CPeerIT {
    private static final List<Integer> LENGTHS = List.of(0, 1, 4096, 16_384, 65_536, 65_537, (2 << 20) + 3);

    @RegisterExtension
    final Workbench bench = new Workbench();

    @RegisterExtension
    final Tcp tcp = new Tcp();

    @ParameterizedTest
    @CsvSource({"127.0.0.1, true", "::1, false"})
    void bothDirections(String node, boolean weDial) throws Exception {
        CPeer c = start(node);
        if (!weDial) {
            c.run("read", 0, 0, 8);
        }
        for (int length : LENGTHS) {
            RmaChecks.accessTheirMemory(c, length);
            RmaChecks.haveOurMemoryAccessed(c, length);
            RmaChecks.exchangeWithDelivery(c, length);
        }
        assertThat(Tcp.statistic(c.station, "tcp.received.rendezvous")).isEqualTo(3);
        c.station.assertSettled();
    }

    @Test
    void itIsReachedOverTheWireThoughShmIsOn() throws Exception {
        CPeer c = start("127.0.0.1", Tcp.openAt("127.0.0.1", "FI_TCP_ENABLE_SHM_TRANSFER", true));
        RmaChecks.exchangeWithDelivery(c, 8);
        assertThat(c.station.endpoint.statistics())
                .containsEntry("shm.channels", 0L)
                .containsEntry("tcp.connections", 1L);
    }

    @Test
    void atomicFailsClearlyAndAloneAndABadKeyEndsTheConnection() throws Exception {
        CPeer c = start("127.0.0.1");
        RdmEndpoint endpoint = c.station.endpoint;
        c.station
                .start(context -> endpoint.atomic(
                        c.peer,
                        AtomicOp.SUM,
                        Datatype.UINT64,
                        c.ours.span(0, 8),
                        c.region,
                        0,
                        TransmitFlags.NONE,
                        context))
                .fails(ErrorCode.NOT_SUPPORTED, "protocol has no atomics");
        RmaChecks.accessTheirMemory(c, 8);

        RemoteRegion wrong = new RemoteRegion(c.region.base(), c.region.key() + 1, 8);
        c.station
                .start(context -> endpoint.read(c.peer, c.ours, 0, 8, wrong, 0, context))
                .findsThePeerGone();
    }

    /** libfabric accepts the request, whose extra bytes it ignores, and proves nothing. */
    @Test
    void endpointWithASharedKeyDeniesIt() throws Exception {
        Info info = Tcp.entryAt("127.0.0.1", EndpointType.RDM).toBuilder()
                .authKey(AuthKey.of("the key of this service"))
                .build();
        CPeer c = start("127.0.0.1", Station.open(Entries.openFabric(info, Map.of()), info, Station.CAPACITY));

        c.station.send(c.peer, 1, 8).fails(ErrorCode.ACCESS_DENIED, "may be a C program");
    }

    private CPeer start(String node) throws IOException, InterruptedException {
        return start(node, Tcp.openAt(node));
    }

    private CPeer start(String node, Station station) throws IOException, InterruptedException {
        Command program = Command.onLibfabric()
                .with("FI_TCP_MAX_SAVED_SIZE=65536", CPeer.compile(bench), "-p", "tcp", "-s", node);
        return tcp.keep(new CPeer(tcp.keep(station), program, bench.file("memory")));
    }
}
