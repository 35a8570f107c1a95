package org.fabric.group.transport;

import java.time.Duration;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.TransmitFlags;

/** Starts the operations of one group, by rank. Where the endpoint has no room, a call without a future waits for it. */
public final class Initiator {
    /** How long to wait before an operation that was refused is tried again, unless room is reported sooner. */
    private static final Duration RETRY = Duration.ofMillis(1);

    private final Communicator communicator;
    private final RdmEndpoint endpoint;
    private final Backlog backlog;
    private final Waiter waiter;

    /** One call of the endpoint that starts an operation. */
    @FunctionalInterface
    public interface Operation {
        /** Returns whether the endpoint has accepted it. */
        boolean start(RdmEndpoint endpoint, Peer peer, Request request);
    }

    Initiator(Communicator communicator, RdmEndpoint endpoint, Backlog backlog, Waiter waiter) {
        this.communicator = communicator;
        this.endpoint = endpoint;
        this.backlog = backlog;
        this.waiter = waiter;
    }

    /** Sends a message whose buffer is free again at once. */
    public void inject(int rank, long tag, Buffer buffer, long length) {
        Peer peer = communicator.peer(rank);
        while (!endpoint.injectTagged(peer, Tags.of(communicator.members().context(rank), tag), buffer, 0, length)) {
            waiter.pause(RETRY);
        }
    }

    /** Starts a send that tells its receiver this rank's number. */
    public void send(Request request, int rank, long tag, Buffer buffer, long offset, long length) {
        long theirs = Tags.of(communicator.members().context(rank), tag);
        int self = communicator.members().self();
        // A message must not overtake those that were sent with futures.
        while (tag != Tags.BULK && !request.hasFuture() && !backlog.advance(rank)) {
            waiter.pause(RETRY);
        }
        start(
                request,
                rank,
                (via, peer, with) ->
                        via.sendTagged(peer, theirs, buffer, offset, length, TransmitFlags.REMOTE_DATA, self, with));
    }

    /** Starts a receive from a rank, or from {@link Request#ANY}. */
    public void receive(Request request, int rank, long tag, long ignore, Buffer buffer, long offset, long length) {
        long ours = Tags.of(communicator.context(), tag);
        Peer source = rank == Request.ANY ? null : communicator.peer(rank);
        request.begin(rank);
        try {
            while (!endpoint.receiveTagged(source, ours, ignore, buffer, offset, length, ReceiveFlags.NONE, request)) {
                if (request.hasFuture()
                        && waiter.pendingFutures() >= endpoint.info().receiveQueueSize() / 2) {
                    throw new FabricException(
                            ErrorCode.NO_SPACE,
                            "a rank can have " + endpoint.info().receiveQueueSize() + " receives pending");
                }
                waiter.pause(RETRY);
            }
        } catch (RuntimeException e) {
            request.withdraw();
            throw e;
        }
    }

    /** Starts an operation whose target is a rank. */
    public void start(Request request, int rank, Operation operation) {
        Peer peer = communicator.peer(rank);
        request.begin(rank);
        if (request.hasFuture()) {
            backlog.add(request, () -> operation.start(endpoint, peer, request));
            return;
        }
        try {
            while (!operation.start(endpoint, peer, request)) {
                waiter.pause(RETRY);
            }
        } catch (RuntimeException e) {
            request.withdraw();
            throw e;
        }
    }
}
