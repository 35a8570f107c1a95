package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.itest.conformance.Payloads.capped;
import static org.fabric.itest.conformance.Payloads.payload;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.MemoryRegion;
import org.fabric.api.RegistrationMode;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.support.Entries;

/** The numbers that {@code fi_stat} and JMX show. */
@Conformance
class StatisticsIT {
    private static final String PINNED = "domain.pinned_bytes";
    private static final int LARGE = 200_000;

    @Conformance
    void messagesAndTheirBytesAreCounted(Node node, Messaging messaging) throws Exception {
        int large = capped(node.info, LARGE);
        Port port = node.loopback();
        for (int size : List.of(0, 100, large)) {
            Operation receive = port.receive(messaging, large);
            port.send(messaging, payload(size)).succeeds();
            receive.delivers(payload(size));
        }
        Map<String, Long> numbers = port.endpoint.statistics();
        assertThat(numbers)
                .containsEntry("sent.messages", 3L)
                .containsEntry("sent.bytes", large + 100L)
                .containsEntry("received.messages", 3L)
                .containsEntry("received.bytes", large + 100L)
                .containsEntry("rma.operations", 0L);
        if (numbers.getOrDefault("shm.sent.eager", 0L) > 0) {
            assertThat(numbers)
                    .containsEntry("shm.bytes.sent", large + 100L)
                    .containsEntry("shm.bytes.received", large + 100L);
        }
    }

    @Conformance(given = Trait.INJECTS)
    void anInjectedMessageIsCounted(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Operation receive = port.receive(messaging, 8);
        port.inject(messaging, payload(8));
        receive.delivers(payload(8));
        assertThat(port.endpoint.statistics())
                .containsEntry("sent.messages", 1L)
                .containsEntry("sent.bytes", 8L);
    }

    @Conformance(needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE})
    void accessesAreCountedAtTheirInitiator(Node node) throws Exception {
        Port port = node.loopback();
        RemoteRegion region = port.expose(node.block(100));
        port.write(payload(100), region, 0).succeeds();
        port.read(30, region, 0).succeeds();
        assertThat(port.endpoint.statistics())
                .containsEntry("rma.operations", 2L)
                .containsEntry("rma.bytes", 130L)
                .containsEntry("sent.messages", 0L);
    }

    @Conformance
    void theRegistryListsAnEndpointUntilItCloses(Node node) throws Exception {
        Port port = node.loopback();
        assertThat(snapshots(port)).isNotEmpty().allSatisfy(snapshot -> {
            assertThat(snapshot.info()).isEqualTo(port.endpoint.info());
            assertThat(snapshot.peer().isPresent()).isEqualTo(node.isConnected());
            assertThat(snapshot.statistics()).containsKeys("sent.bytes", "errors", PINNED);
        });
        port.endpoint.close();
        assertThat(snapshots(port)).isEmpty();
    }

    @Conformance(needs = {RMA, REMOTE_WRITE})
    void aRegionOnADeviceCountsAsPinned(Node node) throws Exception {
        Port port = node.loopback();
        long before = pinned(port);
        try (MemoryRegion region = node.domain.register(node.block(LARGE).span, Set.of(Access.REMOTE_WRITE))) {
            boolean onDevice = node.info.registrationModes().contains(RegistrationMode.ALLOCATED);
            assertThat(pinned(port) - before).isEqualTo(onDevice ? LARGE : 0);
        }
        assertThat(pinned(port)).isEqualTo(before);
    }

    private static long pinned(Port port) {
        return snapshots(port).get(0).statistics().get(PINNED);
    }

    private static List<EndpointSnapshot> snapshots(Port port) {
        return Entries.REGISTRY.endpoints().stream()
                .filter(snapshot -> snapshot.address().equals(port.endpoint.address()))
                .toList();
    }
}
