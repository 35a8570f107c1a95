package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlag;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.TaggedOperations;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.operation.BackPressure;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.operation.Reporter;
import org.fabric.util.endpoint.operation.Rights;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.endpoint.source.Sources;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** The receiving side of an endpoint as the application reaches it. It checks receives, and posts or cancels them. */
public final class Receiver {
    private static final Failure CANCELED = Failure.canceled("the application canceled the receive");

    private final PendingReceives pending;
    private final PostedReceives posted;
    private final UnexpectedQueue unexpected;
    private final RevocableMatches revocable;
    private final Matcher matcher;
    private final BackPressure backPressure;
    private final Sources sources;
    private final Rights rights;
    private final Peeks peeks;
    private final boolean reportsAll;

    /** Holds a plain receive whose message has come already. */
    private final ReceiveSlot momentary = new ReceiveSlot();

    /** Takes the receives in place of the matcher, where a device does the matching. */
    private @Nullable Consumer<Operation> device;

    public Receiver(Inbox inbox, Reporter reporter, Sources sources, Bindings bindings) {
        this.sources = sources;
        pending = inbox.pending;
        posted = inbox.posted;
        unexpected = inbox.unexpected;
        revocable = inbox.revocable;
        matcher = inbox.matcher;
        peeks = new Peeks(pending, unexpected, revocable, matcher, reporter);
        backPressure = reporter.backPressure();
        rights = new Rights(bindings.info());
        reportsAll = !bindings.options().selectiveCompletion();
    }

    /** See {@link ConnectionHost#postReceivesTo}. */
    public void postTo(Consumer<Operation> newDevice) {
        device = newDevice;
    }

    /** Posts a receive into one admitted range. */
    public boolean receive(
            @Nullable Peer peer,
            boolean tagged,
            long tag,
            long ignore,
            HostBuffer memory,
            long offset,
            long length,
            ReceiveFlags flags,
            @Nullable Object context) {
        boolean multi = flags.has(ReceiveFlag.MULTI_RECV);
        if (multi) {
            rights.require(tagged ? Rights.MULTI_TAGGED : Rights.MULTI);
        }
        if (!canStart(peer, tagged)) {
            return backPressure.refuse();
        }
        SourceState source = sourceOf(peer);
        if (multi || memory.needsOperation() || !isAlive(source) || !unexpected.isEmpty() || !posted.isRingReady()) {
            receiveOffRing(peer, tagged, tag, ignore, memory, offset, length, flags, context);
            return true;
        }
        ReceiveSlot slot = posted.ring.append();
        slot.setPattern(peer, source, tagged, tag, ignore);
        slot.setMemory(memory, offset, length);
        pending.slotFilled(slot, isReported(flags), context);
        return true;
    }

    /** The rest of the method above, which must stay small enough for the JIT to inline it into the application's loop. */
    private void receiveOffRing(
            @Nullable Peer peer,
            boolean tagged,
            long tag,
            long ignore,
            HostBuffer memory,
            long offset,
            long length,
            ReceiveFlags flags,
            @Nullable Object context) {
        SourceState source = sourceOf(peer);
        boolean multi = flags.has(ReceiveFlag.MULTI_RECV);
        if (multi || memory.needsOperation() || !fitsSlot(source)) {
            Receive receive = multi ? pending.startMulti(isReported(flags), context) : start(flags, context);
            receive.setMemory(memory, offset, length);
            post(receive, peer, tagged, tag, ignore);
            return;
        }
        UnexpectedMessage message = unexpected.isEmpty() ? null : unexpected.find(tagged, source, tag, ignore);
        ReceiveSlot slot = message == null ? posted.freeSlot() : momentary;
        slot.setPattern(peer, source, tagged, tag, ignore);
        slot.setMemory(memory, offset, length);
        pending.slotFilled(slot, isReported(flags), context);
        if (message == null) {
            posted.post(slot);
        } else {
            takeUnexpected(message, slot);
        }
    }

    /** Posts a receive into several admitted ranges. */
    public boolean receive(
            @Nullable Peer peer,
            boolean tagged,
            long tag,
            long ignore,
            Payload memory,
            ReceiveFlags flags,
            @Nullable Object context) {
        if (!canStart(peer, tagged)) {
            return backPressure.refuse();
        }
        Receive receive = start(flags, context);
        receive.setMemory(memory);
        post(receive, peer, tagged, tag, ignore);
        return true;
    }

    /** Posts a receive that gets its memory when a message matches it. */
    public boolean receiveAllocating(
            @Nullable Peer peer, boolean tagged, long tag, long ignore, int maxLength, @Nullable Object context) {
        if (!canStart(peer, tagged)) {
            return backPressure.refuse();
        }
        SourceState source = sourceOf(peer);
        // A message that waits must keep its place if the heap is full, which only the matcher sees to.
        if (fitsSlot(source) && (unexpected.isEmpty() || unexpected.find(tagged, source, tag, ignore) == null)) {
            ReceiveSlot slot = posted.freeSlot();
            slot.setPattern(peer, source, tagged, tag, ignore);
            slot.setMemory(null, 0, maxLength);
            pending.slotFilled(slot, true, context);
            posted.post(slot);
            return true;
        }
        Receive receive = pending.start(Receive.Origin.APPLICATION, true, context);
        receive.maxLength = maxLength;
        post(receive, peer, tagged, tag, ignore);
        return true;
    }

    public boolean peek(
            @Nullable Peer peer, long tag, long ignore, TaggedOperations.PeekAction action, @Nullable Object context) {
        peeks.checkContext(action, context);
        if (!canStart(peer, true)) {
            return backPressure.refuse();
        }
        peeks.peek(peer, sourceOf(peer), tag, ignore, action, context);
        return true;
    }

    public boolean receiveClaimed(Payload memory, Object context) {
        return peeks.receiveClaimed(memory, context) || backPressure.refuse();
    }

    public boolean discardClaimed(Object context) {
        return peeks.discardClaimed(context) || backPressure.refuse();
    }

    public boolean cancel(Object context) {
        Receive receive = posted.withContext(requireNonNull(context));
        if (receive != null) {
            receive.abort(CANCELED);
        }
        return receive != null;
    }

    public void close() {
        peeks.discardAll();
        // An endpoint that the application keeps must not keep the provider loaded.
        device = null;
    }

    /** Naming a source makes contact with it, or its death would go unnoticed. */
    private boolean canStart(@Nullable Peer peer, boolean tagged) {
        rights.require(tagged ? Rights.RECEIVE_TAGGED : Rights.RECEIVE);
        if (peer == null) {
            return pending.hasRoom();
        }
        rights.require(tagged ? Rights.DIRECTED_TAGGED : Rights.DIRECTED);
        SourceState source = sources.of(peer);
        return pending.hasRoom() && sources.reach(source);
    }

    /** It follows {@link #canStart}, since making contact can show that the peer stands for a dead predecessor. */
    private @Nullable SourceState sourceOf(@Nullable Peer peer) {
        return peer == null ? null : sources.of(peer);
    }

    private boolean fitsSlot(@Nullable SourceState source) {
        return device == null && isAlive(source);
    }

    private static boolean isAlive(@Nullable SourceState source) {
        return source == null || !source.hasFailed();
    }

    /** A whole message that fits needs no operation either. */
    private void takeUnexpected(UnexpectedMessage found, ReceiveSlot slot) {
        UnexpectedMessage message = unexpected.take(found);
        Envelope envelope = message.envelope;
        if (message.rendezvous == null
                && revocable.isEmpty()
                && envelope.length() <= slot.length()
                && slot.fill(message.bytes, 0, (int) envelope.length())) {
            pending.report(
                    slot, message.source(), envelope.tag(), envelope.hasData(), envelope.data(), envelope.length());
            slot.clear();
            pending.slotsCompleted(1, envelope.length());
            unexpected.free(message);
        } else {
            Receive receive = pending.materialize(slot);
            slot.clear();
            matcher.matchUnexpected(message, receive);
        }
    }

    private Receive start(ReceiveFlags flags, @Nullable Object context) {
        return pending.start(Receive.Origin.APPLICATION, isReported(flags), context);
    }

    private void post(Receive receive, @Nullable Peer peer, boolean tagged, long tag, long ignore) {
        SourceState source = sourceOf(peer);
        receive.setPattern(peer, source, tagged, tag, ignore);
        if (device == null || requireNonNull(source).hasFailed()) {
            matcher.post(receive);
        } else {
            receive.giveTo(device);
        }
    }

    @SuppressWarnings("ShortCircuitBoolean") // A branch would cost more.
    private boolean isReported(ReceiveFlags flags) {
        return reportsAll | flags.has(ReceiveFlag.COMPLETION);
    }
}
