package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.LOCAL_COMM;
import static org.fabric.api.Capability.PEER;
import static org.fabric.api.Capability.REMOTE_COMM;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.ADDRESS_IN_USE;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.CHOOSES_ADDRESS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.DomainCapability;
import org.fabric.api.Info;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.io.TempDir;

/** What an entry says of itself, and how its endpoints are named and reached. */
@Conformance(everywhere = true)
class EntryIT {
    @Conformance
    void objectsKnowTheirEntry(Node node) {
        assertEquals(node.info, node.domain.info());
        assertEquals(node.info, node.open().endpoint.info());
    }

    @Conformance
    void addressesAreDistinctAndSurviveTextAndBytes(Node node) {
        Address address = node.open().endpoint.address();

        assertNotEquals(address, node.open().endpoint.address());
        assertEquals(node.info.addressFormat(), address.format());
        assertEquals(address, Address.parse(address.toString()));
        assertEquals(address, Address.of(address.format(), address.bytes()));
    }

    @Conformance(on = RDM, given = CHOOSES_ADDRESS)
    void addressOfALiveEndpointIsRefusedAndItsOwnerUndisturbed(Node node, Messaging messaging) throws Exception {
        Port owner = node.loopback();
        Info same = node.info.toBuilder().source(owner.endpoint.address()).build();

        assertRefused(ADDRESS_IN_USE, () -> node.domain.openRdmEndpoint(same, owner.peers, owner.inbox.queue));
        owner.assertUsable(messaging);
    }

    @Conformance
    void statisticsAreASortedSnapshot(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Map<String, Long> snapshot = port.endpoint.statistics();
        Map<String, Long> copy = Map.copyOf(snapshot);
        port.assertUsable(messaging);

        assertEquals(copy, snapshot);
        assertThat(List.copyOf(snapshot.keySet())).isSorted();
    }

    /** The data path between an owner and its peer belongs to the toolkit, and is tested with each peer provider. */
    @Conformance(needs = PEER)
    void peerEntryAsksNothingOfItsOwner(Node node) {
        Info info = Entries.REGISTRY.select(node.entry
                .hints()
                .caps(Set.of(PEER))
                .domainCaps(Set.of(DomainCapability.PEER))
                .modes(Set.of())
                .build());

        assertThat(info.caps()).contains(PEER);
        assertThat(info.injectSize()).isPositive();
    }

    @Conformance(needs = LOCAL_COMM)
    void reachesThisHost(Pair pair, Messaging messaging) throws Exception {
        pair.run(side -> exchange(side, messaging), side -> exchange(side, messaging));
    }

    /** Stands in for a second host: the far side has a directory of its own for all that is local to a host. */
    @Conformance(needs = REMOTE_COMM)
    void reachesAPeerThatSharesOnlyTheNetwork(Node node, Messaging messaging, @TempDir Path home) throws Exception {
        ChildJvm.Builder apart = ChildJvm.running(FarProcess.class)
                .property("java.io.tmpdir", home)
                .property("FI_SHM_DIR", home.resolve("shm"));
        try (FarProcess process = new FarProcess(apart)) {
            new Pair(node.entry, Pair.Placement.PROCESSES, DeviceEnds.BOTH, process)
                    .run(side -> exchange(side, messaging), side -> exchange(side, messaging));
        }
    }

    /** Both sides make first contact at once. */
    private static void exchange(Side side, Messaging messaging) throws InterruptedException {
        for (int size : Payloads.few(side.info)) {
            Operation send = side.send(messaging, payload(size));
            side.receive(messaging, size).delivers(payload(size));
            send.succeeds();
        }
    }
}
