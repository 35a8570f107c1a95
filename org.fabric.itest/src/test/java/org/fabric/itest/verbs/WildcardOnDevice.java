package org.fabric.itest.verbs;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.itest.support.Entries.REGISTRY;

import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A server at {@code 0.0.0.0}, on a port with several addresses. */
class WildcardOnDevice {
    private static final String SECOND = "203.0.113.1";

    @RegisterExtension
    final Roce roce = new Roce();

    @Test
    void serverAnswersAtEachAddressOfItsPort() throws Exception {
        secondAddress("add");
        try (AsyncEndpoint server = REGISTRY.openAsyncEndpoint(
                verbs().sourceNode("0.0.0.0").sourceService("4000").build())) {
            assertThat(server.address()).hasToString("fi_sockaddr_in://" + Roce.HOST + ":4000");
            for (String host : List.of(Roce.HOST, SECOND)) {
                try (AsyncEndpoint client = REGISTRY.openAsyncEndpoint(
                        verbs().destinationNode(host).destinationService("4000").build())) {
                    Peer toServer =
                            client.peers().insert(client.info().destination().orElseThrow());
                    client.send(toServer, 1, new byte[1]);
                    server.receive(1, 1).get(60, SECONDS);
                    server.send(server.peers().insert(client.address()), 2, new byte[1]);
                    assertThat(client.receive(2, 1).get(60, SECONDS).source()).isEqualTo(toServer);
                }
            }
        } finally {
            secondAddress("del");
        }
    }

    @Test
    void serverAnswersOneClientAtTwoAddresses() throws Exception {
        secondAddress("add");
        try (AsyncEndpoint server = REGISTRY.openAsyncEndpoint(
                        verbs().sourceNode("0.0.0.0").sourceService("4000").build());
                AsyncEndpoint client =
                        REGISTRY.openAsyncEndpoint(verbs().sourceNode(Roce.HOST).build())) {
            for (String host : List.of(Roce.HOST, SECOND)) {
                Peer toServer = client.peers().insert(Address.parse(host + ":4000"));
                client.send(toServer, 1, new byte[1]);
                server.send(server.receive(1, 1).get(60, SECONDS).sender(), 2, new byte[1]);
                assertThat(client.receive(2, 1).get(60, SECONDS).source()).isEqualTo(toServer);
            }
        } finally {
            secondAddress("del");
        }
    }

    @Test
    void addressIsOfferedFromWhenItIsAddedUntilItIsRemoved() throws Exception {
        Hints atSecond = verbs().sourceNode(SECOND).build();
        assertThat(REGISTRY.find(atSecond)).isEmpty();

        secondAddress("add");
        try {
            assertThat(REGISTRY.find(atSecond)).isNotEmpty();
        } finally {
            secondAddress("del");
        }

        assertThat(REGISTRY.find(atSecond)).isEmpty();
    }

    @Test
    void wildcardReachesNoInterfaceThatTheSettingLeavesOut() {
        Info info = REGISTRY.select(verbs().sourceNode("0.0.0.0").build());
        try (Fabric fabric = Roce.with(new Object[] {"FI_VERBS_IFACE", "ib"}, () -> REGISTRY.openFabric(info))) {
            assertThatThrownBy(() -> fabric.openDomain(info)).hasMessageContaining("no active port has");
        }
    }

    private void secondAddress(String verb) throws Exception {
        roce.run(Command.of(Rig.program("ip"), "address", verb, SECOND + "/24", "dev", "roce0"));
    }

    private static Hints.Builder verbs() {
        return Hints.builder().provider("verbs");
    }
}
