package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.Noise;
import org.fabric.itest.interop.RmaChecks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Our reliable unconnected endpoints against {@code verbs;ofi_rxm} of libfabric 2.6. */
class RxmInteropOnDevice {
    private static final String PROVIDER = "verbs;ofi_rxm";
    private static final int LARGE = 200_001;

    @RegisterExtension
    final Roce roce = new Roce();

    @ParameterizedTest
    @CsvSource({"true, msg", "true, tagged", "false, msg", "false, tagged"})
    void pingpong(boolean weServe, String mode) throws Exception {
        assertThat(roce.pingpong(weServe, "-p", PROVIDER, "-e", "rdm", "-m", mode))
                .containsExactly("64", "256", "1k", "4k", "64k", "1m");
    }

    /** The atomics alone are several times the credits of either end. */
    @Test
    void accessesMessagesAndAtomicsGoBothWays() throws Exception {
        CPeer c = roce.peer(roce.open(EndpointType.RDM), "-p", PROVIDER, "-a");

        for (int length : List.of(1, 16_384, 16_385, LARGE)) {
            RmaChecks.haveOurMemoryAccessed(c, length);
            RmaChecks.accessTheirMemory(c, length);
            RmaChecks.exchangeWithDelivery(c, length);
        }
        RmaChecks.compareAtomics(c);

        assertThat(c.station.endpoint.statistics())
                .containsEntry("rxm.sent.segmented", 1L)
                .containsEntry("rxm.received.segmented", 1L)
                .containsEntry("rxm.sent.rendezvous", 1L)
                .containsEntry("rxm.received.rendezvous", 1L);
    }

    @Test
    void heapMemoryAndStreamsWorkAndABadKeyIsExplained() throws Exception {
        CPeer c = roce.peer(roce.open(EndpointType.RDM), "-p", PROVIDER);
        Station station = c.station;

        streamToThem(c);
        passThroughTheHeap(c);

        RemoteRegion bad = new RemoteRegion(c.region.base(), c.region.key() ^ 0xff, CPeer.SIZE);
        Operation waiting = station.receive(c.peer, 1, 8);
        station.start(context -> station.endpoint.write(c.peer, c.ours, 0, 8, bad, 0, TransmitFlags.NONE, 0, context))
                .fails(ErrorCode.ACCESS_DENIED, "IBV_WC_REM_ACCESS_ERR");
        waiting.fails(ErrorCode.PEER_GONE, "IBV_WC_REM_ACCESS_ERR");
    }

    @Test
    void libfabricWaitsUntilItIsInserted() throws Exception {
        CPeer c = roce.peer(roce.open(EndpointType.RDM), "-p", PROVIDER);
        Station station = c.station;
        station.peers.remove(c.peer);
        Operation receive = station.receive(null, 1, 8);

        Task<String> send = new Task<>("the C peer", () -> c.run("send", 0, 1, 8, 0, 0));
        station.runUntil("its request", () -> Rxm.count(station, "requests.waiting") == 1);
        assertThat(Rxm.count(station, "peers")).isZero();
        Peer peer = station.peers.insert(c.peer.address());

        send.join();
        receive.succeeds();
        assertThat(receive.peer).isSameAs(peer);
    }

    /** More than the C peer has receives, all sent before the connection stands. */
    private static void streamToThem(CPeer c) throws InterruptedException {
        List<Operation> sends = new ArrayList<>();
        for (int number = 0; number < 300; number++) {
            sends.add(c.station.send(c.peer, number, number));
        }
        for (Operation send : sends) {
            send.succeeds();
        }
        assertThat(c.run("receive", 0, 299, Messages.LARGEST)).isEqualTo("done 299 0");
    }

    private static void passThroughTheHeap(CPeer c) throws InterruptedException {
        Station station = c.station;
        Buffer heap = station.domain.buffers().wrap(new byte[LARGE]);
        Noise noise = new Noise(1, LARGE);
        noise.fill(c.theirs, 0);

        Operation receive = station.receive(c.peer, 1000, heap);
        c.run("send", 0, 1000, LARGE, 0, 0);
        receive.succeeds();
        Operation send = station.start(context -> station.endpoint.sendTagged(c.peer, 1001, heap, 0, LARGE, context));
        c.run("receive", LARGE, 1001, LARGE);
        send.succeeds();
        station.start(context -> station.endpoint.write(
                        c.peer, heap, 0, LARGE, c.region, 2 * LARGE, TransmitFlags.NONE, 0, context))
                .succeeds();

        noise.check(c.theirs, LARGE);
        noise.check(c.theirs, 2 * LARGE);
    }
}
