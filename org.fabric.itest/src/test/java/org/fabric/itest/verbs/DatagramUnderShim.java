package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Queue;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.CompletionQueue;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.Fabric;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.Entries;
import org.fabric.util.verbs.Abi;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A datagram endpoint, which sends to itself, on a device that fails. */
class DatagramUnderShim {
    private static final Shim SHIM = Shim.load();

    private final Queue<String> unread = new ArrayDeque<>();
    private Fabric fabric;
    private Domain domain;
    private CompletionQueue queue;
    private DgramEndpoint endpoint;
    private Peer self;
    private Buffer memory;

    @BeforeEach
    void open() {
        SHIM.shim_reset();
        Info info = Roce.entry(EndpointType.DGRAM);
        fabric = Entries.REGISTRY.openFabric(info);
        domain = fabric.openDomain(info);
        queue = domain.openCompletionQueue(16);
        memory = domain.buffers().allocate(8);
        openEndpoint();
    }

    @AfterEach
    void close() {
        fabric.close();
    }

    @Test
    void failedReceiveIsAFaultAndTheNextDatagramArrives() throws Exception {
        SHIM.shim_fail_next(Shim.RECEIVE, Shim.LOCAL_PROTECTION_ERROR);

        send();

        assertThat(next("FAULT")).contains("a receive of a datagram", "IBV_WC_LOC_PROT_ERR");
        assertThat(next("SEND")).isEqualTo("SEND null ");
        assertThat(endpoint.statistics()).containsEntry("verbs.datagrams.dropped", 1L);
        assertWorks();
    }

    @Test
    void sendQueueThatStopsAtAFailedSendIsRestarted() throws Exception {
        SHIM.shim_fail_next(Shim.SEND, Shim.LOCAL_PROTECTION_ERROR);

        send();

        assertThat(next("SEND")).contains("IBV_WC_LOC_PROT_ERR");
        assertWorks();
    }

    @Test
    void eachOutageOfThePortIsAFault() throws Exception {
        for (int outage = 0; outage < 2; outage++) {
            SHIM.shim_set_port(false, 0);
            SHIM.shim_raise(Abi.IBV_EVENT_PORT_ERR);
            assertThat(next("FAULT")).contains("NETWORK_DOWN", "port 1 of rxe0 is down");

            SHIM.shim_set_port(true, 0);
            SHIM.shim_raise(Abi.IBV_EVENT_PORT_ACTIVE);
            queue.await(completion -> unread.add(completion.toString()), Station.PATIENCE.dividedBy(1000));
            assertWorks();
        }
    }

    @Test
    void newLidIsAFaultAndTheNextEndpointHasIt() throws Exception {
        byte[] stale = endpoint.address().bytes();
        SHIM.shim_set_port(true, 7);

        SHIM.shim_raise(Abi.IBV_EVENT_LID_CHANGE);

        assertThat(next("FAULT")).contains("ADDRESS_NOT_AVAILABLE", "lacks its LID 0", "open another endpoint");
        openEndpoint();
        int lid = 20;
        assertThat(stale[lid]).isZero();
        assertThat(endpoint.address().bytes()[lid]).isEqualTo((byte) 7);
        assertWorks();
    }

    @Test
    void deviceThatFailsEndsThePostedReceives() throws Exception {
        assertThat(endpoint.receive(memory, 0, 8, null)).isTrue();

        SHIM.shim_raise(Abi.IBV_EVENT_DEVICE_FATAL);

        assertThat(next("FAULT")).contains("NO_DEVICE", "IBV_EVENT_DEVICE_FATAL");
        assertThat(next("RECEIVE")).contains("IBV_EVENT_DEVICE_FATAL");
    }

    private void openEndpoint() {
        AddressVector peers = domain.openAddressVector();
        endpoint = domain.openDgramEndpoint(domain.info(), peers, queue);
        self = peers.insert(endpoint.address());
    }

    private void send() {
        assertThat(endpoint.send(self, memory, 0, 8, null)).isTrue();
    }

    private void assertWorks() throws InterruptedException {
        assertThat(endpoint.receive(memory, 0, 8, null)).isTrue();
        send();
        assertThat(next("SEND")).isEqualTo("SEND null ");
        assertThat(next("RECEIVE")).isEqualTo("RECEIVE null ");
        assertThat(unread).isEmpty();
    }

    /** Returns the next completion of a kind, as its kind, error and message. */
    private String next(String kind) throws InterruptedException {
        while (unread.stream().noneMatch(text -> text.startsWith(kind))) {
            int count = queue.await(
                    done -> unread.add(done.kind() + " " + done.error() + " " + done.errorMessage()), Station.PATIENCE);
            assertThat(count).as("waiting for a %s, with %s", kind, unread).isPositive();
        }
        String first = unread.stream()
                .filter(text -> text.startsWith(kind))
                .findFirst()
                .orElseThrow();
        unread.remove(first);
        return first;
    }
}
