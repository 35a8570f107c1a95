package org.fabric.itest.bench;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Message;
import org.fabric.api.Peer;

/** Uses an endpoint with futures, and arrays, as the README's program does. It joins every future. */
final class FutureMessenger implements Messenger {
    private static final long TAG = 1;

    private final AsyncEndpoint endpoint = FabricRegistry.load()
            .openAsyncEndpoint(Hints.builder().provider("shm").build());
    private final ByteBuffer outgoing = ByteBuffer.allocate(Long.BYTES);
    private final List<CompletableFuture<Void>> sends = new ArrayList<>();
    private final List<CompletableFuture<Message>> receives = new ArrayList<>();
    private final Peer peer;

    FutureMessenger(Partner partner) {
        peer = endpoint.peers()
                .insert(Address.parse(partner.swap(endpoint.address().toString())));
    }

    @Override
    public void send(int count, long word) {
        outgoing.putLong(0, word);
        for (int i = 0; i < count; i++) {
            sends.add(endpoint.send(peer, TAG, outgoing.array()));
        }
        sends.forEach(CompletableFuture::join);
        sends.clear();
    }

    @Override
    public long receive(int count) {
        for (int i = 0; i < count; i++) {
            receives.add(endpoint.receive(TAG, Long.BYTES));
        }
        long word = 0;
        for (CompletableFuture<Message> receive : receives) {
            word = ByteBuffer.wrap(receive.join().bytes()).getLong();
        }
        receives.clear();
        return word;
    }

    @Override
    public void close() {
        endpoint.close();
    }
}
