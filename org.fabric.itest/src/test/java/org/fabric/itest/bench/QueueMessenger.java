package org.fabric.itest.bench;

import java.time.Duration;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;

/** Uses the polling API with default hints, and takes a completion for each send and each receive. */
final class QueueMessenger implements Messenger, CompletionHandler {
    private static final long TAG = 1;
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private final EndpointStack stack;
    private final RdmEndpoint endpoint;
    private final CompletionQueue queue;
    private final Peer peer;
    private final Buffer outgoing;
    private final Buffer incoming;
    private final int window;
    private final boolean awaits;
    private int pendingSends;
    private int postedReceives;
    private int arrivals;

    /**
     * Opens an endpoint and meets the other process.
     *
     * @param window how many messages come in a round; the receives of two rounds stay posted
     * @param awaits whether it calls {@code await} in place of {@code poll}
     */
    QueueMessenger(Partner partner, int window, boolean awaits) throws InterruptedException {
        this.window = window;
        this.awaits = awaits;
        Hints hints =
                Hints.builder().provider("shm").caps(Set.of(Capability.TAGGED)).build();
        stack = FabricRegistry.load().openRdmEndpoint(hints, 1024);
        endpoint = stack.endpoint();
        queue = stack.queue();
        outgoing = stack.domain().buffers().allocate(Long.BYTES);
        incoming = stack.domain().buffers().allocate(Long.BYTES);
        postReceives();
        peer = stack.peers()
                .insert(Address.parse(partner.swap(endpoint.address().toString())));
    }

    @Override
    public void send(int count, long word) throws InterruptedException {
        outgoing.putLong(0, word);
        for (int i = 0; i < count; i++) {
            while (!endpoint.sendTagged(peer, TAG, outgoing, 0, Long.BYTES, this)) {
                progress();
            }
            pendingSends++;
        }
        postReceives();
    }

    @Override
    public long receive(int count) throws InterruptedException {
        while (arrivals < count || pendingSends > 0) {
            progress();
        }
        arrivals -= count;
        postedReceives -= count;
        return incoming.getLong(0);
    }

    @Override
    public void onCompletion(Completion completion) {
        completion.throwIfFailed();
        if (completion.kind() == Completion.Kind.SEND) {
            pendingSends--;
        } else {
            arrivals++;
        }
    }

    @Override
    public void close() {
        stack.close();
    }

    private void postReceives() throws InterruptedException {
        for (; postedReceives < 2 * window; postedReceives++) {
            while (!endpoint.receiveTagged(TAG, incoming, 0, Long.BYTES, this)) {
                progress();
            }
        }
    }

    private void progress() throws InterruptedException {
        if (awaits) {
            queue.await(this, PATIENCE);
        } else {
            queue.poll(this);
        }
    }
}
