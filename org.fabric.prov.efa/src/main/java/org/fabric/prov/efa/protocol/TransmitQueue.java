package org.fabric.prov.efa.protocol;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.efa.send.PeerSender;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.IntrusiveList;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/**
 * The application's operations for one peer that have not started yet, in order. They wait for the peer's handshake,
 * for credit, or for room in the send queue. An inject cannot wait, so it is refused instead.
 */
final class TransmitQueue {
    private final TransportHost host;
    private final Initiator initiator;
    private final PeerSender sender;
    private final Pool<Entry> spares;
    private final IntrusiveList<Entry> waiting = new IntrusiveList<>();

    /** Whether a call was refused, whose caller has yet to be told to try again. */
    private boolean refusedCaller;

    /** The carrier of an operation that waits. */
    static final class Entry implements Carrier {
        private final IntrusiveList.Node<Entry> node = new IntrusiveList.Node<>(this);
        private @Nullable TransmitQueue queue;
        private @Nullable Operation operation;

        @Override
        public void abandon(Failure why) {
            requireNonNull(queue).abandon(this, why);
        }
    }

    TransmitQueue(TransportHost host, Initiator initiator, PeerSender sender, Pool<Entry> spares) {
        this.host = host;
        this.initiator = initiator;
        this.sender = sender;
        this.spares = spares;
    }

    /** See {@link Route#inject}. */
    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        return (waiting.isEmpty() && initiator.inject(tagged, tag, hasData, data, buffer, offset, length)) || refuse();
    }

    /** See {@link Route#post}. */
    boolean post(Operation operation) {
        if (waiting.isEmpty() && initiator.start(operation)) {
            return true;
        }
        if (operation.mustCopyNow()) {
            return refuse();
        }
        Entry entry = spares.take();
        entry.queue = this;
        entry.operation = operation;
        operation.carriedBy(entry);
        waiting.addLast(entry.node);
        return true;
    }

    /** Starts operations until one must go on waiting. */
    void startWaiting() {
        for (Entry first = waiting.first();
                first != null && initiator.start(requireNonNull(first.operation));
                first = waiting.first()) {
            remove(first);
        }
    }

    /** Tells a caller that was refused to try again, if there is room now. */
    void easeIfRefused() {
        if (refusedCaller && waiting.isEmpty() && initiator.canRequest(1)) {
            refusedCaller = false;
            host.eased();
        }
    }

    boolean isEmpty() {
        return waiting.isEmpty();
    }

    boolean hasRefusedCaller() {
        return refusedCaller;
    }

    void failAll(Failure why) {
        for (Entry first = waiting.first(); first != null; first = waiting.first()) {
            host.fail(remove(first), why);
        }
    }

    private void abandon(Entry entry, Failure why) {
        if (entry.equals(waiting.first())) {
            // The next one must not start at once, because it may use the same closed buffer.
            sender.resumeSoon();
        }
        host.fail(remove(entry), why);
    }

    private Operation remove(Entry entry) {
        Operation operation = requireNonNull(entry.operation);
        entry.node.unlink();
        entry.queue = null;
        entry.operation = null;
        spares.give(entry);
        return operation;
    }

    private boolean refuse() {
        refusedCaller = true;
        return false;
    }
}
