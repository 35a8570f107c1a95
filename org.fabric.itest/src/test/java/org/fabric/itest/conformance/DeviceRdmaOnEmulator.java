package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.itest.conformance.DeviceMemoryIT.LONG;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.Map;
import org.fabric.api.Completion.Kind;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.cuda.CudaSim;
import org.junit.jupiter.api.AfterEach;

/** On a network device that takes device memory, and a driver with {@code CUDA_SIM_PEERMEM=1}: each way is tried in turn. */
@Conformance(needs = {HMEM, RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE})
class DeviceRdmaOnEmulator {
    private static final String NO_DMABUF = "cuMemGetHandleForAddressRange=801";

    /** An adapter's library may copy an arrival of so many bytes with the processor, so they must go to the host. */
    private static final int SHORT = 64;

    @AfterEach
    void heal() {
        CudaSim.fail("");
    }

    @Conformance
    void memoryIsRegisteredAsADmabuf(Node node) throws Exception {
        Map<String, Long> numbers = transfer(node);
        assertInPlace(numbers);
        assertThat(numbers).containsEntry("hmem.rdma.pointers", 0L);
    }

    @Conformance
    void orElseByItsPointer(Node node) throws Exception {
        CudaSim.fail(NO_DMABUF);
        Map<String, Long> numbers = transfer(node);
        assertInPlace(numbers);
        assertThat(numbers).containsEntry("hmem.rdma.dmabufs", 0L);
    }

    @Conformance(given = Trait.TOLERANT)
    void orElseItGoesThroughTheHost(Node node) throws Exception {
        CudaSim.fail(NO_DMABUF + ",peermem=1");
        assertThat(transfer(node))
                .containsEntry("hmem.rdma.bytes", 0L)
                .containsEntry("hmem.staged.to_host.bytes", 3L * LONG)
                .containsEntry("hmem.staged.to_device.bytes", 3L * LONG);
    }

    @Conformance
    void shortMessageReachesALongReceiveByWayOfTheHost(Node node) throws Exception {
        Port port = node.loopback();
        Operation receive = port.receive(Messaging.any(node.info), 100_000);
        port.send(Messaging.any(node.info), payload(SHORT)).succeeds();

        receive.delivers(payload(SHORT));
        assertThat(port.endpointOf(Kind.SEND).statistics()).containsEntry("hmem.staged.to_device.bytes", (long) SHORT);
    }

    @Conformance(on = RDM)
    void soDoesAShortPieceOfAReadOnVerbs(Node node) throws Exception {
        assumeTrue(node.info.provider().startsWith("verbs"));
        Port port = node.loopback();
        RemoteRegion region = port.expose(node.deviceBlock(100_000 + SHORT).fill(payload(100_000 + SHORT)));
        Scatter target = new Scatter(List.of(node.deviceBlock(100_000), node.deviceBlock(SHORT)));
        port.start(
                        Kind.READ,
                        context ->
                                port.endpoint.read(port.peer, target.spans(), region, 0, TransmitFlags.NONE, context))
                .succeeds();

        target.assertHolds(payload(100_000 + SHORT));
        assertThat(port.endpoint.statistics()).containsEntry("hmem.staged.to_device.bytes", (long) SHORT);
    }

    /** Makes a send, a write and a read, and returns the statistics. */
    private static Map<String, Long> transfer(Node node) throws InterruptedException {
        Port port = node.loopback();
        Operation receive = port.receive(Messaging.any(node.info), LONG);
        port.send(Messaging.any(node.info), payload(LONG)).succeeds();
        receive.delivers(payload(LONG));
        RemoteRegion region = port.expose(node.deviceBlock(LONG));
        port.write(payload(1, LONG), region, 0).succeeds();
        port.read(LONG, region, 0).delivers(payload(1, LONG));
        return port.endpointOf(Kind.SEND).statistics();
    }

    private static void assertInPlace(Map<String, Long> numbers) {
        assertThat(numbers)
                .containsEntry("hmem.rdma.bytes", 4L * LONG)
                .containsEntry("hmem.refusals", 0L)
                .containsEntry("hmem.staged.to_host.bytes", 0L);
        assertThat(numbers.get("hmem.staged.to_device.bytes")).isLessThanOrEqualTo(SHORT);
    }
}
