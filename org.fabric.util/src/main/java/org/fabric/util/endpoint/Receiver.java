package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.util.IdentityHashMap;
import java.util.function.Consumer;
import org.fabric.api.Completion;
import org.fabric.api.Counter;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlag;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.TaggedOperations;
import org.fabric.util.memory.Payload;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** Checks receives, peeks and claims, and hands them to the inbox. */
final class Receiver {
    private static final Failure NO_MESSAGE = new Failure(ErrorCode.NO_MESSAGE, "no waiting message matches the peek");
    private static final Failure CANCELED = Failure.canceled("the application canceled the receive");

    private final IdentityHashMap<Object, Unexpected> claims = new IdentityHashMap<>();
    private final Operations operations;
    private final Sources sources;
    private final Inbox inbox;
    private final Rights rights;
    private final boolean selective;
    private final @Nullable ToolkitCounter counter;
    private long sequence;

    /** Takes the receives in place of the inbox, where a device does the matching. */
    @Nullable
    Consumer<Operation> device;

    Receiver(Operations operations, Sources sources, Inbox inbox, Rights rights, Bindings bindings) {
        this.operations = operations;
        this.sources = sources;
        this.inbox = inbox;
        this.rights = rights;
        selective = bindings.options().selectiveCompletion();
        counter = bindings.counters().get(Counter.Event.RECEIVE);
    }

    /** Returns a receive that still needs its memory and {@link #post}, or null to refuse. */
    @Nullable
    Operation start(@Nullable Peer peer, boolean tagged, ReceiveFlags flags, @Nullable Object context) {
        int bits = tagged ? Operation.TAGGED : 0;
        if (flags.has(ReceiveFlag.MULTI_RECV)) {
            rights.require(tagged ? Rights.MULTI_TAGGED : Rights.MULTI);
            bits |= Operation.MULTI;
        }
        Source source = source(peer, tagged);
        if (!canStart(source)) {
            operations.refuse();
            return null;
        }
        Operation receive =
                start(bits | (!selective || flags.has(ReceiveFlag.COMPLETION) ? Operation.REPORTED : 0), context);
        if (source != null) {
            receive.peer = peer;
            receive.source = afterContact(source, peer);
        }
        return receive;
    }

    void post(Operation receive, long tag, long ignore) {
        receive.tag = tag;
        receive.ignore = ignore;
        receive.offset = receive.payload.offset();
        if (device == null || requireNonNull(receive.source).hasFailed()) {
            inbox.post(receive);
        } else {
            device.accept(receive);
        }
    }

    boolean peek(
            @Nullable Peer peer, long tag, long ignore, TaggedOperations.PeekAction action, @Nullable Object context) {
        if (requireNonNull(action) == TaggedOperations.PeekAction.CLAIM
                && (context == null || claims.containsKey(context))) {
            throw FabricException.invalid(
                    "a claim needs a context of its own, and this one is %s",
                    context == null ? "null" : "another claim's");
        }
        Source source = source(peer, true);
        if (!canStart(source)) {
            return operations.refuse();
        }
        source = source == null ? null : afterContact(source, peer);
        Operation peek = startPeek(context);
        peek.peer = peer;
        peek.tag = tag;
        Unexpected message = inbox.peek(source, tag, ignore);
        if (message == null) {
            operations.fail(peek, source != null && source.failure != null ? source.failure : NO_MESSAGE);
            return true;
        }
        report(peek, message);
        if (action == TaggedOperations.PeekAction.CLAIM) {
            Unexpected claimed = inbox.take(message);
            claimed.claimed = true;
            claims.put(requireNonNull(context), claimed);
        } else if (action == TaggedOperations.PeekAction.DISCARD) {
            inbox.discard(inbox.take(message));
        }
        return true;
    }

    boolean receiveClaimed(Payload memory, Object context) {
        Unexpected message = takeClaim(context);
        if (message == null) {
            return operations.refuse();
        }
        // The call has no flags with which to ask for its completion.
        Operation receive = start(Operation.REPORTED, context);
        receive.payload.set(memory);
        receive.offset = memory.offset();
        inbox.receive(message, receive);
        return true;
    }

    boolean discardClaimed(Object context) {
        Unexpected message = takeClaim(context);
        if (message == null) {
            return operations.refuse();
        }
        report(startPeek(context), message);
        inbox.discard(message);
        return true;
    }

    boolean cancel(Object context) {
        Operation receive = operations.posted(requireNonNull(context));
        if (receive != null) {
            inbox.cancel(receive, CANCELED);
        }
        return receive != null;
    }

    void clear() {
        claims.values().forEach(inbox::discard);
        claims.clear();
        // An endpoint that the application keeps must not keep the provider loaded.
        device = null;
        inbox.clear();
    }

    private @Nullable Source source(@Nullable Peer peer, boolean tagged) {
        rights.require(tagged ? Rights.RECEIVE_TAGGED : Rights.RECEIVE);
        if (peer == null) {
            return null;
        }
        rights.require(tagged ? Rights.DIRECTED_TAGGED : Rights.DIRECTED);
        return sources.of(peer);
    }

    /** Naming a source makes contact with it, or its death would go unnoticed. */
    private boolean canStart(@Nullable Source source) {
        return operations.canReceive() && (source == null || sources.reach(source));
    }

    /** Making contact may have shown that the peer stands for a {@linkplain Source#predecessor predecessor}. */
    private Source afterContact(Source source, @Nullable Peer peer) {
        return source.hasFailed() ? sources.of(requireNonNull(peer)) : source;
    }

    private Operation start(int flags, @Nullable Object context) {
        Operation receive = operations.start(Completion.Kind.RECEIVE, flags | Operation.RECEIVE, counter, context);
        receive.sequence = sequence++;
        return receive;
    }

    private Operation startPeek(@Nullable Object context) {
        return operations.start(Completion.Kind.PEEK, Operation.TAGGED | Operation.REPORTED, null, context);
    }

    private void report(Operation peek, Unexpected message) {
        inbox.describe(peek, requireNonNull(message.source), message.envelope);
        operations.end(peek);
    }

    private @Nullable Unexpected takeClaim(Object context) {
        if (!claims.containsKey(context)) {
            throw FabricException.invalid("no message is claimed with this context; peek with CLAIM first");
        }
        return operations.canReceive() ? claims.remove(context) : null;
    }
}
