package org.fabric.itest.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.Settings;
import org.fabric.examples.provider.LoopProvider;
import org.junit.jupiter.api.Test;

class LoopProviderIT {
    @Test
    void messagesArriveUntilThePeerCloses() {
        LoopProvider provider = new LoopProvider();
        Info info = provider.offers(Hints.any(), Settings.system()).entries().get(0);
        try (Fabric fabric = provider.openFabric(info, Settings.system())) {
            Domain domain = fabric.openDomain(info);
            CompletionQueue queue = domain.openCompletionQueue(16);
            AddressVector peers = domain.openAddressVector();
            RdmEndpoint sender = domain.openRdmEndpoint(info, peers, queue);
            RdmEndpoint receiver = domain.openRdmEndpoint(info, peers, queue);
            Peer peer = peers.insert(receiver.address());
            Buffer buffer = domain.buffers().wrap(new byte[] {1, 2, 0, 0});

            assertThat(sender.injectTagged(peer, 5, buffer, 0, 1)
                            && sender.send(peer, buffer, 1, 1, "sent")
                            && receiver.receive(buffer, 2, 1, "plain")
                            && receiver.receiveTagged(5, buffer, 3, 1, "tagged"))
                    .isTrue();
            receiver.close();
            assertThat(sender.send(peer, buffer, 0, 1, "late")).isTrue();

            List<String> ended = new ArrayList<>();
            queue.poll(completion -> ended.add(completion.context() + " " + completion.error()));
            assertThat(ended).containsExactly("sent null", "plain null", "tagged null", "late PEER_GONE");
            assertThat(buffer.getInt(0)).isEqualTo(0x01020201);
        }
    }
}
