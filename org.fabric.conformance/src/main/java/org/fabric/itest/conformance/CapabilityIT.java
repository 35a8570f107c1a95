package org.fabric.itest.conformance;

import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.MULTI_RECV;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.RMA_EVENT;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.TAGGED_DIRECTED_RECV;
import static org.fabric.api.Capability.TAGGED_MULTI_RECV;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.NOT_SUPPORTED;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.EnumSet;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Counter.Event;
import org.fabric.api.EndpointOptions;
import org.fabric.api.ErrorCode;
import org.fabric.api.Info;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TaggedOperations.PeekAction;
import org.fabric.itest.support.Entries;

/** An endpoint does what was asked for, and refuses the rest. */
class CapabilityIT {
    @Conformance
    void entryNarrowedToOneCallRefusesAllOthers(Node node, Call wanted) throws Exception {
        Node narrow =
                node.another(new Setup().only(wanted.primary, wanted.direction).setting("FI_LINGER_MS", 0));
        Port port = narrow.loopback();
        RemoteRegion region = new RemoteRegion(0, 1, 8);
        Buffer buffer = node.buffer(Memory.DIRECT, 8);

        for (Call call : Call.values()) {
            if (call.primary != wanted.primary || call.direction != wanted.direction) {
                assertRefused(
                        NOT_SUPPORTED, () -> call.make(port.endpoint, call.peerOf(port), buffer, 0, 8, region, null));
            }
        }
        narrow.assertAllRead();
        port.inbox.retry(wanted, () -> wanted.make(port.endpoint, wanted.peerOf(port), buffer, 0, 8, region, null));
        port.endpoint.close();
        port.inbox.queue.poll(Inbox.IGNORE);
    }

    @Conformance(on = RDM)
    void sourcesAndIdsMustBeAskedFor(Node node, Messaging messaging) throws Exception {
        Port port = node.another(new Setup().only(messaging.capability())).loopback();

        assertRefused(NOT_SUPPORTED, () -> port.receiveFrom(port.peer, messaging, 8));
        assertRefused(
                NOT_SUPPORTED, () -> port.peers.insert(node.open().endpoint.address(), 7));
        assertRefused(NOT_SUPPORTED, () -> port.peek(port.peer, 0, 0, PeekAction.LEAVE));
        assertEquals(1, port.peers.size());
        port.assertUsable(messaging);
    }

    @Conformance(needs = {MSG, TAGGED, SEND, RECV, TAGGED_DIRECTED_RECV})
    void taggedSourcesDoNotBringUntaggedOnes(Node node) throws Exception {
        Port port = node.another(new Setup().only(MSG, TAGGED, TAGGED_DIRECTED_RECV))
                .loopback();

        assertRefused(NOT_SUPPORTED, () -> port.receiveFrom(port.peer, Messaging.UNTAGGED, 8));
        port.receiveFrom(port.peer, Messaging.TAGGED, 8).cancel();
    }

    @Conformance(needs = {TAGGED, SEND, RECV, DIRECTED_RECV})
    void untaggedSourcesBringTaggedOnes(Node node) throws Exception {
        Port port = node.another(new Setup().only(TAGGED, DIRECTED_RECV)).loopback();

        assertSame(
                port.peer,
                port.receiveFrom(port.peer, Messaging.TAGGED, 8).cancel().peer());
    }

    /** The registry keeps secondary capabilities, so here the application takes them out. */
    @Conformance
    void secondaryCapabilitiesApplyOnlyWhereTheEntryHasThem(Node node, Messaging messaging) {
        Port port = node.open(new Setup().without(MULTI_RECV, TAGGED_MULTI_RECV, RMA_EVENT));

        assertRefused(
                NOT_SUPPORTED,
                () -> messaging.receive(port.endpoint, null, node.block(1000).span, ReceiveFlags.MULTI_RECV, null));
        EndpointOptions counted = EndpointOptions.defaults().withCounter(Event.REMOTE_WRITE, node.domain.openCounter());
        assertRefused(NOT_SUPPORTED, () -> port.openAnother(counted));
    }

    @Conformance(needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE})
    void endpointServesOnlyTheDirectionsThatItAskedFor(Node node) throws Exception {
        Port port = node.partnerOf(node.unlinked(new Setup().without(REMOTE_WRITE)));
        Block block = node.block(payload(8));
        RemoteRegion region = port.expose(block);

        port.read(8, region, 0).delivers(payload(8));
        assertNotNull(port.write(new byte[8], region, 0).ends().error());
        block.assertHolds(payload(8));
        if (TOLERANT.holdsFor(node.info)) {
            port.read(8, region, 0).delivers(payload(8));
        }
    }

    @Conformance(on = RDM)
    void entryThatAsksForMoreThanIsOfferedIsRefused(Node node) {
        Port port = node.open();
        Info greedy =
                node.info.toBuilder().caps(EnumSet.allOf(Capability.class)).build();
        Info foreign = node.info.toBuilder().provider("another").build();

        assertRefused(() -> node.domain.openRdmEndpoint(greedy, port.peers, port.inbox.queue));
        assertRefused(() -> node.fabric.openDomain(foreign));
        assertRefused(() -> node.fabric.openDomain(
                node.info.toBuilder().fabricName("another").build()));
        assertRefused(ErrorCode.NO_DEVICE, () -> Entries.REGISTRY.openFabric(foreign));
    }
}
