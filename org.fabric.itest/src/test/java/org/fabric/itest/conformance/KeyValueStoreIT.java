package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.itest.conformance.Payloads.payload;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Hints;
import org.fabric.api.RemoteRegion;
import org.fabric.examples.plain.KeyValueStore;
import org.fabric.itest.support.Entries;

/** The example of a store runs unchanged on every provider. */
class KeyValueStoreIT {
    /** They all hash to one slot, so the two clients race for each. */
    private static final List<String> KEYS = List.of("AaAa", "AaBB", "BBAa", "BBBB");

    @Conformance(
            on = RDM,
            needs = {TAGGED, RMA, ATOMIC})
    void twoClientsShareAStore(Node node) {
        Hints hints = node.entry.hints().build();
        try (AsyncEndpoint server = Entries.REGISTRY.openAsyncEndpoint(hints);
                AsyncEndpoint first = Entries.REGISTRY.openAsyncEndpoint(hints);
                AsyncEndpoint second = Entries.REGISTRY.openAsyncEndpoint(hints)) {
            RemoteRegion region = KeyValueStore.create(server, 1 << 20);
            KeyValueStore one = new KeyValueStore(first, first.peers().insert(server.address()), region);
            KeyValueStore other = new KeyValueStore(second, second.peers().insert(server.address()), region);
            assertThat(one.get("AaAa")).isEmpty();

            CompletableFuture<Void> rival = CompletableFuture.runAsync(() -> {
                other.put(KEYS.get(0), payload(0));
                other.put(KEYS.get(1), payload(1));
            });
            one.put(KEYS.get(2), payload(2));
            one.put(KEYS.get(3), payload(3));
            rival.join();
            for (int i = 0; i < KEYS.size(); i++) {
                assertThat(one.get(KEYS.get(i))).contains(payload(i));
            }
            one.put(KEYS.get(1), payload(100_000));
            assertThat(other.get(KEYS.get(1))).contains(payload(100_000));
        }
    }
}
