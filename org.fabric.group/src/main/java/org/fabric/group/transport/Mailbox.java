package org.fabric.group.transport;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;

/** Sends and receives {@link Notice}s. No call waits: what the endpoint refuses is tried again by {@link #flush()}. */
final class Mailbox {
    private static final int OPEN_RECEIVES = 4;

    private final RdmEndpoint endpoint;
    private final Buffers buffers;
    private final Roster roster;
    private final Listener listener;

    private final Queue<BooleanSupplier> refused = new ConcurrentLinkedQueue<>();
    private final AtomicInteger unsent = new AtomicInteger();

    /** Takes what arrives, on the thread that drives progress. */
    interface Listener {
        void onNotice(Notice notice);

        /** Learns that the rank given to {@link Mailbox#watch} can no longer be reached. */
        void onSilence(int rank, String cause);
    }

    Mailbox(RdmEndpoint endpoint, Buffers buffers, Roster roster, Listener listener) {
        this.endpoint = endpoint;
        this.buffers = buffers;
        this.roster = roster;
        this.listener = listener;
    }

    void open() {
        for (int i = 0; i < OPEN_RECEIVES; i++) {
            new Receive(Request.ANY).post();
        }
    }

    /** Keeps a receive posted for one rank, so that the provider reports that rank's end. */
    void watch(int rank) {
        new Receive(rank).post();
    }

    /** Sends a notice. If the rank is gone, nothing follows. */
    void send(int rank, Notice notice) {
        send(rank, notice, () -> {});
    }

    void send(int rank, Notice notice, Runnable ifUndelivered) {
        CompletionHandler sent = completion -> {
            unsent.decrementAndGet();
            if (completion.failed()) {
                ifUndelivered.run();
            }
        };
        Buffer message = buffers.wrap(notice.encode());
        unsent.incrementAndGet();
        attempt(() -> endpoint.send(roster.peer(rank), message, 0, message.size(), sent));
    }

    boolean hasUnsent() {
        return unsent.get() > 0;
    }

    void flush() {
        for (int left = refused.size(); left > 0; left--) {
            BooleanSupplier operation = refused.poll();
            if (operation != null) {
                attempt(operation);
            }
        }
    }

    private void attempt(BooleanSupplier operation) {
        try {
            if (!operation.getAsBoolean()) {
                refused.add(operation);
            }
        } catch (ClosedException e) {
            // The other ranks learn of that from their providers.
        }
    }

    private final class Receive implements CompletionHandler {
        private final int source;
        private final byte[] bytes = new byte[Notice.MAX_BYTES];
        private final Buffer buffer = buffers.wrap(bytes);

        Receive(int source) {
            this.source = source;
        }

        void post() {
            Peer peer = source == Request.ANY ? null : roster.peer(source);
            attempt(() -> endpoint.receive(peer, buffer, 0, bytes.length, ReceiveFlags.NONE, this));
        }

        @Override
        public void onCompletion(Completion completion) {
            if (completion.failed() && source != Request.ANY) {
                listener.onSilence(source, completion.errorMessage());
                return;
            }
            Notice notice = completion.failed() ? null : Notice.decode(bytes, (int) completion.length());
            post();
            if (notice != null && notice.sender() >= 0 && notice.sender() < roster.size()) {
                listener.onNotice(notice);
            }
        }
    }
}
