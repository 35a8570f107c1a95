package org.fabric.util.endpoint;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Moves one source's traffic from a peer path that is ending to the owner's own transport, which needs to know nothing
 * of it. The two ends of the path agree on a cut: what lies before it has been matched or served, and what lies behind
 * is posted again, in order, as ordinary operations.
 *
 * <p>That leaves large messages that were matched, or have their place in the matcher, but whose bytes have not all
 * come. The receiver {@linkplain #suspend suspends} each under a ticket, and the sender {@linkplain #resume resumes} it
 * as a message whose tag is that ticket. See {@link Resumptions}.
 */
@Internal
public final class Handover {
    /** The size of the longest message that a peer path may carry whole, and report as sent before it is read. */
    public static final int MAX_SMALL = 8 << 10;

    private final List<Salvage.Message> salvaged = new ArrayList<>();
    private final Operations operations;
    private final Sources sources;
    private final Resumptions resumptions;
    private final Source source;
    private final List<Operation> backlog = new ArrayList<>();
    private final Consumer<Failure> failSource;

    Handover(
            Operations operations,
            Sources sources,
            Resumptions resumptions,
            Source source,
            Consumer<Failure> failSource) {
        this.operations = operations;
        this.sources = sources;
        this.resumptions = resumptions;
        this.source = source;
        this.failSource = failSource;
    }

    /** Keeps an announced message's place, or the receive that has taken it, until its sender resumes it. */
    public void suspend(long ticket, long messageLength, Rendezvous announced, @Nullable Operation receive) {
        resumptions.suspend(source, ticket, messageLength, announced, receive);
    }

    /** Keeps a small message from behind the cut, in case its sender does not live to send it again. */
    public void salvage(Envelope envelope, byte[] bytes) {
        salvaged.add(new Salvage.Message(envelope, bytes));
    }

    /** Follows the last {@link #salvage}, with the number of small messages that the path has delivered. */
    public void awaitSalvaged(long delivered) {
        Salvage salvage = new Salvage(salvaged, delivered);
        if (source.smallArrivals >= delivered && !salvage.missing(source).isEmpty()) {
            source.salvage = salvage;
            source.addWaiter();
        }
    }

    /** Sends the bytes of a message that the receiver has suspended; with no operation, tells it that they are gone. */
    public void resume(long ticket, @Nullable Operation send) {
        Operation proxy = operations.start(Completion.Kind.SEND, Operation.TAGGED | Operation.SERVED, null, null);
        proxy.tag = ticket;
        proxy.peer = source.peer;
        if (send != null) {
            proxy.flags |= send.flags & Operation.DELIVERY;
            proxy.length = send.length;
            proxy.payload.set(send.payload);
            proxy.standsFor = send;
            send.payload.clear();
            send.carrier = null;
        }
        backlog.add(proxy);
    }

    /** Sends a message again that was reported as sent, but lies behind the cut. A failure is reported, as a fault. */
    public void resend(Envelope envelope, byte[] bytes) {
        Operation send = operations.start(Completion.Kind.SEND, Operation.TRANSMIT | Operation.REPEATED, null, null);
        send.describe(envelope);
        send.peer = source.peer;
        repost(send, bytes);
    }

    /** Starts an operation again whose source memory had been copied: its payload, and then any values to compare. */
    public void repost(Operation operation, byte[] copied) {
        HostBuffer copy = (HostBuffer) HostBuffers.INSTANCE.wrap(copied);
        operation.payload.set(copy, 0, operation.length);
        if (copied.length > operation.length) {
            operation.compare.set(copy, operation.length, operation.length);
        }
        repost(operation);
    }

    /** Ends a send whose message lies before the cut. */
    public void complete(Operation send) {
        operations.end(send);
    }

    /** Starts an operation again, from its beginning. */
    public void repost(Operation operation) {
        operation.flags &= ~Operation.COPY_NOW;
        operation.carrier = null;
        backlog.add(operation);
    }

    /** Switches to the owner's route, and posts everything on it. Call it once the path has let go of the source. */
    public void finish() {
        source.route = null;
        source.leftPeerPath = true;
        Failure failure = new Failure(
                ErrorCode.NO_BUFFERS,
                "the traffic to " + source + " could not move to another path: that path refused it");
        int posted = 0;
        try {
            Route route = sources.reach(source) ? source.route : null;
            while (route != null && posted < backlog.size() && route.post(backlog.get(posted))) {
                posted++;
                route = source.route;
            }
            if (route != null && posted == backlog.size()) {
                operations.easeIfRefused();
                return;
            }
        } catch (FabricException e) {
            failure = new Failure(e.code(), e.getMessage());
        }
        Failure why = source.failure == null ? failure : source.failure;
        backlog.subList(posted, backlog.size()).forEach(operation -> operations.fail(operation, why));
        failSource.accept(why);
    }
}
