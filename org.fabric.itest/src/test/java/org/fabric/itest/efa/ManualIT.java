package org.fabric.itest.efa;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Station;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs the code of docs/efa.md. */
class ManualIT {
    @RegisterExtension
    final Network network = new Network();

    @Test
    void aMessageCrossesTheDevice() throws Exception {
        network.shm(false);
        Team.play(network.hosts("a"), team -> {
            Station receiver = team.open();
            byte[] text = new byte[5];

            greet(receiver.endpoint.address().toString());

            receiver.receive(null, 1, receiver.domain.buffers().wrap(text)).succeeds();
            assertThat(text).asString(UTF_8).isEqualTo("Hello");
        });
    }

    private static void greet(String address) {
        Hints hints = Hints.builder().provider("efa").build();
        try (AsyncEndpoint endpoint = FabricRegistry.load().openAsyncEndpoint(hints)) {
            Peer peer = endpoint.peers().insert(Address.parse(address)); // the text of the other endpoint's address()
            endpoint.send(peer, 1, "Hello".getBytes(UTF_8)).join();
        }
    }
}
